/* Collectives on data that does not grow with the rows, and messages between two ranks. All are
 * collective unless marked local. Counts are 64-bit, and equal on all ranks unless stated. There is
 * no floating-point sum here on purpose: see stats/sum.h.
 *
 * Items that fit an envelope take one collective, and others two; see envelope.h. */
#ifndef BL_COMM_COLLECTIVE_H
#define BL_COMM_COLLECTIVE_H

#include "base/texts.h"
#include "comm/layout.h"
#include "comm/transport.h"

/** True if no rank has failed; otherwise all take the lowest failed rank's message. */
bool bl_agree(bl_context *ctx);

/** Waits for all ranks, even after a failure that they have agreed on. */
void bl_barrier(bl_context *ctx);

/** In place. */
bool bl_allreduce(bl_context *ctx, void *values, int64_t count, bl_reduction reduction);

/** In place: the items merged over all ranks, or over those below this one; none give zero bits. */
bool bl_combine(bl_context *ctx, void *items, int64_t count, size_t size, bl_combine_fn *merge,
                bool ranks_below);

/** In place: the totals over all ranks. */
bool bl_total(bl_context *ctx, int64_t *values, int64_t count);

/** The total of one count over all ranks; 0 on failure. */
int64_t bl_total_of(bl_context *ctx, int64_t count);

/** In place: the totals over the ranks below this one. */
bool bl_total_before(bl_context *ctx, int64_t *values, int count);

/** A reduce-scatter. Of `parts` runs of part_size values, those in this rank's bl_even_share become
 * the totals over all ranks, and the others are undefined. */
bool bl_total_shares(bl_context *ctx, int64_t *values, int64_t parts, int64_t part_size);

bool bl_broadcast(bl_context *ctx, void *bytes, int64_t size, int root);

/** Rank 0's *size bytes, in pool, which the others need not know the size of; NULL on failure. */
void *bl_broadcast_copy(bl_pool *pool, const void *bytes, int64_t *size);

/** Every rank's items in rank order, in pool; NULL on failure. count may differ between ranks. */
void *bl_allgather(bl_context *ctx, bl_pool *pool, const void *items, int64_t count, size_t size,
                   int64_t *total);

/** One small item of every rank, in pool; NULL on failure. */
void *bl_gather_one(bl_pool *pool, const void *item, size_t size);

/** Append copies of every rank's texts, in rank order, to all. */
bool bl_texts_gather(bl_pool *pool, const bl_texts *own, bl_texts *all);

/** Where this rank's count items stand among those of all ranks. */
bool bl_number_items(bl_context *ctx, int64_t count, bl_layout *items);

/** For groups.h: the transport now joins those ranks that give the same first rank. */
bool bl_split_ranks(bl_context *ctx, int first);

bool bl_count_sharers(bl_context *ctx, uint64_t group, bl_sharers *sharers);

/** Local. Starts the messages, which with their bytes must stay in place until they are finished.
 * Call bl_agree first; from then on a rank must post what its peers expect, even if it fails. */
void bl_post(bl_context *ctx, bl_message *messages, int count);

/** Local. Waits for posted messages, or without `wait` only moves them along. Gives bl_ok. */
bool bl_finish(bl_context *ctx, bl_message *messages, int count, bool wait);

/** Local. Brackets calls to a library that is not thread-safe; pairs may nest. In between, threads
 * run one at a time, and give way wherever they wait for each other. Does nothing on MPI. */
void bl_take_turns(bl_context *ctx, bool begin);

/** Local. The ranks as a BLACS system, for the caller to free; negative if there is none. */
int bl_blacs_handle(const bl_context *ctx);

#endif
