/* ADASYN (He et al. 2008): a row seeds in proportion to its neighbours of other classes. */
#include "comm/collective.h"
#include "resample/draw.h"
#include "resample/interpolate.h"

static bool sample(bl_step *step, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    int k = step->k;
    bl_interpolation between = bl_interpolation_in_class(step, label);
    int64_t count = between.seeds.count;
    int64_t *weight = BL_NEW(scratch, int64_t, count);
    bl_neighborhoods around;
    if (!bl_check_k_in_class(step, label) ||
        !bl_find_neighborhoods(step, scratch, bl_step_rows(step), between.seeds, k, &around))
        return false;

    int64_t all_weights = 0;
    for (int64_t i = 0; i < count; i++) {
        weight[i] = bl_foreign_neighbors(&around, i, k);
        all_weights += weight[i];
    }
    if (bl_total_of(step->ctx, all_weights) == 0) {
        bl_warn(step->ctx,
                "no row of class %s is near the border, so adasyn gave all an equal share",
                bl_step_class_name(step, label));
        for (int64_t i = 0; i < count; i++)
            weight[i] = 1;
    }
    int64_t *times = bl_share_out(step->ctx, scratch, bl_step_stream(step, "adasyn.share", label),
                                  weight, count, bl_step_growth(step, label));
    return times && bl_interpolate(step, &between, times);
}

const bl_sampler bl_adasyn_sampler = {{"adasyn", BALLAST_OVER_SAMPLER,
                                       "smote, the more where other classes are near",
                                       BL_FEATURES_AND_LABELS, BL_OPTIONS(BL_NEIGHBORS("5"))},
                                      .each_class = sample,
                                      .cost = {BL_ALL_ROWS, BL_TARGETED_ROWS, 1.5}};
