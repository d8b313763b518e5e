/* Entropy balancing: of all weights that meet some constraints, those with the least KL divergence
 * from the prior ones. Each is its prior weight times a factor exp(x . coefficients), cut to the
 * bounds. The coefficients minimise the convex dual, by Newton's method. */
#ifndef BL_WEIGH_ENTROPY_H
#define BL_WEIGH_ENTROPY_H

#include "weigh/constraints.h"

/* On the factors; 0 and INFINITY for none. */
typedef struct bl_bounds {
    double low, high;
} bl_bounds;

typedef struct bl_entropy_fit {
    bool met; /* if not, the rest describes weights that come near */
    int steps;
    double *factor; /* per row */
    bl_constraint_sums sums;
    double *gap; /* per constraint: a cell's in shares, and a mean's in standard deviations */
} bl_entropy_fit;

/** Collective; the arrays are in pool. There is at least one group, and each group's shares add up
 * to 1. prior has an entry per row, on the same scale. */
bool bl_balance_entropy(bl_context *ctx, bl_pool *pool, const bl_constraints *constraints,
                        const double *prior, bl_bounds bounds, bl_entropy_fit *fit);

#endif
