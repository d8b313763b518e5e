#include "neighbor/strategy.h"

#include "base/stretches.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/duplicates.h"
#include "neighbor/slices.h"
#include "neighbor/sweep_plan.h"
#include "neighbor/tours.h"

enum { SAMPLED_QUERIES = 4096, QUERIES_PER_SAMPLED = 8 };

/* With fewer queries on a rank, a trial would cost more than a sweep could save. */
enum { FEWEST_SWEEPING = 1024 };

/* Local. Lets a sweep serve the queries that come here, if that is quicker than the tree. Those
 * that come to a region resemble its rows more than they do this rank's queries. */
static bool consider_sweep(bl_engine *engine, bl_pool *pool, bl_base *base, bl_rows queries)
{
    BL_SCRATCH(scratch, engine->ctx);
    bl_index *index = &base->index;
    bl_tree_trial trial;
    if (!index->tree.root || index->sweep.rows.count > 0 || queries.count < FEWEST_SWEEPING)
        return true;
    if (!bl_try_pruning(engine, scratch, index, base->tier ? index->rows : queries, &trial))
        return false;
    const double pruned = bl_pruning_cycles(engine, index, &trial);
    const double swept = bl_plan_sweep(engine, pool, index, &trial, (double)queries.count, false,
                                       pruned, &index->sweep);
    return swept < pruned ? bl_sweep_pack(engine, pool, index->rows, &index->sweep)
                          : bl_ok(engine->ctx);
}

/* Compares the cycles that all ranks would spend. A pruned query costs as much on each rank that it
 * reaches, and a paired one visits every rank. */
static bool choose_pairing(bl_engine *engine, bl_pool *pool, bl_base *base, bool *paired,
                           int64_t *all_rows)
{
    bl_context *ctx = engine->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_index *index = &base->index;
    const double rows = (double)index->rows.count;
    bl_tree_trial trial;
    double pruned = 0, swept = 0;
    if (rows > 0 && bl_try_pruning(engine, scratch, index, index->rows, &trial))
        pruned = rows * bl_pruning_cycles(engine, index, &trial) *
                 bl_ranks_toured(engine, base, trial.queries, trial.lists);
    int64_t totals[] = {index->rows.count, (int64_t)(pruned / 1e6)};
    if (!bl_total(ctx, totals, BL_COUNT(totals)))
        return false;
    *all_rows = totals[0];
    const double queries = (double)*all_rows, all_pruned = 1e6 * (double)totals[1];
    if (rows > 0)
        swept = queries * bl_plan_sweep(engine, pool, index, &trial, queries, true,
                                        all_pruned * rows / queries / queries, &index->sweep);
    int64_t votes[] = {!isfinite(swept), isfinite(swept) ? (int64_t)(swept / 1e6) : 0};
    if (!bl_total(ctx, votes, BL_COUNT(votes)))
        return false;
    *paired = votes[0] == 0 && votes[1] < totals[1];
    return true;
}

/* What the slices of one search share. */
typedef struct sliced {
    bl_engine *engine;
    const bl_base *base;
    bl_rows queries;
    bool at_home;
    bl_lists lists;
} sliced;

static bool search_slice(void *job, bl_slice slice, bl_rows *queries)
{
    const sliced *all = job;
    *queries = bl_slice_of(all->queries, slice);
    return bl_tour_base(all->engine, all->base, *queries, all->at_home, all->lists);
}

static bool pair_slice(void *job, bl_slice slice, bl_rows *queries)
{
    const sliced *all = job;
    const bl_index *index = &all->base->index;
    *queries = bl_index_batches_from(all->engine, index, bl_slice_of(all->queries, slice));
    return bl_index_pair_itself(all->engine, index, *queries, all->lists) &&
           bl_tour_in_pairs(all->engine, index, *queries, all->lists);
}

static bl_rows rows_with_lists(bl_pool *pool, bl_rows rows, int64_t places)
{
    bl_rows listed = {BL_NEW(pool, bl_row, places + 1), 0, rows.single};
    for (int64_t i = 0; listed.row && i < rows.count; i++) {
        listed.row[listed.count] = rows.row[i];
        listed.count += rows.row[i].place != BL_NO_LIST;
    }
    return listed;
}

/* Streamed lists lie in the order of their queries during a search. Gives the true places. */
static int64_t *line_up_lists(bl_pool *pool, bl_rows queries)
{
    int64_t *place = bl_streams(pool->ctx) ? BL_NEW(pool, int64_t, queries.count) : NULL;
    for (int64_t i = 0; place && i < queries.count; i++) {
        place[i] = queries.row[i].place;
        queries.row[i].place = i;
    }
    return place;
}

static bool put_lists_back(bl_context *ctx, const int64_t *place, int64_t count, bl_lists lists)
{
    return !place ||
           (bl_move_records(ctx, lists.entries, lists.k * sizeof(bl_candidate), place, count) &&
            (!lists.status || bl_move_records(ctx, lists.status, 1, place, count)));
}

/* The rows are where they belong, and `places` counts the lists of those set aside too. */
static bool search_settled_rows(bl_engine *engine, bl_pool *pool, const bl_search_plan *plan,
                                bl_base *base, bl_rows rows, int64_t places, bl_lists *lists)
{
    BL_SCRATCH(scratch, engine->ctx);
    bool paired = false;
    int64_t all_rows = 0;
    if (!bl_index_build(engine, plan->kept->pool, rows, &base->index) ||
        (plan->own_rows && !choose_pairing(engine, plan->kept->pool, base, &paired, &all_rows)))
        return false;
    plan->kept->base = paired ? NULL : base;
    const bl_rows queries = plan->own_rows ? rows : rows_with_lists(scratch, rows, places);
    const int64_t *place = line_up_lists(scratch, queries);
    *lists = bl_engine_lists(engine, pool, places);
    if (!bl_ok(engine->ctx) ||
        (!plan->own_rows && !consider_sweep(engine, plan->kept->pool, base, queries)))
        return false;
    sliced all = {engine, base, queries, true, *lists};
    engine->work_total = paired ? rows.count * all_rows / 2 : queries.count * (base->tier ? 2 : 1);
    return (!paired || bl_index_start_pairs(engine, plan->kept->pool, &base->index, *lists)) &&
           bl_search_slices(engine, queries.count, paired ? pair_slice : search_slice, &all, *lists,
                            paired ? BL_RETIRED : BL_ANSWERED) &&
           put_lists_back(engine->ctx, place, queries.count, *lists);
}

/* While a row travels, its place is an address: that place, and then its rank in the low bits. */
static int rank_bits(const bl_context *ctx)
{
    return 32 - __builtin_clz((unsigned)ctx->ranks);
}

static void address_rows(const bl_context *ctx, bl_rows rows)
{
    for (bl_row *row = rows.row; row < rows.row + rows.count; row++)
        row->place =
            row->place == BL_NO_LIST ? BL_NO_LIST : row->place << rank_bits(ctx) | ctx->rank;
}

/* Numbers the rows' lists anew, and gives the address of each. */
static int64_t *take_addresses(bl_pool *pool, bl_rows rows, int64_t *count)
{
    *count = 0;
    for (int64_t i = 0; i < rows.count; i++)
        *count += rows.row[i].place != BL_NO_LIST;
    int64_t *address = BL_NEW(pool, int64_t, *count + 1);
    for (int64_t i = 0, next = 0; address && i < rows.count; i++) {
        const bool listed = rows.row[i].place != BL_NO_LIST;
        address[next] = rows.row[i].place;
        rows.row[i].place = listed ? next : BL_NO_LIST;
        next += listed;
    }
    return address;
}

/* Overwrites the addresses. */
static bool return_lists(bl_context *ctx, bl_lists found, int64_t *address, int64_t count,
                         bl_lists lists)
{
    BL_SCRATCH(scratch, ctx);
    int *home = BL_NEW(scratch, int, count);
    for (int64_t i = 0; home && i < count; i++) {
        home[i] = (int)(address[i] & ((INT64_C(1) << rank_bits(ctx)) - 1));
        address[i] >>= rank_bits(ctx);
    }
    bl_route route;
    if (!home || !bl_route_plan(ctx, scratch, home, count, &route))
        return false;
    int64_t *place = BL_NEW(scratch, int64_t, route.received);
    return place && bl_route_send(ctx, &route, address, sizeof *address, place) &&
           bl_route_store(ctx, &route, found.entries, found.k * sizeof(bl_candidate), place,
                          lists.entries) &&
           (!lists.status || bl_route_store(ctx, &route, found.status, 1, place, lists.status));
}

static bool search_in_regions(bl_engine *engine, bl_pool *pool, const bl_search_plan *plan,
                              bl_base *base, bl_rows rows, int64_t places, bl_lists *lists)
{
    bl_context *ctx = engine->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_stored_rows members = {rows, plan->search->base.table->values};
    const bl_stored_rows no_sample = {bl_rows_part(rows, 0, 0)};
    address_rows(ctx, rows);
    if (!bl_settle_rows(engine, plan->kept->pool, &members, no_sample, &base->tier))
        return false;
    bl_duplicates duplicates;
    bl_lists found;
    int64_t count = 0, *address = take_addresses(scratch, members.rows, &count);
    if (!address || !bl_remove_duplicates(engine, scratch, engine->k, &members.rows, &duplicates) ||
        !search_settled_rows(engine, scratch, plan, base, members.rows, count, &found))
        return false;
    bl_answer_duplicates(duplicates, found);
    *lists = bl_engine_room(engine, pool, places);
    return lists->entries && return_lists(ctx, found, address, count, *lists);
}

/* The queries travel as rows of the base, and so are at home already. */
static bool search_own_rows(bl_engine *engine, bl_pool *pool, const bl_search_plan *plan,
                            bl_lists *lists)
{
    BL_SCRATCH(scratch, engine->ctx);
    bl_rows rows = plan->base;
    const int64_t places = plan->own_rows ? rows.count : bl_point_count(plan->search->queries);
    bl_base *base = BL_NEW(plan->kept->pool, bl_base, 1);
    bl_duplicates duplicates;
    if (!base || !bl_remove_duplicates(engine, scratch, engine->k, &rows, &duplicates) ||
        !(engine->ctx->ranks == 1 ? search_settled_rows : search_in_regions)(
            engine, pool, plan, base, rows, places, lists))
        return false;
    bl_answer_duplicates(duplicates, *lists);
    return true;
}

/* Evenly spaced, and equally so on all ranks. */
static bl_stored_rows sample_queries(bl_pool *pool, const bl_search_plan *plan, bl_rows queries)
{
    const int64_t share = plan->all_queries / pool->ctx->ranks;
    const int64_t spacing = BL_MAX(QUERIES_PER_SAMPLED, share / SAMPLED_QUERIES);
    const int64_t count = bl_divide_up(queries.count, spacing);
    bl_row *sample = BL_NEW(pool, bl_row, count);
    for (int64_t i = 0; sample && i < count; i++)
        sample[i] = queries.row[i * spacing];
    return (bl_stored_rows){{sample, count, queries.single}, plan->search->queries.table->values};
}

/* The rows stay where they are, or are copied to all ranks, or move to their regions. */
static bl_base *prepare_base(bl_engine *engine, bl_pool *pool, const bl_search_plan *plan,
                             bl_rows queries)
{
    BL_SCRATCH(scratch, engine->ctx);
    const bool alone = engine->ctx->ranks == 1;
    bl_base *base = BL_NEW(pool, bl_base, 1);
    bl_stored_rows members = {plan->base, plan->search->base.table->values};
    bl_duplicates unused;
    for (int64_t i = 0; i < members.rows.count; i++)
        members.rows.row[i].place = BL_NO_LIST;
    if (!base || !bl_remove_duplicates(engine, scratch, engine->k, &members.rows, &unused))
        return NULL;
    base->partial = !alone && !plan->small_base && engine->farthest;
    if (!alone && !base->partial) {
        const bl_stored_rows sample = sample_queries(scratch, plan, queries);
        if (!sample.rows.row ||
            !(plan->small_base ? bl_copy_rows_to_all(engine, pool, &members.rows)
                               : bl_settle_rows(engine, pool, &members, sample, &base->tier)) ||
            !bl_remove_duplicates(engine, scratch, engine->k, &members.rows, &unused))
            return NULL;
    }
    return bl_index_build(engine, pool, members.rows, &base->index) ? base : NULL;
}

static bool search_other_rows(bl_engine *engine, bl_pool *pool, const bl_search_plan *plan,
                              bl_lists *lists)
{
    BL_SCRATCH(scratch, engine->ctx);
    bl_rows queries = plan->queries;
    bl_duplicates duplicates = {0};
    /* Copies of a query would all call on one rank. With a small base they call on none. */
    if (!plan->small_base && !bl_remove_duplicates(engine, scratch, 1, &queries, &duplicates))
        return false;
    bl_kept_base *kept = plan->kept;
    if (!kept->base)
        kept->base = prepare_base(engine, kept->pool, plan, queries);
    bl_base *base = kept->base;
    *lists = base ? bl_engine_lists(engine, pool, plan->queries.count) : (bl_lists){0};
    if (!lists->entries || !consider_sweep(engine, kept->pool, base, queries))
        return false;
    engine->work_total = queries.count * (base->partial ? engine->ctx->ranks : base->tier ? 2 : 1);
    sliced all = {engine, base, queries, false, *lists};
    if (!bl_search_slices(engine, queries.count, search_slice, &all, *lists, BL_ANSWERED))
        return false;
    bl_answer_duplicates(duplicates, *lists);
    return true;
}

bool bl_search_once(bl_engine *engine, bl_pool *pool, const bl_search_plan *plan, bl_lists *lists)
{
    BL_SCRATCH(scratch, engine->ctx);
    bl_search_plan whole = *plan;
    whole.kept = plan->kept ? plan->kept : &(bl_kept_base){scratch};
    return plan->own_rows || plan->among_base ? search_own_rows(engine, pool, &whole, lists)
                                              : search_other_rows(engine, pool, &whole, lists);
}
