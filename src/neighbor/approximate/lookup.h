/* Reading records of a distributed array where they lie, or from one copy of each. */
#ifndef BL_NEIGHBOR_APPROXIMATE_LOOKUP_H
#define BL_NEIGHBOR_APPROXIMATE_LOOKUP_H

#include "base/pool.h"
#include "comm/layout.h"

#define BL_NO_POSITION UINT32_MAX

typedef struct bl_lookup {
    void **record;   /* per position asked for; NULL for BL_NO_POSITION */
    char *copies;    /* of the records that are elsewhere, or streamed */
    int64_t *copied; /* their positions */
    int64_t copy_count;
} bl_lookup;

/** Collective. The array is in the standard layout, and the lookup in pool. */
bool bl_look_up(bl_pool *pool, bl_layout layout, const void *records, size_t size,
                const uint32_t *positions, int64_t count, bl_lookup *found);

/** Collective. Replaces each position, but BL_NO_POSITION, by its entry in such an array. */
bool bl_look_up_words(bl_context *ctx, bl_layout layout, const uint32_t *entries,
                      uint32_t *positions, int64_t count);

/* Every rank goes through its items in the same number of batches, of which some may be empty. */
typedef struct bl_batch {
    int64_t first, count;
    int64_t total, length, left;
} bl_batch;

/** Collective. Before the first of the batches, in which each item takes so many bytes. */
bl_batch bl_batches(bl_context *ctx, int64_t items, size_t bytes);

/** Local. False after the last batch, and after a failure. */
bool bl_next_batch(bl_context *ctx, bl_batch *batch);

#endif
