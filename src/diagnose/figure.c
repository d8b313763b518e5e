#include "diagnose/figure.h"

#include <math.h>

#include "core/classes.h"
#include "core/random.h"
#include "core/sum.h"
#include "weigh/weights.h"

enum { GROUPS = 256 };

static int64_t group_of(bl_stream stream, const bl_table *table, int64_t row)
{
    const int64_t key = table->fold_key ? (int64_t)table->fold_key[row] : table->rows.first + row;
    return bl_random_below(stream, key, 0, GROUPS);
}

static bl_stream group_stream(void)
{
    return bl_stream_for(0, "diagnose.groups");
}

/* sum(part) / sum(whole) over the groups, with the delta method's error. */
static bl_figure ratio_of(const double *part, const double *whole, double rows)
{
    double top = 0, bottom = 0, scatter = 0, filled = 0;
    for (int g = 0; g < GROUPS; g++) {
        top += part[g];
        bottom += whole[g];
        filled += whole[g] != 0;
    }
    if (!(bottom > 0))
        return (bl_figure){NAN, NAN, 0};
    const double value = top / bottom;
    for (int g = 0; g < GROUPS; g++) {
        const double pull = (part[g] - value * whole[g]) / bottom;
        scatter += pull * pull;
    }
    return (bl_figure){value, filled > 1 ? sqrt(scatter * filled / (filled - 1)) : NAN, rows};
}

bool bl_weighted_mean(bl_context *ctx, const bl_table *table, const double *factor,
                      const double *values, bl_figure *mean)
{
    const bl_stream stream = group_stream();
    bl_sum sums[2 * GROUPS] = {0};
    for (int64_t row = 0; row < table->rows.count; row++) {
        const int64_t group = group_of(stream, table, row);
        const double weight = bl_row_weight(table, row) * (factor ? factor[row] : 1);
        bl_sum_add(&sums[group], weight * values[row]);
        bl_sum_add(&sums[GROUPS + group], weight);
    }
    double totals[2 * GROUPS];
    bl_weight_sums weights;
    if (!bl_sum_reduce(ctx, sums, BL_COUNT(sums), totals) ||
        !bl_weight_sums_of(ctx, table, factor, &weights))
        return false;
    *mean = ratio_of(totals, totals + GROUPS, bl_effective_size(weights));
    return true;
}

bl_figure *bl_class_shares(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    const bl_stream stream = group_stream();
    const int64_t classes = table->classes.count, cells = classes * GROUPS;
    bl_sum *sums = BL_NEW(scratch, bl_sum, cells);
    double *totals = BL_NEW(scratch, double, cells);
    bl_figure *shares = BL_NEW(pool, bl_figure, classes);
    if (!sums || !totals || !shares)
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row++)
        bl_sum_add(&sums[(int64_t)table->label[row] * GROUPS + group_of(stream, table, row)],
                   bl_row_weight(table, row));
    bl_weight_sums weights;
    if (!bl_sum_reduce(ctx, sums, cells, totals) || !bl_weight_sums_of(ctx, table, NULL, &weights))
        return NULL;
    double whole[GROUPS] = {0};
    for (int64_t cell = 0; cell < cells; cell++)
        whole[cell % GROUPS] += totals[cell];
    for (int64_t k = 0; k < classes; k++)
        shares[k] = ratio_of(totals + k * GROUPS, whole, bl_effective_size(weights));
    return shares;
}

double *bl_class_means(bl_context *ctx, bl_pool *pool, const bl_table *table, const double *values)
{
    BL_SCRATCH(scratch, ctx);
    double *terms = BL_NEW(scratch, double, table->rows.count);
    if (!terms)
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row++)
        terms[row] = bl_row_weight(table, row) * values[row];
    bl_table weighted = *table;
    weighted.weight = terms;
    const double *total = bl_class_weights(ctx, scratch, table);
    double *means = total ? bl_class_weights(ctx, pool, &weighted) : NULL;
    for (int k = 0; means && k < table->classes.count; k++)
        means[k] = total[k] > 0 ? means[k] / total[k] : 0;
    return means;
}

bl_figure bl_contrast(bl_figure target, bl_figure source)
{
    const double welch = target.se * target.se + source.se * source.se;
    const double pooled = target.se * target.se * target.rows / source.rows +
                          source.se * source.se * source.rows / target.rows;
    return (bl_figure){target.value - source.value, sqrt(BL_MAX(welch, pooled))};
}
