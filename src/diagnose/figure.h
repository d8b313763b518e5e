/* Weighted means and shares with their standard errors. The errors come from the scatter between
 * hashed groups of rows, so they allow for rows that share a fold key being alike. */
#ifndef BL_DIAGNOSE_FIGURE_H
#define BL_DIAGNOSE_FIGURE_H

#include "core/table.h"

typedef struct bl_figure {
    double value, se;
    double rows; /* the effective sample size, for a mean or a share */
} bl_figure;

/** Collective. The mean of per-row values under the prior weights times factor (NULL for all 1).
 * NaN unless those add up to more than 0. */
bool bl_weighted_mean(bl_context *ctx, const bl_table *table, const double *factor,
                      const double *values, bl_figure *mean);

/** Collective. Each class's share of the prior weight, in pool; NULL on failure. */
bl_figure *bl_class_shares(bl_context *ctx, bl_pool *pool, const bl_table *table);

/** Collective. Each class's mean of per-row values under the prior weights, in pool; NULL on
 * failure. A class without weight gets 0. */
double *bl_class_means(bl_context *ctx, bl_pool *pool, const bl_table *table, const double *values);

/** Local. target - source, for independent means. The error is the larger of Welch's and the pooled
 * one: a small side that happens to lack some rare value would otherwise look sure of itself. */
bl_figure bl_contrast(bl_figure target, bl_figure source);

#endif
