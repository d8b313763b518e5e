#include "stats/sort.h"

#include <stdlib.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"

enum { INSERTION_LIMIT = 40, BUCKETS = 256, PROBE_BITS = 4, PROBES = (1 << PROBE_BITS) - 1 };
static const uint64_t sign_bit = (uint64_t)1 << 63;

typedef __uint128_t wide_key;

static wide_key wide(bl_keyed entry)
{
    return (wide_key)entry.key << 64 | (uint64_t)entry.id;
}

uint64_t bl_key_of_double(double value)
{
    uint64_t bits;
    value += 0.0;
    memcpy(&bits, &value, sizeof bits);
    return bits & sign_bit ? ~bits : bits | sign_bit;
}

double bl_double_of_key(uint64_t key)
{
    uint64_t bits = key & sign_bit ? key ^ sign_bit : ~key;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void insertion_sort(bl_keyed *entries, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        bl_keyed entry = entries[i];
        int64_t j = i;
        for (; j > 0 && wide(entry) < wide(entries[j - 1]); j--)
            entries[j] = entries[j - 1];
        entries[j] = entry;
    }
}

/* Splits on the highest eight bits in which entries differ, so it is at most 16 levels deep. */
static void radix_sort(bl_keyed *entries, bl_keyed *spare, int64_t count)
{
    if (count <= INSERTION_LIMIT) {
        insertion_sort(entries, count);
        return;
    }
    uint64_t keys_differ = 0, ids_differ = 0;
    bool sorted = true;
    for (int64_t i = 1; i < count; i++) {
        keys_differ |= entries[i].key ^ entries[0].key;
        ids_differ |= (uint64_t)(entries[i].id ^ entries[0].id);
        sorted &= wide(entries[i - 1]) <= wide(entries[i]);
    }
    if (sorted)
        return;
    int shift = BL_MAX(0, 56 - __builtin_clzll(keys_differ ? keys_differ : ids_differ));
    shift += keys_differ ? 64 : 0;

    int64_t end[BUCKETS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        end[(uint8_t)(wide(entries[i]) >> shift) + 1]++;
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        end[bucket + 1] += end[bucket];
    for (int64_t i = 0; i < count; i++)
        spare[end[(uint8_t)(wide(entries[i]) >> shift)]++] = entries[i];
    memcpy(entries, spare, (size_t)count * sizeof *entries);
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        int64_t first = bucket ? end[bucket - 1] : 0;
        if (end[bucket] - first > 1)
            radix_sort(entries + first, spare + first, end[bucket] - first);
    }
}

bool bl_sort_local(bl_context *ctx, bl_keyed *entries, int64_t count)
{
    BL_SCRATCH(scratch, ctx);
    bl_keyed *spare = count > INSERTION_LIMIT ? BL_NEW(scratch, bl_keyed, count) : entries;
    if (!bl_ok(ctx))
        return false;
    radix_sort(entries, spare, count);
    return true;
}

static int ascending(const void *a, const void *b)
{
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

void bl_sort_doubles(double *values, int64_t count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
}

static int64_t count_below(const bl_keyed *sorted, int64_t count, wide_key limit)
{
    int64_t low = 0;
    while (low < count) {
        int64_t middle = low + (count - low) / 2;
        if (wide(sorted[middle]) < limit)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

int64_t bl_keys_below(const bl_keyed *sorted, int64_t count, uint64_t key)
{
    return count_below(sorted, count, wide((bl_keyed){key, 0}));
}

/* For each position, a limit with exactly that many of all ranks' entries below it. Limits are
 * built a few bits at a time from the top, so no entries travel. */
static bool find_limits(bl_context *ctx, const bl_keyed *sorted, int64_t count,
                        const int64_t *positions, int wanted, wide_key *limits)
{
    BL_SCRATCH(scratch, ctx);
    int64_t(*below)[PROBES] = bl_alloc(scratch, wanted, sizeof *below);
    int64_t *reached = BL_NEW(scratch, int64_t, wanted);
    if (!below || !reached)
        return false;
    bool exact = false;
    for (int shift = 128 - PROBE_BITS; shift >= 0 && !exact; shift -= PROBE_BITS) {
        for (int i = 0; i < wanted; i++) {
            for (int probe = 0; probe < PROBES; probe++)
                below[i][probe] =
                    count_below(sorted, count, limits[i] | (wide_key)(probe + 1) << shift);
        }
        if (!bl_total(ctx, below[0], (int64_t)wanted * PROBES))
            return false;
        exact = true;
        for (int i = 0; i < wanted; i++) {
            int digit = 0;
            while (digit < PROBES && below[i][digit] <= positions[i])
                reached[i] = below[i][digit++];
            limits[i] |= (wide_key)digit << shift;
            exact &= reached[i] == positions[i];
        }
    }
    return true;
}

bl_keyed *bl_sort(bl_context *ctx, bl_pool *pool, bl_keyed *entries, int64_t count,
                  bl_layout *layout)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t total = bl_total_of(ctx, count);
    int64_t *firsts = BL_NEW(scratch, int64_t, ctx->ranks);
    wide_key *limits = BL_NEW(scratch, wide_key, ctx->ranks);
    int *destination = BL_NEW(scratch, int, count);
    if (!bl_sort_local(ctx, entries, count))
        return NULL;
    *layout = bl_layout_of(ctx, total);
    for (int rank = 0; rank < ctx->ranks; rank++)
        firsts[rank] = bl_layout_first(ctx, total, rank);
    if (!find_limits(ctx, entries, count, firsts, ctx->ranks, limits))
        return NULL;
    int rank = 0;
    for (int64_t i = 0; i < count; i++) {
        while (rank + 1 < ctx->ranks && wide(entries[i]) >= limits[rank + 1])
            rank++;
        destination[i] = rank;
    }
    int64_t received = 0;
    bl_keyed *sorted =
        bl_exchange(ctx, pool, entries, count, sizeof *entries, destination, &received);
    return sorted && bl_sort_local(ctx, sorted, received) ? sorted : NULL;
}

/* A sorted copy of the entries, and the limit with `position` entries of all ranks below it. */
static bl_keyed *find_limit(bl_context *ctx, bl_pool *pool, const bl_keyed *entries, int64_t count,
                            int64_t position, wide_key *limit)
{
    bl_keyed *sorted = bl_copy(pool, entries, count, sizeof *entries);
    *limit = 0;
    return sorted && bl_sort_local(ctx, sorted, count) &&
                   find_limits(ctx, sorted, count, &position, 1, limit)
               ? sorted
               : NULL;
}

bool bl_select(bl_context *ctx, const bl_keyed *entries, int64_t count, int64_t position,
               bl_keyed *found)
{
    BL_SCRATCH(scratch, ctx);
    wide_key limit;
    const bl_keyed *sorted = find_limit(ctx, scratch, entries, count, position, &limit);
    if (!sorted)
        return false;
    int64_t next = count_below(sorted, count, limit), offered = 0;
    const bl_keyed *candidates =
        bl_allgather(ctx, scratch, sorted + next, next < count, sizeof *sorted, &offered);
    if (!candidates)
        return false;
    *found = (bl_keyed){UINT64_MAX, INT64_MAX};
    for (int64_t i = 0; i < offered; i++) {
        if (bl_keyed_less(candidates[i], *found))
            *found = candidates[i];
    }
    return true;
}

bool bl_select_smallest(bl_context *ctx, const bl_keyed *entries, int64_t count, int64_t wanted,
                        uint8_t *chosen)
{
    BL_SCRATCH(scratch, ctx);
    wide_key limit;
    if (!find_limit(ctx, scratch, entries, count, wanted, &limit))
        return false;
    for (int64_t i = 0; i < count; i++)
        chosen[i] = wide(entries[i]) < limit;
    return true;
}
