#include "energy/rows.h"

#include <inttypes.h>
#include <string.h>

#include "comm/collective.h"
#include "learn/population.h"
#include "stats/folds.h"
#include "stats/moments.h"
#include "stats/sum.h"
#include "table/points.h"

enum {
    ROWS_PER_WATCHED = 8,
    MOST_WATCHED = 16384,
    MOST_COUNTED = 1 << 18, /* rows drawn for counts, unless the table has more */
    MOST_DRAWN = 1 << 22,
    HEAVY_PARTS = 64 /* a row with one part in so many of all weight is too much to hold out */
};
enum { SHUFFLE_STREAM = 1, WATCHED_STREAM, TRAINED_STREAM, SIGNS_STREAM };

static bool check_columns(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    for (int j = 0; j < table->columns; j++) {
        if (table->column[j].categorical)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s holds categories, and an energy model takes only numbers; leave it "
                           "out with {exclude}",
                           bl_describe_column(pool, table, j));
    }
    return true;
}

/* A few such rows would bend the warps and the whitening out of shape for all others. */
static bool drop_gross_rows(bl_context *ctx, bl_pool *pool, bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    bl_moments moments;
    uint8_t *keep = BL_NEW(scratch, uint8_t, table->rows.count);
    if (!keep || !bl_moments_of(ctx, scratch, table, NULL, &moments))
        return false;
    int64_t gross = 0;
    for (int64_t row = 0; row < table->rows.count; row++) {
        keep[row] = !bl_has_gross_value(&moments, table, row);
        gross += !keep[row];
    }
    gross = bl_total_of(ctx, gross);
    if (gross == 0 || gross > table->rows.total / 2)
        return bl_ok(ctx);
    bl_warn(ctx, "the energy is fitted without the rows that hold gross outliers");
    return bl_table_filter(ctx, pool, table, keep, table);
}

/* Divides the weights between the watched rows and the others, so that no unit is drawn for both.
 * Copies of a row of whole numbers get different noise, and need no such care. */
static bool split_weights(bl_context *ctx, const bl_population *all, bl_stream order,
                          double *watched, double *trained)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = &all->table;
    uint8_t *bucket = NULL;
    const double total = bl_sum_all(ctx, table->weight, table->rows.count);
    if (!bl_deal_buckets(ctx, scratch, table, 1, order.key, &bucket))
        return false;
    const double heavy = total / BL_MIN(HEAVY_PARTS, (double)table->rows.total / ROWS_PER_WATCHED);
    int64_t count = 0;
    for (int64_t row = 0; row < table->rows.count; row++) {
        const double weight = table->weight[row];
        const bool out = weight < heavy && bucket[row] < BL_BUCKETS / ROWS_PER_WATCHED;
        watched[row] = out ? weight : 0;
        trained[row] = out ? 0 : weight;
        count += out;
    }
    if (bl_total_of(ctx, count) == 0 || (all->counted && bl_all_whole(ctx, table))) {
        memcpy(watched, table->weight, (size_t)table->rows.count * sizeof *watched);
        memcpy(trained, table->weight, (size_t)table->rows.count * sizeof *trained);
    }
    return bl_ok(ctx);
}

static bool draw_sides(bl_context *ctx, bl_pool *pool, const bl_population *all, bl_stream stream,
                       bl_energy_rows *rows)
{
    BL_SCRATCH(scratch, ctx);
    bl_table watched = all->table, trained = all->table;
    double *weights[2] = {BL_NEW(scratch, double, watched.rows.count),
                          BL_NEW(scratch, double, watched.rows.count)};
    watched.weight = weights[0];
    trained.weight = weights[1];
    return bl_ok(ctx) &&
           split_weights(ctx, all, bl_substream(stream, SHUFFLE_STREAM), weights[0], weights[1]) &&
           bl_draw_by_weight(ctx, pool, &watched, bl_substream(stream, WATCHED_STREAM),
                             rows->watched.count, &rows->watched.table) &&
           bl_draw_by_weight(ctx, pool, &trained, bl_substream(stream, TRAINED_STREAM),
                             rows->trained.count, &rows->trained.table);
}

/* Rows that are not independent are drawn as weighted ones are, which keeps their units apart. */
static bool find_units(bl_context *ctx, bl_pool *pool, bl_table *rows)
{
    rows->label = NULL;
    if (!bl_find_row_units(ctx, pool, rows) || rows->weight || !rows->unit)
        return bl_ok(ctx);
    double *weight = BL_NEW(pool, double, rows->rows.count);
    for (int64_t row = 0; weight && row < rows->rows.count; row++)
        weight[row] = 1;
    rows->weight = weight;
    return weight != NULL;
}

/* The rows to learn from, and how many of them there are to be. */
static bool gather_rows(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_stream stream,
                        bl_population *all)
{
    bl_table rows;
    if (!check_columns(ctx, pool, table) || !bl_without_weightless_rows(ctx, pool, table, &rows) ||
        !drop_gross_rows(ctx, pool, &rows) || !find_units(ctx, pool, &rows))
        return false;
    *all = (bl_population){rows, rows.rows.total};
    if (rows.weight) {
        if (!bl_population_of(ctx, pool, &rows, bl_substream(stream, SIGNS_STREAM).key, all))
            return false;
        const int64_t most = BL_MAX(all->table.rows.total, MOST_COUNTED);
        all->rows = BL_MIN(all->rows, BL_MIN(most, MOST_DRAWN));
    }
    return all->rows >= BL_FEWEST_ENERGY_ROWS ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "an energy model needs at least %d rows%s, and has %" PRId64
                   "; give it more, or use a method that learns no density",
                   BL_FEWEST_ENERGY_ROWS, table->weight ? " of positive weight" : "", all->rows);
}

bool bl_split_energy_rows(bl_pool *pool, const bl_table *table, bl_stream stream,
                          bl_energy_rows *rows)
{
    bl_population all;
    if (!gather_rows(pool->ctx, pool, table, stream, &all))
        return false;
    const bl_stream order = bl_substream(stream, SHUFFLE_STREAM);
    const int64_t watched = BL_MIN(all.rows / ROWS_PER_WATCHED, MOST_WATCHED);
    *rows =
        (bl_energy_rows){{all.table, order, 0, watched},
                         {all.table, order, all.table.weight ? 0 : watched, all.rows - watched}};
    return !all.table.weight || draw_sides(pool->ctx, pool, &all, stream, rows);
}
