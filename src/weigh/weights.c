#include "weigh/weights.h"

#include <inttypes.h>
#include <math.h>

#include "stats/sum.h"
#include "stats/units.h"

static const double FEW_EFFECTIVE_ROWS = 0.1;

bl_weight_sums bl_weight_sums_of(bl_context *ctx, const bl_table *table, const double *factor)
{
    bl_sum exact[3] = {0};
    for (int64_t first = 0; first < table->rows.count; first += BL_BLOCK_ROWS) {
        int64_t end = BL_MIN(first + BL_BLOCK_ROWS, table->rows.count);
        double block[3] = {0};
        for (int64_t row = first; row < end; row++) {
            double prior = bl_row_weight(table, row);
            double final = factor ? prior * factor[row] : prior;
            block[0] += prior;
            block[1] += final;
            block[2] += final * final;
        }
        bl_sum_add_each(exact, block, 3);
    }
    double total[3] = {0};
    bl_sum_reduce(ctx, exact, 3, total);
    return (bl_weight_sums){.prior = total[0], .final = total[1], .squares = total[2]};
}

double bl_absolute_weight(bl_context *ctx, const bl_table *table)
{
    bl_sum sum = {0};
    for (int64_t row = 0; row < table->rows.count; row++)
        bl_sum_add(&sum, fabs(bl_row_weight(table, row)));
    return bl_sum_total(ctx, sum);
}

bool bl_require_weight(bl_context *ctx, const bl_table *table, const char *side)
{
    if (table->rows.total == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "the %s has no rows", side);
    const bl_weight_sums sums = bl_weight_sums_of(ctx, table, NULL);
    if (!(sums.prior > 0))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the %s's prior weights add up to %g; single ones may be negative, but "
                       "their sum must be above 0",
                       side, sums.prior);
    return true;
}

bool bl_prepare_sides(bl_context *ctx, bl_pool *pool, int folds, bl_table sides[2])
{
    if (!bl_require_weight(ctx, &sides[0], "source") ||
        !bl_require_weight(ctx, &sides[1], "target") || !bl_prepare_units(ctx, pool, sides, 2))
        return false;
    const int side = sides[0].rows.total >= folds;
    return sides[side].rows.total >= folds ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the %s has %" PRId64
                   " rows, too few for %d folds; give it more rows, or lower {folds}",
                   side == 0 ? "source" : "target", sides[side].rows.total, folds);
}

bool bl_scale_to_mean_one(bl_context *ctx, const bl_table *table, double *factor)
{
    const bl_weight_sums sums = bl_weight_sums_of(ctx, table, factor);
    double mean = sums.final / sums.prior;
    if (!(mean > 0) || !isfinite(1 / mean))
        return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                       "the weights have mean %g and cannot be scaled to mean 1: no source rows "
                       "resemble the target; collect source rows where the target is",
                       mean);
    for (int64_t row = 0; row < table->rows.count; row++)
        factor[row] /= mean;
    return true;
}

bool bl_publish_weights(bl_context *ctx, const bl_table *input, const bl_table *used,
                        const double *factor, bl_result *result)
{
    double *weight = BL_NEW(&result->pool, double, used->rows.count);
    if (!weight)
        return false;
    for (int64_t row = 0; row < used->rows.count; row++)
        weight[row] = bl_row_weight(used, row) * factor[row];

    double ess = bl_effective_size(bl_weight_sums_of(ctx, used, factor));
    if (ess < FEW_EFFECTIVE_ROWS * (double)used->rows.total)
        bl_warn(ctx,
                "the weights are very uneven: the %" PRId64 " rows count as about %.0f, so models "
                "trained with them will be noisy",
                used->rows.total, ess);
    bl_result_set(result, "rows", json_integer(input->rows.total));
    bl_result_set(result, "ess", bl_json_real(ess));

    const double dropped = 0;
    const double *aligned =
        bl_align_with_input(ctx, &result->pool, input, used, weight, sizeof *weight, &dropped);
    return bl_result_add(result, (bl_array){"weight", BALLAST_FLOAT64, input->rows, 0, aligned});
}

bool bl_publish_class_weights(bl_context *ctx, const bl_table *input, const bl_table *used,
                              const double *class_factor, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    double *factor = BL_NEW(scratch, double, used->rows.count);
    if (!factor)
        return false;
    for (int64_t row = 0; row < used->rows.count; row++)
        factor[row] = class_factor[used->label[row]];
    return bl_publish_weights(ctx, input, used, factor, result);
}

void bl_size_weights(bl_sizing *sizing)
{
    bl_sizing_add(sizing, bl_need_per_row(sizing->source, 20, 0.03));
    bl_sizing_output(sizing, sizing->source.rows, 8);
    sizing->cost.least_memory = 8 * bl_fewest_rows(sizing->source);
}
