/* Column statistics. */
#ifndef BL_CORE_MOMENTS_H
#define BL_CORE_MOMENTS_H

#include "core/table.h"

/* One entry per column, over its finite values. A column with min == max has that mean and an sd
 * of exactly 0; one with no finite value is all 0. */
typedef struct bl_moments {
    double *mean, *sd; /* sd has the divisor n */
    double *min, *max;
    double *inverse_sd; /* the factor that standardises; 0 for a constant column */
} bl_moments;

/** Collective. Unweighted moments, in two passes, of the pooled rows of table and other (which
 * may be NULL). The arrays are in pool. */
bool bl_moments_of(bl_context *ctx, bl_pool *pool, const bl_table *table, const bl_table *other,
                   bl_moments *moments);

#endif
