/* Weighted means and shares with their standard errors. The errors come from the scatter between
 * bundles of whole units (units.h), and are widened where those are few, so that 1.96 errors to
 * each side make a 95% interval. A mean that fails is NaN, and the failure shows in the context. */
#ifndef BL_STATS_FIGURE_H
#define BL_STATS_FIGURE_H

#include "stats/merge.h"
#include "table/table.h"

enum { BL_BUNDLES = 256 };

#define BL_NORMAL_975 1.959963984540054

typedef struct bl_figure {
    double value, se;
    double rows; /* for a mean or a share: so many independent, even rows would give this error */
} bl_figure;

/* A mean, with what its error comes from. */
typedef struct bl_mean {
    double value;            /* NaN unless the weights add up to more than 0 */
    double pull[BL_BUNDLES]; /* how far each bundle moves it */
    double scatter;          /* in place of those where rows are independent: their squared pulls */
    double bundles, rows;    /* the effective numbers, by their weights */
    double variance;         /* of a row's value */
} bl_mean;

/** Local. */
static inline int bl_bundle_of(const bl_table *table, int64_t row)
{
    /* Each lap of the bundles starts at another one, so that no period in the rows lines up. */
    const uint64_t unit = (uint64_t)(table->unit ? table->unit[row] : table->rows.first + row);
    return (int)((unit + bl_mix_key(unit / BL_BUNDLES)) % BL_BUNDLES);
}

/** Collective. The mean of per-row values under the prior weights times factor (NULL for all 1). */
bl_mean bl_mean_of(bl_context *ctx, const bl_table *table, const double *factor,
                   const double *values);

/** Local. From each bundle's sum of weights and of weighted values; rows and variance stay 0. */
bl_mean bl_mean_of_bundles(const double *weight, const double *weighted);

/** Local. The error is never less than independent rows would give, since the scatter of a few
 * heavy ones about their own mean says little. */
bl_figure bl_figure_of(const bl_mean *mean);

/** Local. target - source, for tables whose units were found together. */
bl_figure bl_difference(const bl_mean *target, const bl_mean *source);

/** Local. The same, to test whether two sides' values are alike. A small side that happens to lack
 * some rare value would look sure of itself, so the error is at least that of pooled rows. */
bl_figure bl_tested_difference(const bl_mean *target, const bl_mean *source);

/** Collective. bl_mean_of, as a figure. */
bl_figure bl_weighted_mean(bl_context *ctx, const bl_table *table, const double *factor,
                           const double *values);

/** Collective. Each class's share of the prior weight, in pool; NULL on failure. */
bl_figure *bl_class_shares(bl_context *ctx, bl_pool *pool, const bl_table *table);

/** Collective. Each class's mean of per-row values under the prior weights, in pool; NULL on
 * failure. A class without weight gets 0. */
double *bl_class_means(bl_context *ctx, bl_pool *pool, const bl_table *table, const double *values);

/** Local. bl_tested_difference for figures that are known to be independent. */
bl_figure bl_independent_difference(bl_figure target, bl_figure source);

/** Local. The point that Student's t exceeds with this probability, which is below 1/2. */
double bl_student_quantile(double tail, int degrees);

/** Local. What an error with so many degrees of freedom is multiplied by, so that 1.96 of it to
 * each side make a 95% interval. */
double bl_small_sample_factor(double degrees);

#endif
