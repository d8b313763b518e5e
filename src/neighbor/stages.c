/* The saved state is a list and a status for each query, which says nothing of ranks or indexes.
 * Each stage is a new search, of the open queries among the rows not retired. Its lists are merged
 * into the saved ones, where every retired row has been a candidate already. */
#include "neighbor/stages.h"

#include <string.h>

#include "comm/collective.h"

typedef struct saved_lists {
    bl_rows queries;
    bl_lists lists;
    int64_t total[BL_LIST_STATUSES]; /* over all ranks */
} saved_lists;

static void describe(bl_state *state, void *user)
{
    const saved_lists *saved = user;
    bl_state_rows(state, saved->lists.status, saved->queries.count, 1);
    bl_state_rows(state, saved->lists.entries, saved->queries.count,
                  (size_t)saved->lists.k * sizeof(bl_candidate));
}

/* By its inputs, since how a job cuts its work into searches may depend on the ranks. */
static bool key_of(const bl_engine *engine, const bl_search_plan *plan, uint64_t *key)
{
    const bl_search *search = plan->search;
    const int64_t kind[] = {search->k, engine->k, search->farthest, plan->own_rows};
    *key = bl_hash_more(0, kind, sizeof kind);
    if (search->group) {
        const bl_table groups = {search->base.table->rows,
                                 .fold_key = (const uint64_t *)search->group};
        *key = bl_hash_more(*key, &search->radius, sizeof search->radius);
        if (!bl_hash_table(engine->ctx, &groups, NULL, 0, key))
            return false;
    }
    return bl_hash_search(engine->ctx, search, &engine->space, !plan->own_rows, key);
}

static bool count_statuses(bl_context *ctx, saved_lists *saved)
{
    memset(saved->total, 0, sizeof saved->total);
    for (int64_t i = 0; i < saved->queries.count; i++)
        saved->total[saved->lists.status[i]]++;
    return bl_total(ctx, saved->total, BL_LIST_STATUSES);
}

/* The rows whose status is at most `highest`, or all if they have none, with new places. */
static bl_rows rows_up_to(bl_pool *pool, bl_rows rows, const uint8_t *status,
                          bl_list_status highest)
{
    bl_rows kept = {BL_NEW(pool, bl_row, rows.count), 0, rows.single};
    for (int64_t i = 0; kept.row && i < rows.count; i++) {
        if (status && status[i] > highest)
            continue;
        kept.row[kept.count] = (bl_row){rows.row[i].values, rows.row[i].id, kept.count};
        kept.count++;
    }
    return kept;
}

/* A row may be in both lists. The result is in descending order, which is a heap. */
static void merge_list(bl_candidate *list, bl_candidate *more, int k, bl_candidate *spare)
{
    bl_list_sort(list, k);
    bl_list_sort(more, k);
    for (int a = 0, b = 0, out = k - 1; out >= 0; out--) {
        bool before = bl_candidate_less(list[a], more[b]);
        bool after = bl_candidate_less(more[b], list[a]);
        spare[out] = after ? more[b] : list[a];
        a += !after;
        b += !before;
    }
    memcpy(list, spare, (size_t)k * sizeof *list);
}

static bool merge_lists(bl_context *ctx, const saved_lists *saved, bl_lists found)
{
    BL_SCRATCH(scratch, ctx);
    bl_candidate *spare = BL_NEW(scratch, bl_candidate, found.k);
    for (int64_t i = 0, next = 0; spare && i < saved->queries.count; i++) {
        if (saved->lists.status[i] != BL_OPEN)
            continue;
        merge_list(bl_list_at(saved->lists, i), bl_list_at(found, next), found.k, spare);
        saved->lists.status[i] = found.status[next++];
    }
    return spare != NULL;
}

static double share_done(const saved_lists *saved)
{
    const int64_t *total = saved->total;
    double all = (double)(total[BL_OPEN] + total[BL_ANSWERED] + total[BL_RETIRED]);
    return 1 - (double)total[BL_OPEN] / all * (1 - (double)total[BL_RETIRED] / all);
}

static bool run_stage(bl_engine *engine, const bl_search_plan *plan, saved_lists *saved)
{
    bl_context *ctx = engine->ctx;
    BL_SCRATCH(scratch, ctx);
    const uint8_t *status = saved->lists.status;
    bl_search_plan stage = *plan;
    stage.own_rows &= saved->total[BL_ANSWERED] == 0;
    stage.base = rows_up_to(scratch, plan->base, plan->own_rows ? status : NULL, BL_ANSWERED);
    if (!stage.own_rows)
        stage.queries = rows_up_to(scratch, saved->queries, status, BL_OPEN);
    engine->share_before = share_done(saved);
    engine->work_done = 0;
    /* Until the first slice there is nothing new to save, and slices keep what they have. */
    ctx->stop_patience = 0;
    bl_lists found;
    return bl_ok(ctx) && bl_search_once(engine, scratch, &stage, &found) &&
           merge_lists(ctx, saved, found) && count_statuses(ctx, saved);
}

static bool search_in_stages(bl_engine *engine, bl_pool *pool, const bl_search_plan *plan,
                             bl_lists *lists)
{
    bl_context *ctx = engine->ctx;
    BL_LOOP(loop);
    engine->loop = &loop;
    saved_lists saved = {.queries = plan->own_rows ? plan->base : plan->queries};
    *lists = saved.lists = bl_engine_lists(engine, pool, saved.queries.count);
    uint64_t key;
    bool ok = lists->entries && key_of(engine, plan, &key) &&
              bl_loop_open_keyed(ctx, &loop, key, describe, &saved) && count_statuses(ctx, &saved);
    while (ok && saved.total[BL_OPEN] > 0)
        ok = run_stage(engine, plan, &saved) &&
             (saved.total[BL_OPEN] > 0 ? bl_loop_pause(&loop) : bl_loop_finish(&loop));
    engine->loop = NULL;
    return ok;
}

bool bl_run_search(bl_engine *engine, bl_pool *pool, const bl_search_plan *plan, bl_lists *lists)
{
    return bl_goes_in_stages(engine->ctx, plan->search)
               ? search_in_stages(engine, pool, plan, lists)
               : bl_search_once(engine, pool, plan, lists);
}
