/* How far each column of a weighted source is from the same column of the target. All collective;
 * results have one entry per column, in pool, and are NULL on failure. */
#ifndef BL_WEIGH_BALANCE_H
#define BL_WEIGH_BALANCE_H

#include "weigh/domain.h"

/* Standardised mean differences, (source - target) / pooled sd, over finite values that are no
 * gross outliers. NaN for a categorical column; infinite for one that is a different constant on
 * each side. */
typedef struct bl_mean_gap {
    double before, after;
} bl_mean_gap;

/** Over all rows; `sample` is one of them. `after` is the source's final weights, or NULL to keep
 * its prior ones; the sd is always from the prior weights. */
bl_mean_gap *bl_mean_gaps(bl_context *ctx, bl_pool *pool, const bl_table sides[BL_SIDES],
                          const bl_table sample[BL_SIDES], const double *after);

typedef struct bl_column_gap {
    /* Kolmogorov-Smirnov: the largest gap between the weighted distribution functions. Categories
     * have no order, so for them it is the total variation distance. */
    double ks;
    /* The share of the target beyond the source's range, or in categories that the source lacks,
     * less what chance explains. Not negative. */
    double outside;
    /* 1 / n + 1 / m, for as many independent, even rows as the column is worth on each side. */
    double noise;
} bl_column_gap;

/** Local. The KS that some one of so many columns exceeds by chance once in 100 times. */
double bl_ks_by_chance(bl_column_gap gap, int columns);

/** Local. The mean of the columns' noise. */
double bl_mean_noise(const bl_column_gap *gaps, int columns);

/** Local. About the largest KL divergence that a classifier on these columns could overlook. */
double bl_hidden_divergence(const bl_column_gap *gaps, int columns);

/** Local. A share of the target, or 0 if it is within noise of that. */
double bl_beyond_noise(bl_figure share);

/** For samples only: each column is sorted whole on one rank. Missing values come last. */
bl_column_gap *bl_column_gaps(bl_context *ctx, bl_pool *pool, const bl_table sample[BL_SIDES]);

#endif
