/* Neighbours for methods whose outcome must not depend on the order of the rows. */
#include "resample/neighborhoods.h"

#include <xxhash.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/sort.h"

bl_search bl_step_search(const bl_step *step, bl_points base, bl_points queries, int k)
{
    return (bl_search){.base = base,
                       .queries = queries,
                       .metric = step->metric,
                       .k = k,
                       .tie_key = bl_step_stream(step, "ties.order", 0).key | 1,
                       .goal = step->goal};
}

enum { BITS_PER_WANTED = 256, MOST_BITS = 1 << 20 };

/* A row's group of identical rows, as places among some rows of the base, sorted by hash. */
typedef struct twin_group {
    int64_t first, size;
    int64_t own; /* the row's place in the group */
} twin_group;

typedef struct twins {
    bl_layout layout;
    int64_t *id;       /* per place */
    twin_group *group; /* per row of the table; of size 0 outside those */
} twins;

/* Keeps the run with the highest key, whose id is its length. */
static void keep_last_run(const void *from, void *into, const int *count, void *unused)
{
    (void)count, (void)unused;
    const bl_keyed *other = from;
    bl_keyed *last = into;
    if (other->key == last->key)
        last->id += other->id;
    else if (other->key > last->key)
        *last = *other;
}

/* A group that spans ranks is counted on the first of them, which tells the others its size. */
static bool join_across_ranks(bl_context *ctx, bl_layout layout, const bl_keyed *sorted,
                              twin_group *group)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t count = layout.count;
    const int64_t leading = count ? group[0].size : 0, trailing = count ? group[count - 1].size : 0;
    bl_keyed earlier = {count ? sorted[count - 1].key : 0, trailing};
    if (!bl_combine(ctx, &earlier, 1, sizeof earlier, keep_last_run, true))
        return false;
    const int64_t before = count && earlier.key == sorted[0].key ? earlier.id : 0;
    const int counter = before ? bl_layout_owner(ctx, layout.total, layout.first - before) : -1;
    bl_route route;
    if (!bl_route_plan(ctx, scratch, &counter, 1, &route))
        return false;
    int64_t *sizes = BL_NEW(scratch, int64_t, route.received), last_size = trailing;
    if (!sizes || !bl_route_send(ctx, &route, &leading, sizeof leading, sizes))
        return false;
    for (int64_t i = 0; i < route.received; i++)
        last_size += sizes[i];
    for (int64_t i = 0; i < route.received; i++)
        sizes[i] = last_size;
    int64_t first_size = 0;
    if (!bl_route_reply(ctx, &route, sizes, sizeof *sizes, &first_size))
        return false;
    for (int64_t i = count - trailing; i < count; i++)
        group[i].size = last_size;
    for (int64_t i = 0; before && i < leading; i++)
        group[i] = (twin_group){group[i].first - before, first_size, i + before};
    return true;
}

static uint64_t hash_of(const bl_table *table, int64_t row)
{
    const size_t bytes = bl_row_bytes(table);
    return XXH3_64bits((const char *)table->values + row * bytes, bytes);
}

/* The rows of the base that may be identical to a wanted one, by a bit for each one's hash. Ties
 * tend to be few, and so that spares sorting nearly all rows. */
static bl_keyed *hash_candidates(bl_pool *pool, bl_points base, const bl_route *asked,
                                 const int64_t *wanted, int64_t all_wanted, int64_t *count)
{
    const bl_table *table = base.table;
    uint64_t bits = 8;
    while (bits < MOST_BITS && (int64_t)bits < BITS_PER_WANTED * all_wanted)
        bits *= 2;
    uint8_t *seen = BL_NEW(pool, uint8_t, (int64_t)bits / 8);
    for (int64_t i = 0; seen && i < asked->received; i++) {
        const uint64_t bit = hash_of(table, wanted[i]) & (bits - 1);
        seen[bit / 8] |= 1 << bit % 8;
    }
    int64_t capacity = 0;
    bl_keyed *hashed = bl_grow(pool, NULL, &capacity, 0, sizeof *hashed);
    if (!seen || !hashed || !bl_allreduce(pool->ctx, seen, (int64_t)bits / 8, BL_OR_BYTES))
        return NULL;
    for (int64_t i = 0; i < bl_point_count(base); i++) {
        const int64_t row = bl_point_row(base, i);
        const bl_keyed entry = {hash_of(table, row), table->rows.first + row};
        const uint64_t bit = entry.key & (bits - 1);
        if (seen[bit / 8] >> bit % 8 & 1 && !BL_APPEND(pool, hashed, *count, capacity, entry))
            return NULL;
    }
    return hashed;
}

/* Sorts the hashed rows into groups. */
static bool find_twins(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_keyed *hashed,
                       int64_t candidates, twins *all)
{
    BL_SCRATCH(scratch, ctx);
    const bl_keyed *sorted = bl_sort(ctx, scratch, hashed, candidates, &all->layout);
    if (!sorted)
        return false;
    const int64_t count = all->layout.count;
    twin_group *group = BL_NEW(scratch, twin_group, count);
    all->id = BL_NEW(pool, int64_t, count);
    all->group = BL_NEW(pool, twin_group, table->rows.count);
    if (!group || !all->id || !all->group)
        return false;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].key == sorted[first].key)
            end++;
        for (int64_t i = first; i < end; i++) {
            group[i] = (twin_group){all->layout.first + first, end - first, i - first};
            all->id[i] = sorted[i].id;
        }
    }
    return join_across_ranks(ctx, all->layout, sorted, group) &&
           bl_scatter(ctx, group, sizeof *group, all->id, count, table->rows, all->group);
}

/* Turns one list into places, drawn without replacement from each entry's group. `itself` is the
 * query's own group, if it is among the base. */
static void draw_list(bl_stream stream, twin_group itself, twin_group *entry, int k, int64_t *place)
{
    for (int j = 0; j < k; j++) {
        int earlier = j - 1;
        while (earlier >= 0 && entry[earlier].first != entry[j].first)
            earlier--;
        const int64_t draw = entry[j].own = earlier < 0 ? 0 : entry[earlier].own + 1;
        const bool among = itself.size > 0 && itself.first == entry[j].first;
        const int64_t pick = bl_random_permute(stream, draw, entry[j].size - among);
        place[j] = entry[j].first + pick + (among && pick >= itself.own);
    }
}

static bool redraw(const bl_step *step, const bl_search *search, const uint8_t *tied,
                   int64_t all_tied, int64_t all_base, const bl_neighbors *found)
{
    bl_context *ctx = step->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = search->base.table;
    const int64_t k = found->k, entries = found->count * k;
    int64_t *wanted = BL_NEW(scratch, int64_t, entries);
    twin_group *group = BL_NEW(scratch, twin_group, entries);
    if (!wanted || !group)
        return false;
    for (int64_t at = 0; at < entries; at++)
        wanted[at] = tied[at / k] ? found->id[at] : -1;
    bl_route route;
    const int64_t *rows = bl_route_to_owners(ctx, scratch, table->rows, wanted, entries, &route);
    int64_t candidates = 0;
    bl_keyed *hashed =
        rows ? hash_candidates(scratch, search->base, &route, rows, all_tied * k, &candidates)
             : NULL;
    twins all;
    if (!hashed || !find_twins(ctx, scratch, table, hashed, candidates, &all) ||
        !bl_fetch(ctx, table->rows, all.group, sizeof *group, wanted, entries, group))
        return false;
    /* A later search among fewer rows must not repeat these places, which follow the ids. */
    const bl_stream stream = bl_substream(bl_step_stream(step, "ties.draw", 0), all_base);
    for (int64_t q = 0; q < found->count; q++) {
        const int64_t row = bl_point_row(search->queries, q);
        if (tied[q])
            draw_list(bl_substream(stream, table->rows.first + row), all.group[row], group + q * k,
                      found->k, wanted + q * k);
    }
    return bl_fetch(ctx, all.layout, all.id, sizeof *all.id, wanted, entries, found->id);
}

/* Identical rows are equally far, so with one neighbour more each list shows whether it has any. */
bool bl_find_drawn_neighbors(const bl_step *step, bl_pool *pool, bl_search search,
                             bl_neighbors *found)
{
    bl_context *ctx = step->ctx;
    BL_SCRATCH(scratch, ctx);
    const int k = search.k;
    int64_t ties = 0;
    search.one_more = true;
    uint8_t *tied = BL_NEW(scratch, uint8_t, bl_point_count(search.queries));
    if (!tied || !bl_find_neighbors(ctx, pool, &search, found))
        return false;
    for (int64_t q = 0; q < found->count; q++) {
        const int64_t from = q * found->k;
        tied[q] = found->k == k;
        for (int j = 1; j < found->k; j++)
            tied[q] |= found->squared_distance[from + j] == found->squared_distance[from + j - 1];
        for (int j = 0; j < k; j++) {
            found->id[q * k + j] = found->id[from + j];
            found->squared_distance[q * k + j] = found->squared_distance[from + j];
        }
        ties += tied[q];
    }
    found->k = k;
    int64_t totals[] = {ties, bl_point_count(search.base)};
    return bl_total(ctx, totals, BL_COUNT(totals)) &&
           (totals[0] == 0 || redraw(step, &search, tied, totals[0], totals[1], found));
}
