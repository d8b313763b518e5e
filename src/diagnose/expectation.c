/* The target's mean of a column that only the source has. */
#include "diagnose/diagnosis.h"

#include <math.h>

#include "diagnose/regression.h"
#include "weigh/weights.h"

double *bl_correcting_factors(bl_pool *pool, const bl_diagnosis *diagnosis)
{
    const bl_shift_models *models = &diagnosis->shift->models;
    const bl_table *source = &diagnosis->shift->sides.labelled[BL_SOURCE];
    double *factor = BL_NEW(pool, double, source->rows.count);
    for (int64_t row = 0; factor && row < source->rows.count; row++)
        factor[row] = bl_found(diagnosis, BL_FINDING_LABEL)
                          ? models->class_weight[source->label[row]]
                          : BL_MIN(models->ratio[BL_SOURCE][row], BL_DEFAULT_CLIP);
    return factor;
}

/* Under class weights the error has two parts: the scatter within the classes, and the errors of
 * their shares, which are added as if they all pulled one way. Overwrites values. */
static bool error_under_class_weights(bl_context *ctx, const bl_table *rows, const double *factor,
                                      const bl_figure *shares, double *values, bl_figure *mean)
{
    BL_SCRATCH(scratch, ctx);
    const double *class_mean = bl_class_means(ctx, scratch, rows, values);
    if (!class_mean)
        return false;
    double between = 0;
    for (int k = 0; k < rows->classes.count; k++)
        between += fabs(class_mean[k] - mean->value) * shares[k].se;
    for (int64_t row = 0; row < rows->rows.count; row++)
        values[row] -= class_mean[rows->label[row]];
    const bl_figure within = bl_weighted_mean(ctx, rows, factor, values);
    mean->se = sqrt(within.se * within.se + between * between);
    return bl_ok(ctx);
}

/* Fitted ratios are noisy and clipped, and so fall short of the shift. A regression carries the
 * quantity the whole way, and the weights only correct its residuals: the errors of the two then
 * count by their product. Overwrites values. */
static bool mean_under_ratios(bl_context *ctx, uint64_t seed, const bl_shift_diagnosis *shift,
                              const bl_table *rows, const double *factor, double *values,
                              bl_figure *mean)
{
    BL_SCRATCH(scratch, ctx);
    bl_table sides[BL_SIDES] = {*rows, shift->sides.sample[BL_TARGET]};
    const bl_table *target = &sides[BL_TARGET];
    double *weight = BL_NEW(scratch, double, rows->rows.count), *predicted[BL_SIDES];
    double *lost = BL_NEW(scratch, double, target->rows.count);
    if (!weight || !lost)
        return false;
    for (int64_t row = 0; row < rows->rows.count; row++)
        weight[row] = bl_row_weight(rows, row) * factor[row];
    sides[BL_SOURCE].weight = weight;
    if (!bl_regress(ctx, scratch, seed, sides, values, predicted))
        return false;
    for (int64_t row = 0; row < rows->rows.count; row++)
        values[row] = predicted[BL_SOURCE][row] - values[row];
    for (int64_t row = 0; row < target->rows.count; row++)
        lost[row] = fmax(1 - BL_DEFAULT_CLIP / shift->models.ratio[BL_TARGET][row], 0);
    const bl_mean carried = bl_mean_of(ctx, target, NULL, predicted[BL_TARGET]);
    const bl_mean excess = bl_mean_of(ctx, sides, NULL, values);
    const bl_weight_sums clipped = bl_weight_sums_of(ctx, target, lost);
    /* Where clipping leaves part of the target unchecked, the regression may be off by as much as
     * it is for a row. */
    const double unchecked = clipped.final / clipped.prior;
    *mean = bl_difference(&carried, &excess);
    mean->se = sqrt(mean->se * mean->se + unchecked * unchecked * excess.variance);
    return bl_ok(ctx);
}

static void warn_if_unsound(bl_context *ctx, const bl_diagnosis *diagnosis)
{
    if (bl_found(diagnosis, BL_FINDING_NO_OVERLAP))
        bl_warn(ctx,
                "the expectation holds only for the part of the target that the source covers");
    if (bl_found(diagnosis, BL_FINDING_CONCEPT))
        bl_warn(ctx, "under concept shift the expectation is wrong for a column that depends on "
                     "the label");
}

bool bl_summarize_expectation(bl_context *ctx, uint64_t seed, const bl_diagnosis *diagnosis,
                              const bl_table *quantity, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    bl_table rows = diagnosis->shift->sides.labelled[BL_SOURCE], taken = *quantity;
    if (rows.input_id &&
        !bl_table_take(ctx, scratch, quantity, rows.input_id, rows.rows.total, &taken))
        return false;
    const double *factor = bl_correcting_factors(scratch, diagnosis);
    double *values = BL_NEW(scratch, double, rows.rows.count);
    double *weight = BL_NEW(scratch, double, rows.rows.count);
    if (!factor || !values || !weight)
        return false;
    for (int64_t row = 0; row < rows.rows.count; row++)
        if (isfinite(bl_value(&taken, row, 0))) {
            values[row] = bl_value(&taken, row, 0);
            weight[row] = bl_row_weight(&rows, row);
        }
    rows.weight = weight;
    const bl_figure before = bl_weighted_mean(ctx, &rows, NULL, values);
    bl_figure after = bl_weighted_mean(ctx, &rows, factor, values);
    if (!bl_ok(ctx) ||
        !(bl_found(diagnosis, BL_FINDING_LABEL)
              ? error_under_class_weights(ctx, &rows, factor,
                                          diagnosis->shift->models.target_shares, values, &after)
              : isnan(after.value) ||
                    mean_under_ratios(ctx, seed, diagnosis->shift, &rows, factor, values, &after)))
        return false;
    if (diagnosis->shift->apart) {
        after = (bl_figure){NAN, NAN};
        bl_warn(ctx, "no expectation is given, as the source cannot stand for this target");
    } else {
        warn_if_unsound(ctx, diagnosis);
    }
    bl_result_set(result, "expectation", bl_json_real(after.value));
    bl_result_set(result, "expectation_se", bl_json_real(after.se));
    bl_result_set(result, "source_mean", bl_json_real(before.value));
    return true;
}
