#include "neighbor/strategy.h"

#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/duplicates.h"
#include "neighbor/slices.h"
#include "neighbor/visits.h"

enum { TRIAL_QUERIES = 64 };

/* Taking each pair once costs about as much as a pruned search that filters this share of them. */
static const double PAIRED_SHARE = 0.45;

static bool rows_with_ids(bl_pool *pool, const char *values, size_t bytes, const int64_t *ids,
                          bl_rows *rows)
{
    rows->row = BL_NEW(pool, bl_row, rows->count);
    for (int64_t i = 0; rows->row && i < rows->count; i++)
        rows->row[i] = (bl_row){values + i * bytes, ids[i], i};
    return rows->row != NULL;
}

/* Replaces base with the rows of this rank's regions. A reply on the route goes to their places. */
static bool move_home(bl_context *ctx, bl_pool *pool, const bl_table *table, const int *home,
                      bl_rows *base, bl_route *route)
{
    BL_SCRATCH(scratch, ctx);
    if (!bl_route_plan(ctx, pool, home, base->count, route))
        return false;
    size_t bytes = bl_row_bytes(table);
    int64_t *ids = BL_NEW(scratch, int64_t, base->count);
    int64_t *arrived_ids = BL_NEW(scratch, int64_t, route->received);
    char *values = bl_alloc(pool, route->received, bytes);
    bl_route from_table = *route;
    from_table.order = BL_NEW(scratch, int64_t, base->count);
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < base->count; i++) {
        ids[i] = base->row[i].id;
        const char *row = base->row[route->order[i]].values;
        from_table.order[i] = (row - (const char *)table->values) / (int64_t)bytes;
    }
    if (!bl_route_send(ctx, route, ids, sizeof *ids, arrived_ids) ||
        !bl_route_send(ctx, &from_table, table->values, bytes, values))
        return false;
    for (int64_t i = 0; i < base->count; i++)
        route->order[i] = base->row[route->order[i]].place;
    base->count = route->received;
    return rows_with_ids(pool, values, bytes, arrived_ids, base);
}

static bool copy_to_all(const bl_engine *engine, bl_pool *pool, bl_rows *base)
{
    BL_SCRATCH(scratch, engine->ctx);
    size_t bytes = bl_space_row_bytes(&engine->space, base->single);
    int64_t count = base->count, *ids = BL_NEW(scratch, int64_t, count);
    char *values = bl_alloc(scratch, count, bytes);
    if (!ids || !values)
        return false;
    for (int64_t i = 0; i < count; i++) {
        ids[i] = base->row[i].id;
        memcpy(values + i * bytes, base->row[i].values, bytes);
    }
    ids = bl_allgather(engine->ctx, scratch, ids, count, sizeof *ids, &base->count);
    values = bl_allgather(engine->ctx, pool, values, count, bytes, &base->count);
    return ids && values && rows_with_ids(pool, values, bytes, ids, base);
}

/* Searches for a few rows with pruning, and reckons the rows that such a search filters for each:
 * here, and as many on every other rank that it reaches. */
static bool try_pruning(bl_engine *engine, const bl_index *index, const bl_regions *regions,
                        double *rows_filtered)
{
    BL_SCRATCH(scratch, engine->ctx);
    int64_t count = BL_MIN(TRIAL_QUERIES, index->rows.count / TRIAL_QUERIES + 1);
    bl_row few[TRIAL_QUERIES];
    bl_rows trial = {few, count, index->rows.single};
    for (int64_t i = 0; i < count; i++)
        few[i] =
            (bl_row){.values = index->rows.row[i * index->rows.count / count].values, .place = i};
    bl_engine quiet = *engine;
    quiet.silent = true;
    int64_t pairs_before = engine->ctx->pairs_compared;
    bl_lists lists = bl_engine_lists(engine, scratch, count);
    bl_remote_queries remote = {.pool = scratch};
    if (!lists.entries || !bl_index_search(&quiet, index, trial, lists, true) ||
        (regions && !bl_regions_reached(&quiet, regions, trial, NULL, 0, count, lists, &remote)))
        return false;
    *rows_filtered = (double)(engine->ctx->pairs_compared - pairs_before) / (double)count *
                     (double)(count + remote.count) / (double)count;
    return true;
}

static bool choose_pairing(bl_engine *engine, const bl_index *index, const bl_regions *regions,
                           bool *paired, int64_t *all_rows)
{
    double filtered = 0;
    if (index->rows.count > 0 && !try_pruning(engine, index, regions, &filtered))
        return false;
    int64_t totals[] = {(int64_t)filtered, index->rows.count, index->rows.count > 0};
    if (!bl_total(engine->ctx, totals, BL_COUNT(totals)))
        return false;
    *paired = (double)totals[0] / (double)totals[2] > PAIRED_SHARE * (double)totals[1];
    *all_rows = totals[1];
    return true;
}

/* What the slices of one search share. */
typedef struct sweep {
    bl_engine *engine;
    bl_visit_plan visiting; /* of all the queries */
    bool travels;           /* whether they visit other ranks */
} sweep;

static bool visit_ranks(const sweep *all, bl_rows queries)
{
    bl_visit_plan visiting = all->visiting;
    visiting.queries = queries;
    return !all->travels || bl_run_visits(all->engine, &visiting);
}

static bool search_slice(void *job, bl_pool *pool, bl_slice slice, bl_rows *queries)
{
    (void)pool;
    const sweep *all = job;
    *queries = bl_slice_of(all->visiting.queries, slice);
    return bl_index_search(all->engine, all->visiting.index, *queries, all->visiting.lists, true) &&
           visit_ranks(all, *queries);
}

static bool pair_slice(void *job, bl_pool *pool, bl_slice slice, bl_rows *queries)
{
    (void)pool;
    const sweep *all = job;
    *queries = bl_index_blocks_from(all->visiting.index, bl_slice_of(all->visiting.queries, slice));
    return bl_index_pair_itself(all->engine, all->visiting.index, *queries, all->visiting.lists) &&
           visit_ranks(all, *queries);
}

/* The rows are where they belong, and `places` counts those set aside too. */
static bool search_settled_rows(bl_engine *engine, bl_pool *pool, bl_rows rows, int64_t places,
                                const bl_regions *regions, bl_lists *lists)
{
    BL_SCRATCH(scratch, engine->ctx);
    bl_index index;
    bool paired = false;
    int64_t all_rows = 0;
    if (!bl_index_build(engine, scratch, rows, &index) ||
        !choose_pairing(engine, &index, regions, &paired, &all_rows))
        return false;
    *lists = bl_engine_lists(engine, pool, places);
    if (!lists->entries)
        return false;
    sweep all = {engine,
                 {paired ? BL_VISIT_PAIRED : BL_VISIT_REACHED, &index, regions, rows, *lists},
                 regions != NULL};
    engine->work_total = paired ? rows.count * all_rows / 2 : rows.count * (regions ? 2 : 1);
    if (!paired)
        return bl_search_slices(engine, rows.count, search_slice, &all, *lists, BL_ANSWERED);
    return bl_index_seed_itself(engine, &index, *lists) &&
           bl_search_slices(engine, rows.count, pair_slice, &all, *lists, BL_RETIRED);
}

static bool search_in_regions(bl_engine *engine, bl_pool *pool, const bl_table *table, bl_rows base,
                              int64_t places, bl_lists *lists)
{
    bl_context *ctx = engine->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_regions regions;
    bl_route route;
    bl_duplicates duplicates;
    bl_lists found;
    if (!bl_regions_draw(engine, scratch, base, bl_rows_part(base, 0, 0), &regions) ||
        !move_home(ctx, scratch, table, regions.base_home, &base, &route) ||
        !bl_remove_duplicates(engine, scratch, engine->k, &base, &duplicates) ||
        !search_settled_rows(engine, scratch, base, route.received, &regions, &found))
        return false;
    bl_answer_duplicates(duplicates, found);
    *lists = bl_engine_room(engine, pool, places);
    return bl_route_reply(ctx, &route, found.entries, engine->k * sizeof(bl_candidate),
                          lists->entries) &&
           (!engine->loop || bl_route_reply(ctx, &route, found.status, 1, lists->status));
}

bool bl_search_own_rows(bl_engine *engine, bl_pool *pool, const bl_table *table, bl_rows base,
                        bl_lists *lists)
{
    BL_SCRATCH(scratch, engine->ctx);
    int64_t places = base.count;
    bl_duplicates duplicates;
    if (!bl_remove_duplicates(engine, scratch, engine->k, &base, &duplicates) ||
        !(engine->ctx->ranks == 1 ? search_settled_rows(engine, pool, base, places, NULL, lists)
                                  : search_in_regions(engine, pool, table, base, places, lists)))
        return false;
    bl_answer_duplicates(duplicates, *lists);
    return true;
}

/* The queries stay where they are, and so do the rows unless all ranks copy them. */
static bool search_in_place(bl_engine *engine, bl_rows base, bool copy, bl_rows queries,
                            bl_lists lists)
{
    BL_SCRATCH(scratch, engine->ctx);
    bl_duplicates unused;
    bl_index index;
    if (copy && (!copy_to_all(engine, scratch, &base) ||
                 !bl_remove_duplicates(engine, scratch, engine->k, &base, &unused)))
        return false;
    int ranks_searched = copy ? 1 : engine->ctx->ranks;
    engine->work_total = queries.count * ranks_searched;
    sweep all = {engine, {BL_VISIT_ALL, &index, NULL, queries, lists}, ranks_searched > 1};
    return bl_index_build(engine, scratch, base, &index) &&
           bl_search_slices(engine, queries.count, search_slice, &all, lists, BL_ANSWERED);
}

/* The queries are in the order of their homes, so a run of them would keep only one host busy. */
static bool take_interleaved(bl_pool *pool, bl_slice slice, bl_visit_plan *visiting)
{
    const bl_rows all = visiting->queries;
    int64_t room = bl_divide_up(all.count, BL_SLICE_PARTS) * (slice.to - slice.from), count = 0;
    bl_row *rows = BL_NEW(pool, bl_row, room);
    int *home = BL_NEW(pool, int, room);
    if (!rows || !home)
        return false;
    for (int64_t start = 0; start < all.count; start += BL_SLICE_PARTS) {
        for (int64_t i = start + slice.from; i < BL_MIN(start + slice.to, all.count); i++) {
            rows[count] = all.row[i];
            home[count++] = visiting->home[i];
        }
    }
    visiting->queries = (bl_rows){rows, count, all.single};
    visiting->home = home;
    return true;
}

static bool send_slice(void *job, bl_pool *pool, bl_slice slice, bl_rows *queries)
{
    const sweep *all = job;
    bl_visit_plan home = all->visiting;
    if (!bl_slice_is_whole(slice) && !take_interleaved(pool, slice, &home))
        return false;
    bl_visit_plan others = home;
    others.kind = BL_VISIT_REACHED;
    *queries = home.queries;
    return bl_run_visits(all->engine, &home) && bl_run_visits(all->engine, &others);
}

static bool visit_regions(bl_engine *engine, const bl_table *table, bl_rows base, bl_rows queries,
                          bl_lists lists)
{
    BL_SCRATCH(scratch, engine->ctx);
    bl_regions regions;
    bl_route route;
    bl_duplicates unused;
    bl_index index;
    if (!bl_regions_draw(engine, scratch, base, queries, &regions) ||
        !move_home(engine->ctx, scratch, table, regions.base_home, &base, &route) ||
        !bl_remove_duplicates(engine, scratch, engine->k, &base, &unused) ||
        !bl_index_build(engine, scratch, base, &index))
        return false;
    engine->work_total = 2 * queries.count;
    sweep all = {
        engine, {BL_VISIT_HOME, &index, &regions, queries, lists, regions.query_home}, true};
    return bl_search_slices(engine, queries.count, send_slice, &all, lists, BL_ANSWERED);
}

bool bl_search_other_rows(bl_engine *engine, bl_pool *pool, const bl_table *table, bl_rows base,
                          bool small_base, bl_rows queries, bl_lists *lists)
{
    BL_SCRATCH(scratch, engine->ctx);
    bl_duplicates unused, duplicates = {0};
    *lists = bl_engine_lists(engine, pool, queries.count);
    /* Copies of a query would all call on one rank. With a small base they call on none. */
    if (!lists->entries || !bl_remove_duplicates(engine, scratch, engine->k, &base, &unused) ||
        (!small_base && !bl_remove_duplicates(engine, scratch, 1, &queries, &duplicates)))
        return false;
    bool alone = engine->ctx->ranks == 1;
    if (alone || small_base || engine->farthest
            ? !search_in_place(engine, base, small_base && !alone, queries, *lists)
            : !visit_regions(engine, table, base, queries, *lists))
        return false;
    bl_answer_duplicates(duplicates, *lists);
    return true;
}
