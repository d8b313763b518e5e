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
                       .tie_key = bl_step_stream(step, "ties.order", 0).key | 1};
}

/* A row's group of identical rows, as places among the base sorted by hash. */
typedef struct twin_group {
    int64_t first, size;
    int64_t own; /* the row's place in the group */
} twin_group;

typedef struct twins {
    bl_layout layout;
    int64_t *id;       /* per place */
    twin_group *group; /* per row of the table; of size 0 outside the base */
} twins;

/* The first and last runs of equal keys on a rank, each with its length as the id. */
typedef struct rank_ends {
    bl_keyed first, last;
} rank_ends;

static bool join_across_ranks(bl_context *ctx, const bl_keyed *sorted, int64_t count,
                              twin_group *group)
{
    BL_SCRATCH(scratch, ctx);
    rank_ends own = {{0}};
    if (count > 0)
        own = (rank_ends){{sorted[0].key, group[0].size},
                          {sorted[count - 1].key, group[count - 1].size}};
    const rank_ends *ends = bl_allgather(ctx, scratch, &own, 1, sizeof own, NULL);
    if (!ends)
        return false;
    int64_t before = 0, after = 0;
    for (int rank = 0; rank < ctx->ranks; rank++) {
        before += rank < ctx->rank && ends[rank].last.key == own.first.key ? ends[rank].last.id : 0;
        after += rank > ctx->rank && ends[rank].first.key == own.last.key ? ends[rank].first.id : 0;
    }
    for (int64_t i = 0; i < own.first.id; i++)
        group[i] = (twin_group){group[i].first - before, group[i].size + before, i + before};
    for (int64_t i = count - own.last.id; i < count; i++)
        group[i].size += after;
    return true;
}

static bool find_twins(bl_context *ctx, bl_pool *pool, bl_points base, twins *all)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = base.table;
    const size_t bytes = bl_row_bytes(table);
    bl_keyed *hashed = BL_NEW(scratch, bl_keyed, bl_point_count(base));
    for (int64_t i = 0; hashed && i < bl_point_count(base); i++) {
        const int64_t row = bl_point_row(base, i);
        hashed[i] = (bl_keyed){XXH3_64bits((const char *)table->values + row * bytes, bytes),
                               table->rows.first + row};
    }
    const bl_keyed *sorted =
        hashed ? bl_sort(ctx, scratch, hashed, bl_point_count(base), &all->layout) : NULL;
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
    return join_across_ranks(ctx, sorted, count, group) &&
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
                   const bl_neighbors *found)
{
    bl_context *ctx = step->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = search->base.table;
    const int64_t k = found->k, entries = found->count * k;
    twins all;
    if (!find_twins(ctx, scratch, search->base, &all))
        return false;
    int64_t *wanted = BL_NEW(scratch, int64_t, entries);
    twin_group *group = BL_NEW(scratch, twin_group, entries);
    if (!wanted || !group)
        return false;
    for (int64_t at = 0; at < entries; at++)
        wanted[at] = tied[at / k] ? found->id[at] : -1;
    if (!bl_fetch(ctx, table->rows, all.group, sizeof *group, wanted, entries, group))
        return false;
    /* A later search among fewer rows must not repeat these places, which follow the ids. */
    const bl_stream stream = bl_substream(bl_step_stream(step, "ties.draw", 0), all.layout.total);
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
    int64_t base = bl_total_of(ctx, bl_point_count(search.base)), ties = 0;
    search.k += k + 1 < base && k < BL_MAX_NEIGHBORS;
    uint8_t *tied = BL_NEW(scratch, uint8_t, bl_point_count(search.queries));
    if (!tied || !bl_find_neighbors(ctx, pool, &search, found))
        return false;
    for (int64_t q = 0; q < found->count; q++) {
        const int64_t from = q * search.k;
        tied[q] = search.k == k;
        for (int j = 1; j < search.k; j++)
            tied[q] |= found->squared_distance[from + j] == found->squared_distance[from + j - 1];
        for (int j = 0; j < k; j++) {
            found->id[q * k + j] = found->id[from + j];
            found->squared_distance[q * k + j] = found->squared_distance[from + j];
        }
        ties += tied[q];
    }
    found->k = k;
    return bl_total(ctx, &ties, 1) && (ties == 0 || redraw(step, &search, tied, found));
}
