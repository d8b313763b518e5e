/* The smoothed bootstrap, ROSE (Menardi and Torelli 2014): copies with Gaussian noise, as wide as
 * Silverman's rule gives for each column of the class. */
#include "base/elementary.h"
#include "base/normals.h"
#include "resample/step.h"
#include "stats/moments.h"

/* Per column: the noise's standard deviation. */
static double *bandwidths(const bl_step *step, bl_pool *pool, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_table members;
    bl_moments moments;
    if (!bl_points_table(step->ctx, scratch, bl_step_class(step, label), &members) ||
        !bl_moments_of(step->ctx, pool, &members, NULL, &moments))
        return NULL;
    double d = step->table->columns;
    double rule = bl_pow(4 / ((d + 2) * (double)step->table->rows.total), 1 / (d + 4));
    for (int j = 0; j < members.columns; j++)
        moments.sd[j] *= bl_step_setting(step->settings, "shrinkage") * rule;
    return moments.sd;
}

static bool sample(bl_step *step, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    const bl_table *table = step->table;
    int *moved = BL_NEW(scratch, int, table->columns);
    float *normal = BL_NEW(scratch, float, table->columns);
    if (!moved || !normal)
        return false;
    bl_additions additions = {BL_ORIGIN_MADE, .value_columns = moved};
    for (int j = 0; j < table->columns; j++)
        if (!table->column[j].categorical && !table->column[j].integer)
            moved[additions.value_count++] = j;
    if (additions.value_count == 0)
        bl_warn(step->ctx, "noise copies integer and categorical columns, and there are no others, "
                           "so the new rows are plain copies");
    if (additions.value_count == 0 || bl_step_setting(step->settings, "shrinkage") == 0)
        return bl_repeat_class(step, label);

    const double *width = bandwidths(step, scratch, label);
    bl_new_rows made;
    if (!width || !bl_step_add_drawn(step, scratch, label, &additions, &made))
        return false;
    bl_stream stream = bl_step_stream(step, "noise.value", label);
    bl_table parent = *table;
    for (int64_t i = 0; i < made.rows.count; i++) {
        parent.values = made.note[i];
        bl_fill_normals(step->ctx, bl_substream(stream, made.rows.first + i), normal,
                        additions.value_count);
        for (int v = 0; v < additions.value_count; v++)
            made.values[i * additions.value_count + v] =
                bl_value(&parent, 0, moved[v]) + width[moved[v]] * (double)normal[v];
    }
    return true;
}

const bl_sampler bl_noise_sampler = {
    {"noise", BALLAST_OVER_SAMPLER, "repeat rows with Gaussian noise (ROSE)",
     BL_FEATURES_AND_LABELS,
     BL_OPTIONS(
         BL_OWN(BL_REAL_OPTION("shrinkage", "1", 0, 1e3, "a factor on the width of the noise")))},
    .each_class = sample,
    .makes_values = bl_always,
    .takes_bytes = true};
