/* Sorting and selection by (key, id). Ids are not negative and make all entries distinct. */
#ifndef BL_STATS_SORT_H
#define BL_STATS_SORT_H

#include "base/pool.h"
#include "comm/layout.h"

typedef struct bl_keyed {
    uint64_t key;
    int64_t id;
} bl_keyed;

static inline bool bl_keyed_less(bl_keyed a, bl_keyed b)
{
    return a.key != b.key ? a.key < b.key : a.id < b.id;
}

/** A key that orders as the number does; -0 equals 0. Complement it to sort downwards. */
uint64_t bl_key_of_double(double value);
double bl_double_of_key(uint64_t key);

/** Local, in place. */
bool bl_sort_local(bl_context *ctx, bl_keyed *entries, int64_t count);

/** Local, in place. For short lists without NaN. */
void bl_sort_doubles(double *values, int64_t count);

/** Local. How many of the sorted entries have a smaller key. */
int64_t bl_keys_below(const bl_keyed *sorted, int64_t count, uint64_t key);

/** Collective. All ranks' entries in order and in the standard layout, in pool; NULL on failure.
 * Reorders entries. With row ids as ids, bl_fetch brings any other column into the same order. */
bl_keyed *bl_sort(bl_context *ctx, bl_pool *pool, bl_keyed *entries, int64_t count,
                  bl_layout *layout);

/** Collective. The entry that would stand at position (from 0, below the total) after bl_sort. */
bool bl_select(bl_context *ctx, const bl_keyed *entries, int64_t count, int64_t position,
               bl_keyed *found);

/** Collective. chosen[i] = 1 if entry i is among the `wanted` smallest of all ranks, else 0. */
bool bl_select_smallest(bl_context *ctx, const bl_keyed *entries, int64_t count, int64_t wanted,
                        uint8_t *chosen);

#endif
