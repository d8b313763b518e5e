/* How far each column of a weighted source is from the same column of the target. All collective;
 * results have one entry per column, in pool, and are NULL on failure. */
#ifndef BL_WEIGH_BALANCE_H
#define BL_WEIGH_BALANCE_H

#include "weigh/domain.h"

/* Standardised mean differences, (source - target) / pooled sd, over finite values. NaN for a
 * categorical column; infinite for one that is a different constant on each side. */
typedef struct bl_mean_gap {
    double before, after;
} bl_mean_gap;

/** One pass over all rows. `after` is the source's final weights, or NULL to keep its prior ones;
 * the sd is always from the prior weights. */
bl_mean_gap *bl_mean_gaps(bl_context *ctx, bl_pool *pool, const bl_table sides[BL_SIDES],
                          const double *after);

typedef struct bl_column_gap {
    /* Kolmogorov-Smirnov: the largest gap between the weighted distribution functions. Categories
     * have no order, so for them it is the total variation distance. */
    double ks;
    /* The share of the target beyond the source's range, or in categories that the source lacks,
     * less what chance explains. Not negative. */
    double outside;
} bl_column_gap;

/** For samples only: each column is sorted whole on one rank. Missing values come last. */
bl_column_gap *bl_column_gaps(bl_context *ctx, bl_pool *pool, const bl_table sample[BL_SIDES]);

#endif
