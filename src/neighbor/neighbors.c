/* The job that lists each row's nearest. */
#include <math.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/search.h"
#include "stats/missing.h"
#include "stats/sum.h"
#include "table/job.h"

static const ballast_option k_option =
    BL_INTEGER_OPTION("k", "5", 1, BL_MAX_NEIGHBORS, "neighbours per row");

static bool check_columns(bl_context *ctx, const bl_table *table, const bl_table *query)
{
    if (table->columns == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "distances need at least one feature; give one");
    if (query && query->columns != table->columns)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the queries have %d features and the input has %d; give both the same",
                       query->columns, table->columns);
    return true;
}

/* Takes the square roots, and describes them. */
static bool summarize(bl_context *ctx, const bl_goal *goal, const bl_neighbors *found,
                      bl_result *result)
{
    bl_sum sums[2] = {{0}};
    int64_t counts[2] = {found->count, 0};
    for (int64_t q = 0; q < found->count; q++) {
        double *distance = found->squared_distance + q * found->k;
        for (int i = 0; i < found->k; i++)
            distance[i] = sqrt(distance[i]);
        bl_sum_add(&sums[0], distance[0]);
        bl_sum_add(&sums[1], distance[found->k - 1]);
        counts[1] += distance[0] == 0;
    }
    double totals[2];
    if (!bl_sum_reduce(ctx, sums, 2, totals) || !bl_total(ctx, counts, 2))
        return false;
    bl_result_set(result, "k", json_integer(found->k));
    bl_result_set(result, "queries", json_integer(counts[0]));
    bl_result_set(result, "mean_nearest_distance", bl_json_real(totals[0] / (double)counts[0]));
    bl_result_set(result, "mean_kth_distance", bl_json_real(totals[1] / (double)counts[0]));
    bl_result_set(result, "exact_matches", json_integer(counts[1]));
    bl_report_recall(goal, result->summary);
    return true;
}

/* Adds k values per row of `used`, in result->pool, as rows of the table that it was made from. */
static bool add_aligned(bl_result *result, const bl_table *given, const bl_table *used,
                        bl_array array)
{
    bl_context *ctx = result->pool.ctx;
    BL_SCRATCH(scratch, ctx);
    union {
        int64_t id;
        double distance;
    } *absent = bl_alloc(scratch, array.columns, sizeof *absent);
    for (int i = 0; absent && i < array.columns; i++) {
        if (array.type == BALLAST_INT64)
            absent[i].id = -1;
        else
            absent[i].distance = NAN;
    }
    array.rows = given->rows;
    array.values = absent
                       ? bl_align_with_input(ctx, &result->pool, given, used, (void *)array.values,
                                             array.columns * sizeof *absent, absent)
                       : NULL;
    return bl_result_add(result, array);
}

static bool to_input_ids(bl_context *ctx, const bl_table *base, const bl_neighbors *found)
{
    BL_SCRATCH(scratch, ctx);
    if (!base->input_id)
        return true;
    int64_t entries = found->count * found->k;
    const int64_t *ids = bl_copy(scratch, found->id, entries, sizeof *ids);
    return ids && bl_fetch(ctx, base->rows, base->input_id, sizeof *ids, ids, entries, found->id);
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    const bl_table *table = inputs->table, *query = inputs->target;
    BL_SCRATCH(scratch, ctx);
    bl_table base, queries;
    bl_search search = {.base = {&base}, .queries = {query ? &queries : &base}};
    search.k = (int)bl_option_integer(options, &k_option);
    bool standardize = bl_option_standardize(options);
    bl_missing missing = bl_option_missing(options, false);
    bl_option_seed(options);
    search.goal = bl_option_goal(options);
    if (!bl_options_finish(options, "neighbors") || !check_columns(ctx, table, query) ||
        !(query ? bl_handle_missing_sides(ctx, scratch, table, query, missing, &base, &queries)
                : bl_handle_missing(ctx, scratch, table, missing, &base)))
        return false;

    bl_phase(ctx, "neighbours");
    bl_neighbors found;
    const bl_table *asked = result->aligned_with = query ? query : table,
                   *answered = search.queries.table;
    return bl_metric_for(ctx, scratch, &base, NULL, standardize, &search.metric) &&
           bl_find_neighbors(ctx, &result->pool, &search, &found) &&
           summarize(ctx, search.goal, &found, result) && to_input_ids(ctx, &base, &found) &&
           add_aligned(
               result, asked, answered,
               (bl_array){"index", BALLAST_INT64, .columns = found.k, .values = found.id}) &&
           add_aligned(result, asked, answered,
                       (bl_array){"distance", BALLAST_FLOAT64, .columns = found.k,
                                  .values = found.squared_distance});
}

static void cost(bl_sizing *sizing)
{
    const double k = (double)bl_option_integer(sizing->options, &k_option);
    const double queries =
        sizing->load->target.rows ? (double)sizing->load->target.rows : sizing->source.rows;
    bl_sizing_add(sizing,
                  bl_need_to_search(sizing->source, queries, k, bl_option_goal(sizing->options)));
    bl_sizing_output(sizing, queries, 16 * k);
    sizing->cost.least_memory = 16 * k * bl_fewest_rows(bl_with_rows(sizing->source, queries));
}

const bl_job bl_neighbors_job = {
    {"neighbors", BALLAST_JOB, "the nearest rows of each row, or of each query",
     BALLAST_NEEDS_TABLE | BALLAST_TAKES_TARGET | BALLAST_NEEDS_COMPLETE_ROWS,
     BL_OPTIONS(&k_option, &bl_recall_option, &bl_missing_option, &bl_seed_option,
                &bl_scale_option)},
    run,
    cost};
