/* Collectives on data that does not grow with the rows. Counts are 64-bit, and equal on all ranks
 * unless stated. There is no floating-point sum here on purpose: see sum.h. */
#ifndef BL_COMM_COLLECTIVE_H
#define BL_COMM_COLLECTIVE_H

#include "base/texts.h"
#include "comm/layout.h"

typedef enum bl_reduction {
    BL_SUM_INT64, /* wraps around, so it serves unsigned values too */
    BL_MAX_INT64,
    BL_MAX_INT32,
    BL_MIN_INT32,
    BL_MAX_UINT8,
    BL_MAX_DOUBLE,
    BL_MIN_DOUBLE,
    BL_MAX_FLOAT,
    BL_OR_BYTES
} bl_reduction;

/** True if no rank has failed; otherwise all take the lowest failed rank's message. */
bool bl_agree(bl_context *ctx);

/** Local. Turn an MPI return code into a failure. */
bool bl_mpi_ok(bl_context *ctx, int code);

/** In place. */
bool bl_allreduce(bl_context *ctx, void *values, int64_t count, bl_reduction reduction);

/** In place: the totals over all ranks. */
bool bl_total(bl_context *ctx, int64_t *values, int64_t count);

/** In place: the totals over the ranks below this one. */
bool bl_total_before(bl_context *ctx, int64_t *values, int count);

bool bl_broadcast(bl_context *ctx, void *bytes, int64_t size, int root);

/** Every rank's items in rank order, in pool; NULL on failure. count may differ between ranks. */
void *bl_allgather(bl_context *ctx, bl_pool *pool, const void *items, int64_t count, size_t size,
                   int64_t *total);

/** Append copies of every rank's texts, in rank order, to all. */
bool bl_texts_gather(bl_pool *pool, const bl_texts *own, bl_texts *all);

/** Where this rank's count items stand among those of all ranks. */
bool bl_number_items(bl_context *ctx, int64_t count, bl_layout *items);

#endif
