#include "neighbor/search.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/approximate/rounds.h"
#include "neighbor/regions.h"
#include "neighbor/stages.h"

/* A base is small if indexing all of it takes a rank less time than its queries will. */
enum { SMALL_BASE_BYTES = 8 << 20, ALWAYS_SMALL_ROWS = 1024, QUERIES_PER_SMALL_ROW = 2 };

/* So is one that would leave ranks without a block: its regions would each draw most queries. */
enum { MOST_THINLY_SPREAD_ROWS = 8192 };

/* With this share of the base among the queries, it pays to answer for all of it in pairs. */
static const double OWN_ROWS_SHARE = 0.7;

/* An exact search that takes so long, and so many times what this recall would, says so. */
static const double ADVISED_SECONDS = 5, ADVISED_SAVING = 3, ADVISED_RECALL = 0.95;

typedef struct row_counts {
    int64_t base, queries;
    int64_t own_queries; /* those that are rows of the base */
} row_counts;

/* The place in the base of each query, or -1. */
static int64_t *find_in_base(bl_pool *pool, const bl_search *search, int64_t *found)
{
    int64_t count = bl_point_count(search->queries), members = bl_point_count(search->base);
    int64_t *place = BL_NEW(pool, int64_t, count);
    for (int64_t q = 0, b = 0; place && q < count; q++) {
        int64_t row = bl_point_row(search->queries, q);
        while (b < members && bl_point_row(search->base, b) < row)
            b++;
        place[q] = b < members && bl_point_row(search->base, b) == row ? b : -1;
        *found += place[q] >= 0;
    }
    return place;
}

static bool check_k(bl_context *ctx, const bl_search *search, row_counts all)
{
    int64_t candidates = all.base - (all.own_queries > 0);
    if (search->k < 1 || search->k > BL_MAX_NEIGHBORS)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "k = %d is out of range; use 1 to %d neighbours",
                       search->k, BL_MAX_NEIGHBORS);
    if (all.queries == 0 || search->k <= candidates)
        return true;
    if (candidates < 1)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "there is no row that could be a neighbour; give more rows");
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "only %" PRId64 " rows can be neighbours, too few for k = %d; use {k=%" PRId64
                   "} or less",
                   candidates, search->k, candidates);
}

static bool is_small(const bl_context *ctx, const bl_table *table, row_counts all)
{
    const int64_t thin = BL_MIN((int64_t)BL_BLOCK_ROWS * ctx->ranks, MOST_THINLY_SPREAD_ROWS);
    return all.base * (int64_t)bl_row_bytes(table) <= SMALL_BASE_BYTES &&
           all.base <= BL_MAX(BL_MAX(ALWAYS_SMALL_ROWS, thin),
                              all.queries / ctx->ranks / QUERIES_PER_SMALL_ROW);
}

/* Sorts each list and leaves out the query itself. place is NULL if lists follow the queries. */
static bool write_out(bl_pool *pool, const bl_search *search, bl_lists lists, const int64_t *place,
                      bl_neighbors *found)
{
    int64_t count = bl_point_count(search->queries);
    *found = (bl_neighbors){count, search->k, BL_NEW(pool, int64_t, count * search->k),
                            BL_NEW(pool, double, count * search->k)};
    if (!found->id || !found->squared_distance)
        return false;
    const bl_table *table = search->queries.table;
    const int64_t id_mask = (INT64_C(1) << bl_id_bits(search)) - 1;
    for (int64_t q = 0; q < count; q++) {
        bl_candidate *list = bl_list_at(lists, place ? place[q] : q);
        int64_t itself =
            table == search->base.table ? table->rows.first + bl_point_row(search->queries, q) : -1;
        bl_list_sort(list, lists.k);
        for (int64_t at = q * search->k; at < (q + 1) * search->k; at++, list++) {
            list += (list->id & id_mask) == itself;
            found->id[at] = list->id == BL_NO_ROW ? -1 : list->id & id_mask;
            found->squared_distance[at] = fabs(list->key);
        }
    }
    return true;
}

static bool checked_rows(const bl_engine *engine, bl_pool *pool, bl_points points,
                         const int64_t *group, bl_rows *rows)
{
    if (!bl_rows_of(pool, points, rows) ||
        !bl_check_magnitudes(engine->ctx, &engine->space, points.table, *rows))
        return false;
    for (int64_t i = 0; group && i < rows->count; i++)
        rows->row[i].id = group[bl_point_row(points, i)];
    return true;
}

static void give_lists_to_queries(bl_rows base, const int64_t *place, int64_t queries)
{
    for (int64_t i = 0; i < base.count; i++)
        base.row[i].place = BL_NO_LIST;
    for (int64_t q = 0; q < queries; q++)
        base.row[place[q]].place = q;
}

static bool fill_lists(bl_context *ctx, bl_pool *pool, bl_search_plan plan, const int64_t *place,
                       bl_lists *lists)
{
    BL_SCRATCH(scratch, ctx);
    const bl_search *search = plan.search;
    bl_engine engine;
    if (!bl_engine_open(ctx, scratch, search, &engine))
        return false;
    if (!plan.kept || !plan.kept->base) {
        if (!checked_rows(&engine, plan.kept ? plan.kept->pool : scratch, search->base,
                          search->group, &plan.base))
            return false;
        for (bl_row *row = plan.base.row; row < plan.base.row + plan.base.count; row++)
            row->id = bl_id_with_tie(search, row->id, row->values);
    }
    if (plan.among_base && place)
        give_lists_to_queries(plan.base, place, bl_point_count(search->queries));
    return (plan.own_rows || plan.among_base ||
            checked_rows(&engine, scratch, search->queries, search->group, &plan.queries)) &&
           bl_run_search(&engine, pool, &plan, lists);
}

static bl_search_plan plan_of(const bl_context *ctx, const bl_search *search, row_counts all)
{
    const bool staged = bl_goes_in_stages(ctx, search);
    bl_search_plan plan = {.search = search,
                           .small_base = is_small(ctx, search->base.table, all),
                           .all_queries = all.queries,
                           .kept = staged ? NULL : search->kept};
    if (search->farthest || all.own_queries < all.queries || (plan.kept && plan.kept->base))
        return plan;
    plan.own_rows = (double)all.queries >= OWN_ROWS_SHARE * (double)all.base;
    plan.among_base = !plan.own_rows && !plan.small_base && !staged;
    return plan;
}

static bool search_exactly(bl_pool *pool, const bl_search *search, const int64_t *place,
                           row_counts all, bl_neighbors *found)
{
    BL_SCRATCH(scratch, pool->ctx);
    const bl_search_plan plan = plan_of(pool->ctx, search, all);
    bl_lists lists = {0};
    return (all.queries == 0 || fill_lists(pool->ctx, scratch, plan, place, &lists)) &&
           write_out(pool, search, lists, plan.own_rows ? place : NULL, found);
}

/* Queries that met too few rows, as in a small group far from all others, are searched exactly. */
static bool finish_approximate(bl_pool *pool, const bl_search *search, bl_lists lists,
                               bl_neighbors *found)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const int64_t count = bl_point_count(search->queries), k = search->k;
    uint8_t *is_short = BL_NEW(scratch, uint8_t, count);
    for (int64_t q = 0; is_short && q < count; q++)
        is_short[q] = bl_list_at(lists, q)->id == BL_NO_ROW;
    const bl_search rest = {search->base, bl_points_where(scratch, search->queries, is_short),
                            search->metric, search->k, .tie_key = search->tie_key};
    bl_neighbors more;
    if (!is_short || !bl_find_neighbors(ctx, scratch, &rest, &more) ||
        !write_out(pool, search, lists, NULL, found))
        return false;
    for (int64_t q = 0, from = 0; q < count; from += k * is_short[q++]) {
        const size_t entries = (size_t)k * is_short[q];
        memcpy(found->id + q * k, more.id + from, entries * sizeof *more.id);
        memcpy(found->squared_distance + q * k, more.squared_distance + from,
               entries * sizeof(double));
    }
    return true;
}

static bl_search_size size_of(const bl_search *search, row_counts all, double recall)
{
    return (bl_search_size){(double)all.base,
                            (double)all.queries,
                            (double)(all.queries - all.own_queries),
                            search->base.table->columns,
                            search->k,
                            recall};
}

/* Narrower rows that the exact search cannot prune have no structure for this one to follow. */
enum { NARROWEST_ADVISED = 64 };

static void advise(const bl_context *ctx, const bl_search *search, row_counts all, double seconds)
{
    const bl_search_size size = size_of(search, all, ADVISED_RECALL);
    if (seconds < ADVISED_SECONDS || search->base.table->columns < NARROWEST_ADVISED ||
        bl_effort_for(size).most_visits == 0)
        return;
    const double likely =
        bl_need_to_approximate(size, (bl_rows_spread){.ranks = ctx->ranks}).seconds;
    search->goal->advised = seconds >= ADVISED_SAVING * likely;
    if (search->goal->advised)
        bl_notice(ctx,
                  "an exact search took %.0f s; with {recall=%g}, which finds that share of the "
                  "neighbours, it may take %.0f s on rows with structure, such as embeddings",
                  seconds, ADVISED_RECALL, ceil(likely));
}

static bool search_floats(bl_context *ctx, bl_pool *pool, const bl_search *search,
                          bl_neighbors *found)
{
    BL_SCRATCH(scratch, ctx);
    int64_t counts[] = {bl_point_count(search->base), bl_point_count(search->queries), 0};
    const int64_t *place = NULL;
    if (search->base.table == search->queries.table)
        place = find_in_base(scratch, search, &counts[2]);
    if (!bl_total(ctx, counts, BL_COUNT(counts)))
        return false;
    const row_counts all = {counts[0], counts[1], counts[2]};
    bl_search sized = *search;
    sized.k += search->one_more && search->k + 1 < all.base && search->k < BL_MAX_NEIGHBORS;
    if (!check_k(ctx, search, all))
        return false;
    const bl_goal *goal = search->farthest ? NULL : search->goal;
    const bl_effort effort = bl_effort_for(size_of(&sized, all, goal ? goal->recall : 1));
    bl_lists lists = {0};
    if (effort.most_visits > 0 &&
        !bl_search_approximately(ctx, scratch, &sized, place, effort, &lists))
        return false;
    if (lists.entries)
        return finish_approximate(pool, &sized, lists, found);
    const double started = bl_cpu_seconds();
    if (!search_exactly(pool, &sized, place, all, found))
        return false;
    if (goal && !goal->given && !goal->advised)
        advise(ctx, &sized, all, bl_cpu_seconds() - started);
    return true;
}

bool bl_find_neighbors(bl_context *ctx, bl_pool *pool, const bl_search *search, bl_neighbors *found)
{
    BL_SCRATCH(scratch, ctx);
    const bool one_table = search->base.table == search->queries.table;
    bl_table base, queries;
    if (!bl_table_widen(scratch, search->base.table, &base) ||
        (!one_table && !bl_table_widen(scratch, search->queries.table, &queries)))
        return false;
    bl_search wide = *search;
    if (bl_holds_bytes(search->base.table)) {
        wide.base.table = &base;
        wide.kept = NULL; /* it would outlive the copy */
    }
    if (bl_holds_bytes(search->queries.table))
        wide.queries.table = one_table ? &base : &queries;
    return search_floats(ctx, pool, &wide, found);
}

int32_t *bl_neighbor_labels(bl_pool *pool, const bl_table *table, const bl_neighbors *found)
{
    int64_t entries = found->count * found->k;
    return bl_fetch_optional(pool, table->rows, table->label, sizeof *table->label, found->id,
                             entries);
}

/* What ranks spend on working together: rows move to the rank of their region and answers come
 * back, queries visit in bounded rounds, and every rank holds an outline on each tier. */
static double sharing_bytes(bl_rows_spread base, double queries, double list_bytes)
{
    if (base.ranks == 1)
        return 0;
    double own = bl_rows_per_rank(base);
    double rounds = fmin(24e6, 4 * queries * (base.row_bytes + list_bytes));
    double outline =
        fmin(bl_regions_known((int)base.ranks), base.rows / 4) * (450 + 2 * base.columns);
    return 1.2 * own * (base.row_bytes + 40) + queries * list_bytes + rounds + outline;
}

static bl_need need_to_search_exactly(bl_rows_spread base, double queries, double k)
{
    double own = bl_rows_per_rank(base), asked = bl_rows_per_rank(bl_with_rows(base, queries));
    double list_bytes = 16 * (k + 1), code_bytes = base.columns < 64 ? 1.5 : 2.2;
    double index =
        own * (72 + code_bytes * base.columns) + asked * 8 + sharing_bytes(base, asked, list_bytes);
    double memory = asked * list_bytes + fmax(index, asked * 16 * k);

    double building = own * (0.4 + 0.02 * base.columns) * 1e-6;
    double per_query = (0.8 + 0.15 * base.columns) * (0.8 + 0.07 * k) * 1e-6;
    double pruned = asked * per_query * sqrt(sqrt(base.rows / 1e5));
    double exhaustive = asked * base.rows * (16 + base.columns) * 2.5e-12;
    return (bl_need){memory, building + pruned, building + fmax(pruned, exhaustive)};
}

/* An approximate search that proves too slow ends in an exact one. */
static bl_need need_to_search_floats(bl_rows_spread base, double queries, double k,
                                     const bl_goal *goal)
{
    const bl_need exact = need_to_search_exactly(base, queries, k);
    const bl_search_size size = {base.rows, queries, 0, base.columns, k, goal ? goal->recall : 1};
    if (bl_effort_for(size).most_visits == 0)
        return exact;
    const bl_need usual = bl_need_to_approximate(size, base);
    return (bl_need){fmax(usual.memory, exact.memory), usual.seconds,
                     usual.seconds + exact.slowest};
}

bl_need bl_need_to_search(bl_rows_spread base, double queries, double k, const bl_goal *goal)
{
    return bl_need_beside(bl_widening_bytes(base), 1,
                          need_to_search_floats(bl_widened(base), queries, k, goal));
}
