/* Carries parcels of records between ranks, in rounds with bounded buffers. A parcel is what one
 * rank has for another. While every rank has few peers, parcels go straight and a silent peer costs
 * nothing. Otherwise the ranks form a square grid, and a parcel goes along its sender's row to a
 * relay and from there down its receiver's column, so that a rank sends 2 sqrt(ranks) messages. */
#ifndef BL_COMM_TRANSFER_H
#define BL_COMM_TRANSFER_H

#include "base/pool.h"

/* One end of a transfer. The parcel of peer p holds the records numbered start[p] to start[p + 1],
 * and record i is at position order[i] of the array, or at i without an order. */
typedef struct bl_end {
    char *records;
    const int64_t *start;
    const int64_t *order;
} bl_end;

/* How the parcels of a plan travel. */
typedef struct bl_way {
    const int64_t *relayed; /* the starts of those that pass through this rank; NULL for straight */
    bool back;              /* from the plan's receivers to its senders */
} bl_way;

/** Collective. in[r] becomes what rank r has in out[this rank], and *more whether any rank's is
 * set. The way is in pool. */
bool bl_plan_parcels(bl_pool *pool, const int64_t *out, int64_t *in, bool *more, bl_way *way);

/** Collective. */
bool bl_transfer(bl_context *ctx, bl_end from, bl_end to, bl_way way, size_t size);

#endif
