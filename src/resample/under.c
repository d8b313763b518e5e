/* Random under-sampling, with or without replacement. */
#include "comm/collective.h"
#include "resample/draw.h"
#include "resample/step.h"

static bool sample(bl_step *step, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_points members = bl_step_class(step, label);
    bl_stream stream = bl_step_stream(step, "under.keep", label);
    int64_t wanted = step->targets.count[label];
    if (bl_step_setting(step->settings, "replace") > 0) {
        int64_t *times = bl_draw_uniformly(step->ctx, scratch, stream, members.count, wanted);
        return times && bl_step_repeat(step, members, times);
    }
    bl_layout items;
    if (!bl_number_items(step->ctx, members.count, &items))
        return false;
    for (int64_t i = 0; i < members.count; i++)
        step->keep[members.rows[i]] =
            bl_random_permute(stream, items.first + i, items.total) < wanted;
    return true;
}

const bl_sampler bl_under_sampler = {
    {"under", BALLAST_UNDER_SAMPLER, "keep rows drawn at random", BALLAST_NEEDS_LABELS,
     BL_OPTIONS(BL_OWN(BL_SWITCH_OPTION("replace", "draw with replacement")))},
    .each_class = sample};
