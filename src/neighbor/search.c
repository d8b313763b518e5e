#include "neighbor/search.h"

#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/regions.h"
#include "neighbor/stages.h"

/* A base is small if indexing all of it takes a rank less time than its queries will. */
enum { SMALL_BASE_BYTES = 8 << 20, ALWAYS_SMALL_ROWS = 1024, QUERIES_PER_SMALL_ROW = 2 };

/* So is one that would leave ranks without a block: its regions would each draw most queries. */
enum { MOST_THINLY_SPREAD_ROWS = 8192 };

/* With this share of the base among the queries, it pays to answer for all of it in pairs. */
static const double OWN_ROWS_SHARE = 0.7;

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

/* The bits of an id in the base. Those above them carry the hash that orders ties. */
static int id_bits(const bl_search *search)
{
    return 64 - __builtin_clzll((uint64_t)search->base.table->rows.total | 1);
}

static void hash_ties(const bl_search *search, bl_rows base)
{
    const size_t bytes = bl_row_bytes(search->base.table);
    const int bits = id_bits(search);
    for (int64_t i = 0; i < base.count; i++) {
        const uint64_t hash = XXH3_64bits_withSeed(base.row[i].values, bytes, search->tie_key);
        base.row[i].id |= (int64_t)(hash >> (bits + 2) << bits);
    }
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
    const int64_t id_mask = (INT64_C(1) << id_bits(search)) - 1;
    for (int64_t q = 0; q < count; q++) {
        bl_candidate *list = bl_list_at(lists, place ? place[q] : q);
        int64_t itself =
            table == search->base.table ? table->rows.first + bl_point_row(search->queries, q) : -1;
        bl_list_sort(list, lists.k);
        for (int64_t at = q * search->k; at < (q + 1) * search->k; at++, list++) {
            list += (list->id & id_mask) == itself;
            found->id[at] = list->id & id_mask;
            found->squared_distance[at] = fabs(list->key);
        }
    }
    return true;
}

static bool checked_rows(const bl_engine *engine, bl_pool *pool, bl_points points, bl_rows *rows)
{
    return bl_rows_of(pool, points, rows) &&
           bl_check_magnitudes(engine->ctx, &engine->space, points.table, *rows);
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
        if (!checked_rows(&engine, plan.kept ? plan.kept->pool : scratch, search->base, &plan.base))
            return false;
        if (search->tie_key)
            hash_ties(search, plan.base);
    }
    if (plan.among_base && place)
        give_lists_to_queries(plan.base, place, bl_point_count(search->queries));
    return (plan.own_rows || plan.among_base ||
            checked_rows(&engine, scratch, search->queries, &plan.queries)) &&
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

bool bl_find_neighbors(bl_context *ctx, bl_pool *pool, const bl_search *search, bl_neighbors *found)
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
    const bl_search_plan plan = plan_of(ctx, &sized, all);
    bl_lists lists = {0};
    return check_k(ctx, search, all) &&
           (all.queries == 0 || fill_lists(ctx, scratch, plan, place, &lists)) &&
           write_out(pool, &sized, lists, plan.own_rows ? place : NULL, found);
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

bl_need bl_need_to_search(bl_rows_spread base, double queries, double k)
{
    double own = bl_rows_per_rank(base), asked = bl_rows_per_rank(bl_with_rows(base, queries));
    double list_bytes = 16 * (k + 1), code_bytes = base.columns <= 512 ? 1.5 : 2;
    double index =
        own * (72 + code_bytes * base.columns) + asked * 8 + sharing_bytes(base, asked, list_bytes);
    double memory = asked * list_bytes + fmax(index, asked * 16 * k);

    double building = own * (0.4 + 0.02 * base.columns) * 1e-6;
    double per_query = (0.8 + 0.15 * base.columns) * (0.8 + 0.07 * k) * 1e-6;
    double pruned = asked * per_query * sqrt(sqrt(base.rows / 1e5));
    double exhaustive = asked * base.rows * (16 + base.columns) * 4e-12;
    return (bl_need){memory, building + pruned, building + fmax(pruned, exhaustive)};
}
