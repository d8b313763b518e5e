/* Moving fixed-size records between ranks, in rounds with bounded buffers. All collective; record
 * counts differ between ranks and may be 0. Functions that return a pointer give memory in pool,
 * or NULL on failure. */
#ifndef BL_COMM_EXCHANGE_H
#define BL_COMM_EXCHANGE_H

#include "comm/layout.h"
#include "comm/transfer.h"

/* Who sends which record where. One route can carry several arrays, and replies back. */
typedef struct bl_route {
    int64_t received;       /* records reaching this rank, its own included */
    int64_t *order;         /* the records' positions, grouped by destination */
    int64_t *send_start;    /* ranks + 1 offsets into order */
    int64_t *receive_start; /* ranks + 1 offsets into what arrives */
    bl_way way;
} bl_route;

/** in[r] becomes what rank r has in out[this rank]. */
bool bl_trade_counts(bl_context *ctx, const int64_t *out, int64_t *in);

/** Record i goes to rank destination[i], or nowhere if that is negative. */
bool bl_route_plan(bl_context *ctx, bl_pool *pool, const int *destination, int64_t count,
                   bl_route *route);

/** Plans a route to the ranks that hold these ids, skipping negative ones. Gives the positions on
 * this rank of the route->received ids that reach it. */
int64_t *bl_route_to_owners(bl_context *ctx, bl_pool *pool, bl_layout layout, const int64_t *ids,
                            int64_t count, bl_route *route);

/** Fills route->received records, ordered by sending rank and then by position there. */
bool bl_route_send(bl_context *ctx, const bl_route *route, const void *records, size_t size,
                   void *received);

/** bl_route_send, but record i of those that arrive is stored at positions[i] of out. */
bool bl_route_store(bl_context *ctx, const bl_route *route, const void *records, size_t size,
                    const int64_t *positions, void *out);

/** The way back: one reply per received record, stored at the position it was sent from. */
bool bl_route_reply(bl_context *ctx, const bl_route *route, const void *replies, size_t size,
                    void *answers);

/** Plan and send in one step. */
void *bl_exchange(bl_context *ctx, bl_pool *pool, const void *records, int64_t count, size_t size,
                  const int *destination, int64_t *received);

/** Cut the concatenation of all ranks' records anew, so that this rank has out_count of them. */
bool bl_reslice(bl_context *ctx, const void *records, int64_t count, size_t size, void *out,
                int64_t out_count);

/** bl_reslice to the standard layout of the total count. */
void *bl_rebalance(bl_context *ctx, bl_pool *pool, const void *records, int64_t count, size_t size,
                   bl_layout *layout);

/** out[i] = the record with id ids[i], wherever it is held. A negative id leaves out[i] alone. */
bool bl_fetch(bl_context *ctx, bl_layout layout, const void *records, size_t size,
              const int64_t *ids, int64_t count, void *out);

/** bl_fetch into pool, for an array that may be absent: NULL records give NULL. */
void *bl_fetch_optional(bl_pool *pool, bl_layout layout, const void *records, size_t size,
                        const int64_t *ids, int64_t count);

/** The inverse of bl_fetch: store records[i] at id ids[i] of the array out. Negative ids are
 * skipped, and records given for one id must be equal. */
bool bl_scatter(bl_context *ctx, const void *records, size_t size, const int64_t *ids,
                int64_t count, bl_layout layout, void *out);

/** bl_scatter of ones: set marks[id] for each of the ids. */
bool bl_mark_ids(bl_context *ctx, const int64_t *ids, int64_t count, bl_layout layout,
                 uint8_t *marks);

/** bl_fetch for a short list of ids that is the same on every rank. */
bool bl_fetch_shared(bl_context *ctx, bl_layout layout, const void *records, size_t size,
                     const int64_t *ids, int64_t count, void *out);

#endif
