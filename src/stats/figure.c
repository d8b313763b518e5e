#include "stats/figure.h"

#include <math.h>

#include "stats/frequency.h"
#include "stats/sum.h"

/* Signed weights can give a bundle any share; this bounds what is made of it. */
static const double LARGEST_SHARE = 0.9;

/* A bundle draws the mean towards itself, which hides part of its pull (Bell and McCaffrey 2002).
 */
bl_mean bl_mean_of_bundles(const double *weight, const double *weighted)
{
    double top = 0, bottom = 0, sizes = 0, squares = 0;
    for (int b = 0; b < BL_BUNDLES; b++) {
        top += weighted[b];
        bottom += weight[b];
        sizes += fabs(weight[b]);
        squares += weight[b] * weight[b];
    }
    if (!(bottom > 0))
        return (bl_mean){NAN};
    bl_mean mean = {top / bottom, .bundles = sizes / squares * sizes};
    for (int b = 0; b < BL_BUNDLES; b++)
        mean.pull[b] = (weighted[b] - mean.value * weight[b]) / bottom /
                       sqrt(1 - fmin(fabs(weight[b]) / sizes, LARGEST_SHARE));
    return mean;
}

static double weight_at(const bl_table *table, const double *factor, int64_t row)
{
    return bl_row_weight(table, row) * (factor ? factor[row] : 1);
}

static bl_mean sum_bundles(bl_context *ctx, const bl_table *table, const double *factor,
                           const double *values)
{
    bl_sum sums[2 * BL_BUNDLES] = {0};
    double totals[2 * BL_BUNDLES];
    for (int64_t row = 0; row < table->rows.count; row++) {
        const int bundle = bl_bundle_of(table, row);
        bl_sum_add(&sums[bundle], weight_at(table, factor, row));
        bl_sum_add(&sums[BL_BUNDLES + bundle], weight_at(table, factor, row) * values[row]);
    }
    if (!bl_sum_reduce(ctx, sums, BL_COUNT(sums), totals))
        return (bl_mean){NAN};
    return bl_mean_of_bundles(totals, totals + BL_BUNDLES);
}

/* With w a row's weight and d its value less the centre, the sums of these. */
enum { W, W_D, SIZE, SIZE_D2, W2, W2_D2, TERMS };

static bool sum_terms(bl_context *ctx, const bl_table *table, const double *factor,
                      const double *values, double centre, double *total)
{
    bl_sum sums[TERMS] = {0};
    for (int64_t first = 0; first < table->rows.count; first += BL_BLOCK_ROWS) {
        double block[TERMS] = {0};
        for (int64_t row = first; row < BL_MIN(first + BL_BLOCK_ROWS, table->rows.count); row++) {
            const double w = weight_at(table, factor, row), d = values[row] - centre;
            const double terms[TERMS] = {w, w * d, fabs(w), fabs(w) * d * d, w * w, w * d * w * d};
            for (int t = 0; t < TERMS; t++)
                block[t] += terms[t];
        }
        bl_sum_add_each(sums, block, TERMS);
    }
    return bl_sum_reduce(ctx, sums, TERMS, total);
}

bl_mean bl_mean_of(bl_context *ctx, const bl_table *table, const double *factor,
                   const double *values)
{
    double total[TERMS];
    if (!sum_terms(ctx, table, factor, values, 0, total) || !(total[W] > 0))
        return (bl_mean){NAN};
    const double value = total[W_D] / total[W];
    bl_mean mean = table->unit ? sum_bundles(ctx, table, factor, values) : (bl_mean){0};
    if (!sum_terms(ctx, table, factor, values, value, total))
        return (bl_mean){NAN};
    if (!table->unit) {
        mean.scatter = total[W2_D2] / (total[W] * total[W]);
        mean.bundles = total[SIZE] / total[W2] * total[SIZE];
    }
    mean.value = value;
    mean.rows = total[W] / total[W2] * total[W];
    mean.variance = total[SIZE_D2] / total[SIZE];
    return mean;
}

/* The variance of a sum of pulls, less other's if that is not NULL. */
static double variance_between(const bl_mean *mean, const bl_mean *other)
{
    double sum = mean->scatter + (other ? other->scatter : 0);
    for (int b = 0; b < BL_BUNDLES; b++) {
        const double pull = mean->pull[b] - (other ? other->pull[b] : 0);
        sum += pull * pull;
    }
    const double factor =
        bl_small_sample_factor(fmin(mean->bundles, other ? other->bundles : INFINITY) - 1);
    return sum * factor * factor;
}

bl_figure bl_figure_of(const bl_mean *mean)
{
    if (isnan(mean->value))
        return (bl_figure){NAN, NAN, 0};
    const double noise = fmax(variance_between(mean, NULL), mean->variance / mean->rows);
    return (bl_figure){mean->value, sqrt(noise), noise > 0 ? mean->variance / noise : mean->rows};
}

bl_figure bl_difference(const bl_mean *target, const bl_mean *source)
{
    if (isnan(target->value - source->value))
        return (bl_figure){NAN, NAN, 0};
    const double own = target->variance / target->rows + source->variance / source->rows;
    return (bl_figure){target->value - source->value,
                       sqrt(fmax(variance_between(target, source), own))};
}

bl_figure bl_tested_difference(const bl_mean *target, const bl_mean *source)
{
    bl_figure gap = bl_difference(target, source);
    const double pooled = sqrt(target->variance / source->rows + source->variance / target->rows);
    gap.se = pooled > gap.se ? pooled : gap.se;
    return gap;
}

bl_figure bl_weighted_mean(bl_context *ctx, const bl_table *table, const double *factor,
                           const double *values)
{
    const bl_mean mean = bl_mean_of(ctx, table, factor, values);
    return bl_figure_of(&mean);
}

bl_figure *bl_class_shares(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t classes = table->classes.count, cells = classes * BL_BUNDLES;
    bl_sum *sums = BL_NEW(scratch, bl_sum, cells + classes); /* and each class's squared weights */
    double *totals = BL_NEW(scratch, double, cells + classes);
    bl_figure *shares = BL_NEW(pool, bl_figure, classes);
    if (!sums || !totals || !shares)
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row++) {
        const double weight = bl_row_weight(table, row);
        bl_sum_add(&sums[(int64_t)table->label[row] * BL_BUNDLES + bl_bundle_of(table, row)],
                   weight);
        bl_sum_add(&sums[cells + table->label[row]], weight * weight);
    }
    if (!bl_sum_reduce(ctx, sums, cells + classes, totals))
        return NULL;
    double whole[BL_BUNDLES] = {0}, total = 0, squares = 0;
    for (int64_t cell = 0; cell < cells; cell++) {
        whole[cell % BL_BUNDLES] += totals[cell];
        total += totals[cell];
    }
    for (int64_t k = 0; k < classes; k++)
        squares += totals[cells + k];
    for (int64_t k = 0; k < classes; k++) {
        bl_mean share = bl_mean_of_bundles(whole, totals + k * BL_BUNDLES);
        const double own = totals[cells + k], rest = 1 - share.value;
        /* Each class's rows count by their own weights, which may be of another size. */
        share.rows = total / squares * total;
        share.variance =
            (own * rest * rest + (squares - own) * share.value * share.value) / squares;
        shares[k] = bl_figure_of(&share);
    }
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

bl_figure bl_independent_difference(bl_figure target, bl_figure source)
{
    const double welch = target.se * target.se + source.se * source.se;
    const double pooled = target.se * target.se * target.rows / source.rows +
                          source.se * source.se * source.rows / target.rows;
    return (bl_figure){target.value - source.value, sqrt(BL_MAX(welch, pooled))};
}
