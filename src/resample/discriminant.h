/* Fisher's linear discriminant between a large table and a target, which may be very small. */
#ifndef BL_RESAMPLE_DISCRIMINANT_H
#define BL_RESAMPLE_DISCRIMINANT_H

#include "table/cost.h"

/** Collective. For each row of table, in pool: the log ratio of the target's density to the
 * table's, up to a constant, if both were normal with the table's covariance. None is above the
 * highest in the target, whose weights count and must not be negative. Categories play no part.
 * NULL on failure. */
double *bl_discriminant_scores(bl_pool *pool, const bl_table *table, const bl_table *target,
                               uint64_t seed);

/** Local. What that takes. */
bl_need bl_need_to_discriminate(bl_rows_spread table);

#endif
