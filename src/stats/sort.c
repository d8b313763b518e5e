#include "stats/sort.h"

#include <stdlib.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "comm/groups.h"

enum {
    INSERTION_LIMIT = 40,
    BUCKETS = 256,
    FEWEST_CACHED = 1000, /* entries that are sorted by a long prefix at once */
    MOST_CACHED = 1 << 16,
    DIGIT_BITS = 10,
    DIGITS = 3,
    PROBE_BITS = 4,
    PROBES = (1 << PROBE_BITS) - 1,
    MOST_TEAMS = 16 /* so that the counts of all their probes fit an envelope */
};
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

static inline unsigned digit_of(uint64_t key, int shift, int place)
{
    return key >> shift >> (place * DIGIT_BITS) & ((1 << DIGIT_BITS) - 1);
}

/* By DIGITS digits of the keys from bit `shift` up, the lowest first. Unlike splitting, this does
 * not mind that the leading bits of real numbers are nearly all alike. */
__attribute__((noinline)) static void sort_by_prefix(bl_keyed *entries, bl_keyed *spare,
                                                     int64_t count, int shift)
{
    uint32_t next[DIGITS][1 << DIGIT_BITS] = {0};
    for (int64_t i = 0; i < count; i++)
        for (int place = 0; place < DIGITS; place++)
            next[place][digit_of(entries[i].key, shift, place)]++;
    memcpy(spare, entries, (size_t)count * sizeof *entries);
    for (int place = 0; place < DIGITS; place++) {
        const bl_keyed *from = place % 2 ? entries : spare;
        bl_keyed *to = place % 2 ? spare : entries;
        for (uint32_t digit = 0, before = 0; digit < 1 << DIGIT_BITS; digit++) {
            const uint32_t own = next[place][digit];
            next[place][digit] = before;
            before += own;
        }
        for (int64_t i = 0; i < count; i++)
            to[next[place][digit_of(from[i].key, shift, place)]++] = from[i];
    }
}
_Static_assert(DIGITS % 2 == 1, "the last pass must end in the entries");

/* Splits on the highest eight bits in which entries differ, or more, so it is at most 16 levels
 * deep. */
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
    if (count >= FEWEST_CACHED && count <= MOST_CACHED && keys_differ >> 2 * DIGIT_BITS) {
        const int shift = BL_MAX(0, 64 - DIGITS * DIGIT_BITS - __builtin_clzll(keys_differ));
        sort_by_prefix(entries, spare, count, shift);
        for (int64_t first = 0, end = 1; end <= count; end++) {
            if (end < count && (entries[end].key ^ entries[first].key) >> shift == 0)
                continue;
            if (end - first > 1)
                radix_sort(entries + first, spare + first, end - first);
            first = end;
        }
        return;
    }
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

/* All ranks' entries. */
typedef struct survey {
    wide_key some_one, some_zero; /* the bits in which some entry has that */
    int64_t total;
} survey;

static void add_survey(const void *from, void *into, const int *count, void *unused)
{
    (void)count, (void)unused;
    survey other, all;
    memcpy(&other, from, sizeof other);
    memcpy(&all, into, sizeof all);
    all.some_one |= other.some_one;
    all.some_zero |= other.some_zero;
    all.total += other.total;
    memcpy(into, &all, sizeof all);
}

static bool take_survey(bl_context *ctx, const bl_keyed *entries, int64_t count, survey *all)
{
    memset(all, 0, sizeof *all);
    all->total = count;
    for (int64_t i = 0; i < count; i++) {
        all->some_one |= wide(entries[i]);
        all->some_zero |= ~wide(entries[i]);
    }
    return bl_combine(ctx, all, 1, sizeof *all, add_survey, false);
}

/* For each position, a limit with exactly that many of all ranks' entries below it. Limits are
 * built a few bits at a time from the top, so no entries travel. */
static bool find_limits(bl_context *ctx, const bl_keyed *sorted, int64_t count, survey all,
                        const int64_t *positions, int wanted, wide_key *limits)
{
    int64_t below[MOST_TEAMS][PROBES], reached[MOST_TEAMS];
    int open = 0;
    for (int i = 0; i < wanted; i++) {
        reached[i] = positions[i] < all.total ? 0 : positions[i];
        limits[i] = positions[i] < all.total ? 0 : ~(wide_key)0;
        open += reached[i] < positions[i];
    }
    for (int shift = 128 - PROBE_BITS; shift >= 0 && open > 0; shift -= PROBE_BITS) {
        const wide_key bits = (wide_key)PROBES << shift;
        const bool differ = (all.some_one & all.some_zero & bits) != 0;
        for (int i = 0; i < wanted; i++) {
            limits[i] |= differ ? 0 : all.some_one & bits;
            for (int probe = 0; differ && probe < PROBES; probe++)
                below[i][probe] =
                    count_below(sorted, count, limits[i] | (wide_key)(probe + 1) << shift);
        }
        if (!differ)
            continue;
        if (!bl_total(ctx, below[0], (int64_t)wanted * PROBES))
            return false;
        open = 0;
        for (int i = 0; i < wanted; i++) {
            int digit = 0;
            while (positions[i] < all.total && digit < PROBES && below[i][digit] <= positions[i])
                reached[i] = below[i][digit++];
            limits[i] |= (wide_key)digit << shift;
            open += reached[i] < positions[i];
        }
    }
    return true;
}

/* A sort as one team of ranks sees it. */
typedef struct sorting {
    survey all;
    int64_t *first; /* per rank of the team, and one more: the first position that it is to hold */
} sorting;

/* Each smaller team gets the entries that are to end on it, and they fill its ranks in turn. */
static int *destinations_of(bl_pool *pool, sorting sort, int teams, const bl_keyed *sorted,
                            int64_t count)
{
    bl_context *ctx = pool->ctx;
    int64_t positions[MOST_TEAMS], start[MOST_TEAMS + 1], before[MOST_TEAMS];
    wide_key limits[MOST_TEAMS];
    int *destination = BL_NEW(pool, int, count);
    for (int team = 0; team < teams; team++)
        positions[team] = sort.first[bl_group_first(ctx->ranks, teams, team)] - sort.first[0];
    if (!destination || !find_limits(ctx, sorted, count, sort.all, positions, teams, limits))
        return NULL;
    start[teams] = count;
    for (int team = teams - 1; team >= 0; team--) {
        start[team] = count_below(sorted, count, limits[team]);
        before[team] = teams < ctx->ranks ? start[team + 1] - start[team] : 0;
    }
    if (teams < ctx->ranks && !bl_total_before(ctx, before, teams))
        return NULL;
    for (int team = 0; team < teams; team++) {
        int rank = bl_group_first(ctx->ranks, teams, team);
        int64_t position = sort.first[rank] + before[team];
        for (int64_t i = start[team]; i < start[team + 1]; i++, position++) {
            while (position >= sort.first[rank + 1])
                rank++;
            destination[i] = rank;
        }
    }
    return destination;
}

/* Replaces *sorted, which stays sorted on each rank, and releases it if it is in pool already. */
static bool sort_among_teams(bl_pool *pool, sorting sort, bool owned, bl_keyed **sorted,
                             int64_t count)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const int teams = BL_MIN(ctx->ranks, MOST_TEAMS);
    const int *destination = destinations_of(scratch, sort, teams, *sorted, count);
    bl_keyed *arrived =
        destination ? bl_exchange(ctx, pool, *sorted, count, sizeof **sorted, destination, &count)
                    : NULL;
    bl_pool_clear(scratch);
    bl_release(pool, owned ? *sorted : NULL);
    *sorted = arrived;
    if (!arrived || !bl_sort_local(ctx, arrived, count))
        return false;
    if (teams == ctx->ranks)
        return true;
    BL_IN_GROUP(team, ctx, teams);
    sort.first += team.first;
    return bl_ok(ctx) && take_survey(ctx, arrived, count, &sort.all) &&
           sort_among_teams(pool, sort, true, sorted, count);
}

bl_keyed *bl_sort(bl_context *ctx, bl_pool *pool, bl_keyed *entries, int64_t count,
                  bl_layout *layout)
{
    BL_SCRATCH(scratch, ctx);
    sorting sort = {.first = BL_NEW(scratch, int64_t, ctx->ranks + 1)};
    if (!sort.first || !bl_sort_local(ctx, entries, count) ||
        !take_survey(ctx, entries, count, &sort.all))
        return NULL;
    *layout = bl_layout_of(ctx, sort.all.total);
    for (int rank = 0; rank <= ctx->ranks; rank++)
        sort.first[rank] = bl_layout_first(ctx, sort.all.total, rank);
    return sort_among_teams(pool, sort, false, &entries, count) ? entries : NULL;
}

/* A sorted copy of the entries, and the limit with `position` entries of all ranks below it. */
static bl_keyed *find_limit(bl_context *ctx, bl_pool *pool, const bl_keyed *entries, int64_t count,
                            int64_t position, wide_key *limit)
{
    bl_keyed *sorted = bl_copy(pool, entries, count, sizeof *entries);
    survey all;
    return sorted && bl_sort_local(ctx, sorted, count) && take_survey(ctx, sorted, count, &all) &&
                   find_limits(ctx, sorted, count, all, &position, 1, limit)
               ? sorted
               : NULL;
}

static void keep_least(const void *from, void *into, const int *count, void *unused)
{
    (void)count, (void)unused;
    if (bl_keyed_less(*(const bl_keyed *)from, *(bl_keyed *)into))
        *(bl_keyed *)into = *(const bl_keyed *)from;
}

bool bl_select(bl_context *ctx, const bl_keyed *entries, int64_t count, int64_t position,
               bl_keyed *found)
{
    BL_SCRATCH(scratch, ctx);
    wide_key limit;
    const bl_keyed *sorted = find_limit(ctx, scratch, entries, count, position, &limit);
    if (!sorted)
        return false;
    const int64_t next = count_below(sorted, count, limit);
    *found = next < count ? sorted[next] : (bl_keyed){UINT64_MAX, INT64_MAX};
    return bl_combine(ctx, found, 1, sizeof *found, keep_least, false);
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
