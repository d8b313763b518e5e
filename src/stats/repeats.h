/* Exchanges in which many records may name one id or key. A rank merges its repeats before it sends
 * them, so that their owner is not flooded. All collective. */
#ifndef BL_STATS_REPEATS_H
#define BL_STATS_REPEATS_H

#include "base/pool.h"
#include "comm/layout.h"

/** out[i] = values[ids[i]], wherever that is held. out may be ids or values. */
bool bl_fetch_repeated(bl_context *ctx, bl_layout layout, const int64_t *values, const int64_t *ids,
                       int64_t count, int64_t *out);

/** Adds each term to values[ids[i]], wherever that is held. NULL terms are all 1. */
bool bl_add_at(bl_context *ctx, bl_layout layout, int64_t *values, const int64_t *ids,
               const int64_t *terms, int64_t count);

/** The same, but each value becomes the least of itself and its terms. */
bool bl_lower_at(bl_context *ctx, bl_layout layout, int64_t *values, const int64_t *ids,
                 const int64_t *terms, int64_t count);

/** For two well-mixed words in each row: the id of the first row that has the same two. In pool;
 * NULL on failure. */
int64_t *bl_first_with_hash(bl_pool *pool, bl_layout rows, const int64_t (*hashes)[2]);

#endif
