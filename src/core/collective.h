/* Collectives on data that does not grow with the rows. Counts are 64-bit, and equal on all ranks
 * unless stated. There is no floating-point sum here on purpose: see sum.h. */
#ifndef BL_CORE_COLLECTIVE_H
#define BL_CORE_COLLECTIVE_H

#include "core/layout.h"
#include "core/pool.h"

/** In place. */
bool bl_allreduce(bl_context *ctx, void *values, int64_t count, MPI_Datatype type, MPI_Op op);

/** In place: the totals over all ranks. */
bool bl_total(bl_context *ctx, int64_t *values, int64_t count);

/** In place: the totals over the ranks below this one. */
bool bl_total_before(bl_context *ctx, int64_t *values, int count);

bool bl_broadcast(bl_context *ctx, void *bytes, int64_t size, int root);

/** Every rank's items in rank order, in pool; NULL on failure. count may differ between ranks. */
void *bl_allgather(bl_context *ctx, bl_pool *pool, const void *items, int64_t count, size_t size,
                   int64_t *total);

/** Where this rank's count items stand among those of all ranks. */
bool bl_number_items(bl_context *ctx, int64_t count, bl_layout *items);

#endif
