#include "neighbor/approximate/answer.h"

#include <math.h>
#include <string.h>

#include "base/stretches.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/sort.h"

enum { FETCHED_BYTES = 2 << 20, QUERY_BITS = 20, PREFETCHED_BYTES = 2048 };

/* Rounding gives a gap a standard error of 0.58 times its square root. */
static const double DOUBT = 1.6;

/* The gap up to which a node may be among the nearest. Categories that share an indicator are
 * farther apart than their codes, by any amount. */
static int32_t doubtful_gap(const bl_search_task *task, const uint64_t *list)
{
    const double kth = bl_key_gap(list[task->search->k - !task->place]);
    return task->space.category_count > 0 ? INT32_MAX
                                          : (int32_t)fmin(kth + DOUBT * sqrt(kth) + 2, INT32_MAX);
}

/* The queries of one batch, each with the place of its list. */
typedef struct answering {
    const bl_search_task *task;
    const bl_graph *graph;
    bl_rows queries;
    const bl_keyed *node; /* per query: its node's position, and where it is among all queries */
    bl_lists lists;
} answering;

/* A pair's id is that of its candidate's row, and then its query's place in the batch. */
static int64_t row_of(bl_keyed pair)
{
    return pair.id >> QUERY_BITS;
}

static int32_t query_of(bl_keyed pair)
{
    return (int32_t)(pair.id & ((1 << QUERY_BITS) - 1));
}

/* Sorted by candidate: in the order of the nodes, which keeps their queries in the cache, or if the
 * rows are streamed in their own order. */
static bl_keyed *list_pairs(const answering *all, bl_pool *pool, int64_t *count)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_graph *graph = all->graph;
    const int64_t queries = all->queries.count, length = graph->lists.length;
    uint32_t *node = BL_NEW(scratch, uint32_t, queries);
    uint32_t *label = BL_NEW(scratch, uint32_t, queries * length);
    bl_keyed *pairs = BL_NEW(pool, bl_keyed, queries * length);
    for (int64_t q = 0; node && q < queries; q++)
        node[q] = (uint32_t)all->node[q].key;
    bl_lookup found;
    if (!bl_ok(ctx) || !bl_look_up(scratch, graph->nodes.layout, graph->lists.key,
                                   length * sizeof(uint64_t), node, queries, &found))
        return NULL;
    *count = 0;
    for (int64_t q = 0; q < queries; q++) {
        const uint64_t *list = found.record[q];
        const int32_t limit = doubtful_gap(all->task, list);
        for (int i = 0; i < length && list[i] != BL_EMPTY_KEY && bl_key_gap(list[i]) <= limit;
             i++) {
            label[*count] = (uint32_t)list[i];
            pairs[*count].id = q;
            *count += (uint32_t)list[i] != node[q];
        }
    }
    if (!bl_look_up(scratch, graph->nodes.layout, graph->id, sizeof *graph->id, label, *count,
                    &found))
        return NULL;
    const bool streams = bl_streams(ctx);
    for (int64_t i = 0; i < *count; i++) {
        const int64_t id = *(const int64_t *)found.record[i];
        pairs[i] = (bl_keyed){streams ? (uint64_t)id : label[i], id << QUERY_BITS | pairs[i].id};
    }
    return bl_sort_local(ctx, pairs, *count) ? pairs : NULL;
}

static void prefetch_row(const bl_space *space, bl_rows rows, int32_t row)
{
    const size_t bytes = BL_MIN(bl_space_row_bytes(space, rows.single), PREFETCHED_BYTES);
    for (size_t at = 0; at < bytes + 63; at += 64)
        __builtin_prefetch((const char *)rows.row[row].values + BL_MIN(at, bytes - 1), 0, 2);
}

static void measure(const answering *all, bl_rows candidates, const bl_row_pair *pairs,
                    int64_t count)
{
    enum { AHEAD = 4 };
    const bl_search_task *task = all->task;
    for (int64_t i = 0; i < count; i++) {
        const bl_row_pair pair = pairs[i];
        if (i + AHEAD < count) {
            const bl_row_pair later = pairs[i + AHEAD];
            __builtin_prefetch(bl_list_at(all->lists, later.query));
            prefetch_row(&task->space, all->queries, later.query);
            if (later.base != pairs[i + AHEAD - 1].base)
                prefetch_row(&task->space, candidates, later.base);
        }
        bl_row *row = &candidates.row[pair.base];
        if (i == 0 || pair.base != pairs[i - 1].base)
            row->id = bl_id_with_tie(task->search, row->id, row->values);
        bl_candidate entry = {0, row->id};
        task->ctx->kernels->distance->squared(&task->space, all->queries, candidates, &pair, 1,
                                              &entry.key);
        bl_list_offer(bl_list_at(all->lists, pair.query), all->lists.k, entry);
    }
}

/* In rounds, each of which fetches a bounded number of other ranks' rows. */
static bool measure_all(const answering *all, const bl_keyed *pairs, int64_t count)
{
    bl_context *ctx = all->task->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = all->task->search->base.table;
    const size_t bytes = bl_row_bytes(table);
    const int64_t most = BL_MIN(FETCHED_BYTES / (int64_t)bytes, count) + 1;
    int64_t *ids = BL_NEW(scratch, int64_t, most);
    char *fetched = bl_alloc(scratch, most, bytes);
    bl_row_pair *listed = BL_NEW(scratch, bl_row_pair, count);
    bl_rows rows = {BL_NEW(scratch, bl_row, most), 0, all->task->base.single};
    for (int64_t first = 0, end = 0; bl_ok(ctx) && bl_total_of(ctx, end < count) > 0; first = end) {
        int64_t far = 0;
        for (rows.count = 0; end < count && rows.count < most; rows.count++) {
            const int64_t id = row_of(pairs[end]);
            const bool near = bl_layout_holds(table->rows, id);
            rows.row[rows.count] =
                (bl_row){near ? (const char *)table->values + (id - table->rows.first) * bytes
                              : fetched + far * bytes,
                         id};
            ids[far] = id;
            far += !near;
            for (; end < count && row_of(pairs[end]) == id; end++)
                listed[end - first] = (bl_row_pair){query_of(pairs[end]), (int32_t)rows.count};
        }
        if (!bl_fetch(ctx, table->rows, table->values, bytes, ids, far, fetched))
            return false;
        measure(all, rows, listed, end - first);
    }
    return bl_ok(ctx);
}

static bool answer_batch(const bl_search_task *task, const bl_graph *graph, bl_rows queries,
                         const bl_keyed *node, int64_t count, bl_lists lists)
{
    BL_SCRATCH(scratch, task->ctx);
    const answering all = {task,
                           graph,
                           {BL_NEW(scratch, bl_row, count), count, queries.single},
                           node,
                           {BL_NEW(scratch, bl_candidate, count * lists.k), lists.k}};
    if (!bl_ok(task->ctx))
        return false;
    for (int64_t q = 0; q < count; q++) {
        all.queries.row[q] = queries.row[node[q].id];
        bl_list_reset(bl_list_at(all.lists, q), lists.k, INFINITY);
    }
    int64_t pair_count = 0;
    const bl_keyed *pairs = list_pairs(&all, scratch, &pair_count);
    if (!pairs || !measure_all(&all, pairs, pair_count))
        return false;
    for (int64_t q = 0; q < count; q++)
        memcpy(bl_list_at(lists, node[q].id), bl_list_at(all.lists, q),
               lists.k * sizeof(bl_candidate));
    return true;
}

/* In the order of their nodes, the queries of a batch share most of their candidates. */
bool bl_answer_queries(const bl_search_task *task, bl_pool *pool, const bl_graph *graph,
                       bl_rows queries, bl_lists *lists)
{
    bl_context *ctx = task->ctx;
    BL_SCRATCH(scratch, ctx);
    *lists =
        (bl_lists){BL_NEW(pool, bl_candidate, queries.count * task->search->k), task->search->k};
    bl_keyed *node = BL_NEW(scratch, bl_keyed, queries.count);
    for (int64_t q = 0; node && q < queries.count; q++)
        node[q] = (bl_keyed){(uint64_t)graph->position[queries.row[q].place], q};
    if (!bl_ok(ctx) || (!bl_streams(ctx) && !bl_sort_local(ctx, node, queries.count)))
        return false;
    const size_t bytes = 64 * (size_t)graph->lists.length +
                         (bl_streams(ctx) ? bl_space_row_bytes(&task->space, queries.single) : 0);
    for (bl_batch batch = bl_batches(ctx, queries.count, bytes); bl_next_batch(ctx, &batch);)
        if (!answer_batch(task, graph, queries, node + batch.first, batch.count, *lists))
            return false;
    return bl_ok(ctx);
}
