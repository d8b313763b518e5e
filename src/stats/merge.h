/* Combining the records of all ranks that have the same key. */
#ifndef BL_STATS_MERGE_H
#define BL_STATS_MERGE_H

#include "base/pool.h"

/** Its result must not depend on the order in which records are merged. */
typedef void bl_merge_fn(void *into, const void *from);

/** Collective, in place. Each record becomes the merger of all that have its key. A rank sends one
 * record for each of its keys, so a key that many rows share burdens no rank. */
bool bl_merge_by_key(bl_context *ctx, const uint64_t *keys, void *records, int64_t count,
                     size_t size, bl_merge_fn *merge);

/** Collective. For each key, how many of all ranks' keys equal it, in pool; NULL on failure. *most
 * gets the largest of those counts. */
int64_t *bl_count_by_key(bl_pool *pool, const uint64_t *keys, int64_t count, int64_t *most);

/** Local. For each key, its number among the distinct ones in the order of their first entries, in
 * pool; NULL on failure. There are no more than `most` of those. */
int64_t *bl_number_keys(bl_pool *pool, const uint64_t *keys, int64_t count, int64_t most,
                        int64_t *distinct);

/* For records that are one int64_t. */
bl_merge_fn bl_merge_lowest, bl_merge_total;

/** Local. A cheap hash, which is different for every key. */
static inline uint64_t bl_mix_key(uint64_t key)
{
    key = (key ^ key >> 31) * 0x9e3779b97f4a7c15U;
    key = (key ^ key >> 29) * 0xd6e8feb86659fd93U;
    return key ^ key >> 32;
}

#endif
