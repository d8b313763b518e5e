/* Groups of rows whose values are all equal. */
#ifndef BL_WEIGH_TWINS_H
#define BL_WEIGH_TWINS_H

#include "table/table.h"

typedef struct bl_twin_group {
    int64_t first; /* the lowest id in it */
    int64_t rows;  /* those whose prior weight is not 0 */
    double weight; /* the sum of the prior weights */
} bl_twin_group;

/* The groups that have rows on this rank, with their figures over all ranks. */
typedef struct bl_twins {
    int64_t count;
    bl_twin_group *groups;
    int64_t *group_of; /* per row */
} bl_twins;

/** Collective. Rows are compared by a 128-bit hash. Arrays in pool. */
bool bl_find_twins(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_twins *twins);

#endif
