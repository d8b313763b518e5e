/* Copies of a source and a target in which plain Euclidean distance is the usual metric. */
#ifndef BL_WEIGH_STANDARDIZE_H
#define BL_WEIGH_STANDARDIZE_H

#include "weigh/domain.h"

/** Collective. Float64 tables in pool, which borrow the weights and units. Columns are centred
 * on the pooled mean and, if `scale` is set, divided by the pooled sd; a missing value becomes 0.
 * A gross outlier is put at its column's fence, where it is far from the rest but bounded.
 * Constant columns are left out, but one column at least remains. Each common category gets an
 * indicator of a size that puts two different ones at distance 1. */
bool bl_standardize_sides(bl_context *ctx, bl_pool *pool, uint64_t seed, bool scale,
                          const bl_table sides[BL_SIDES], bl_table standard[BL_SIDES]);

#endif
