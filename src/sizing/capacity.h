/* How much memory and disk a job may use where it runs. */
#ifndef BL_SIZING_CAPACITY_H
#define BL_SIZING_CAPACITY_H

#include "base/context.h"

typedef struct bl_capacity {
    double memory;     /* for each rank, where it is tightest; swap counts */
    const char *limit; /* what sets it, as a noun */
    double node_memory;
    int node_cores;
} bl_capacity;

/** Collective. The same on every rank; the node is rank 0's. */
bool bl_measure_capacity(bl_context *ctx, bl_capacity *capacity);

/** Collective. The free bytes where path would be written; infinity if they are unknown. */
bool bl_measure_free_space(bl_context *ctx, const char *path, double *bytes);

#endif
