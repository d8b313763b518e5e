/* How much memory and disk a job may use where it runs. */
#ifndef BL_SIZING_CAPACITY_H
#define BL_SIZING_CAPACITY_H

#include "base/context.h"

typedef struct bl_capacity {
    double memory;        /* for each rank, where it is tightest; swap counts */
    double resident;      /* the same without swap */
    const char *limit;    /* what sets it, as a noun */
    double address_space; /* for each rank */
    double node_memory;
    int node_cores;

    /* These differ between ranks. */
    int node_ranks, process_ranks;
    double held; /* this rank's share of what its process holds already */

    double given;   /* by the option; 0 without it */
    double excused; /* of what is held, which is not counted against that */
} bl_capacity;

/** Collective. The node is rank 0's. */
bool bl_measure_capacity(bl_context *ctx, bl_capacity *capacity);

/** Collective. The free bytes where path would be written; infinity if they are unknown. */
bool bl_measure_free_space(bl_context *ctx, const char *path, double *bytes);

#endif
