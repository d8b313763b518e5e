#include "learn/population.h"

#include <math.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/search.h"
#include "stats/sum.h"

enum { MOST_SIGNED_ROWS = 1 << 17, NEIGHBORS = 64, ROWS_PER_NEIGHBOR = 4 };

/* A row keeps the share of its size that does not cancel around it, if that is above chance. */
static double net_weight(double own, const double *around, int count)
{
    double sum = own, magnitude = fabs(own);
    for (int j = 0; j < count; j++) {
        sum += around[j];
        magnitude += fabs(around[j]);
    }
    double squares = (own / magnitude) * (own / magnitude);
    for (int j = 0; j < count; j++)
        squares += (around[j] / magnitude) * (around[j] / magnitude);
    return sum / magnitude >= sqrt(squares) ? fabs(own) * (sum / magnitude) : 0;
}

/* No row can be drawn a negative number of times, and a likelihood under such weights has no
 * maximum. Leaving those rows out would keep the background that they are there to subtract. */
static bool cancel_negatives(bl_context *ctx, bl_pool *pool, uint64_t seed, bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    int64_t negative = 0;
    for (int64_t row = 0; row < table->rows.count; row++)
        negative += table->weight[row] < 0;
    if (bl_total_of(ctx, negative) == 0)
        return bl_ok(ctx);
    bl_table rows;
    bl_neighbors found;
    bl_search search = {.base = {&rows}, .queries = {&rows}, .silent = true};
    search.k = (int)BL_MIN(NEIGHBORS, bl_divide_up(table->rows.total, ROWS_PER_NEIGHBOR));
    if (!bl_table_sample(ctx, pool, table, seed, MOST_SIGNED_ROWS, &rows) ||
        !bl_metric_for(ctx, scratch, &rows, NULL, true, &search.metric) ||
        !bl_find_neighbors(ctx, scratch, &search, &found))
        return false;
    double *around = BL_NEW(scratch, double, found.count *found.k);
    double *weight = BL_NEW(pool, double, found.count);
    if (!around || !weight ||
        !bl_fetch(ctx, rows.rows, rows.weight, sizeof *around, found.id, found.count * found.k,
                  around))
        return false;
    for (int64_t row = 0; row < found.count; row++)
        weight[row] = net_weight(rows.weight[row], around + row * found.k, found.k);
    rows.weight = weight;
    return bl_without_weightless_rows(ctx, pool, &rows, table);
}

/* A sample of copies of one row would show nothing of the others. */
static bool cap_heaviest(bl_context *ctx, bl_pool *pool, bl_table *table)
{
    const double total = bl_sum_all(ctx, table->weight, table->rows.count);
    bl_sum others = {0};
    for (int64_t row = 0; row < table->rows.count; row++)
        if (table->weight[row] <= total / 2)
            bl_sum_add(&others, table->weight[row]);
    const double rest = bl_sum_total(ctx, others);
    double *weight = bl_copy(pool, table->weight, table->rows.count, sizeof *weight);
    for (int64_t row = 0; weight && rest > 0 && row < table->rows.count; row++)
        weight[row] = BL_MIN(weight[row], rest);
    table->weight = weight;
    return bl_ok(ctx);
}

bool bl_population_of(bl_context *ctx, bl_pool *pool, const bl_table *table, uint64_t seed,
                      bl_population *population)
{
    bl_table *rows = &population->table;
    double total = bl_sum_all(ctx, table->weight, table->rows.count);
    if (!(total > 0) || !isfinite(total))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the rows' weights add up to %g, and must to more than 0; check {weight}",
                       total);
    population->counted = bl_weights_are_counts(ctx, table);
    if (!bl_without_weightless_rows(ctx, pool, table, rows) ||
        !cancel_negatives(ctx, pool, seed, rows) || !cap_heaviest(ctx, pool, rows))
        return false;
    total = bl_sum_all(ctx, rows->weight, rows->rows.count);
    population->rows = population->counted ? (int64_t)BL_MIN(total, 0x1p62) : rows->rows.total;
    return population->rows >= 2 ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "fewer than 2 rows have a weight that is not 0 or cancelled; check {weight}");
}

bool bl_sample_population(bl_context *ctx, bl_pool *pool, const bl_table *table, uint64_t seed,
                          int64_t most, bl_table *sample)
{
    BL_SCRATCH(scratch, ctx);
    if (!table->weight)
        return bl_table_sample(ctx, pool, table, seed, most, sample);
    bl_population all;
    return bl_population_of(ctx, scratch, table, seed, &all) &&
           bl_draw_by_weight(ctx, pool, &all.table, bl_stream_for(seed, "population.sample"),
                             BL_MIN(most, all.rows), sample);
}
