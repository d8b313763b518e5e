/* From tables and metrics to what the distance kernels take. All local; results are in pool. */
#ifndef BL_NEIGHBOR_SPACE_H
#define BL_NEIGHBOR_SPACE_H

#include "kernel/distance.h"
#include "neighbor/search.h"

bool bl_space_of(bl_pool *pool, const bl_table *table, bl_metric metric, bl_space *space);

/** Each row points into the table, and has its position among the points as its place. */
bool bl_rows_of(bl_pool *pool, bl_points points, bl_rows *rows);

static inline size_t bl_space_row_bytes(const bl_space *space, bool single)
{
    return (size_t)space->columns * (single ? sizeof(float) : sizeof(double));
}

/** Fails if a row is so large that squared distances from it could overflow. */
bool bl_check_magnitudes(bl_context *ctx, const bl_space *space, const bl_table *table,
                         bl_rows rows);

#endif
