#include "energy/data.h"

#include <inttypes.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "learn/population.h"
#include "stats/folds.h"
#include "stats/moments.h"
#include "stats/sum.h"
#include "table/points.h"

enum {
    MOST_COLUMNS = 1024,
    ROWS_PER_WATCHED = 8,
    MOST_WATCHED = 16384,
    SAMPLE_ROWS = 8192,
    FEWEST_LANES = 2,
    MOST_LANE_ROWS = 1 << 17,
    MOST_COUNTED = 1 << 18, /* rows drawn for counts, unless the table has more */
    MOST_DRAWN = 1 << 22,
    HEAVY_PARTS = 64 /* a row with one part in so many of all weight is too much to hold out */
};
enum { NOISE_STREAM, SHUFFLE_STREAM, WATCHED_STREAM, TRAINED_STREAM, SIGNS_STREAM };

typedef struct shuffled {
    bl_table table;
    bl_stream order;
    int64_t skipped; /* the first places are those of the watched rows, if these are among them */
} shuffled;

static bool check_columns(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    if (table->columns > MOST_COLUMNS)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "an energy model takes at most %d columns, and there are %d; choose fewer "
                       "with {features}",
                       MOST_COLUMNS, table->columns);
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
                       int64_t watched_rows, int64_t train_rows, bl_table sides[2])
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
                             watched_rows, &sides[0]) &&
           bl_draw_by_weight(ctx, pool, &trained, bl_substream(stream, TRAINED_STREAM), train_rows,
                             &sides[1]);
}

static bool take_places(bl_context *ctx, bl_pool *pool, const shuffled *rows, int64_t first,
                        int64_t total, bl_table *out)
{
    const bl_layout layout = bl_layout_of(ctx, total);
    int64_t *ids = BL_NEW(pool, int64_t, layout.count);
    for (int64_t i = 0; ids && i < layout.count; i++)
        ids[i] = bl_random_permute(rows->order, first + layout.first + i, rows->table.rows.total);
    return ids && bl_table_take(ctx, pool, &rows->table, ids, total, out);
}

/* Collective. Each rank fills one lane, or none if its index is past the last. */
static bool deal_lane(bl_context *ctx, bl_pool *pool, const shuffled *rows,
                      const bl_energy_data *data, bl_lane *lane)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = &rows->table;
    const int64_t count = lane->index < data->lane_count ? data->lane_rows : 0;
    int64_t *ids = BL_NEW(scratch, int64_t, count);
    void *values = bl_alloc(scratch, count, bl_row_bytes(table));
    lane->points = BL_NEW(pool, float, count * table->columns);
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < count; i++) {
        int64_t place = rows->skipped + (lane->index * count + i) % data->train_rows;
        ids[i] = bl_random_permute(rows->order, place, table->rows.total);
    }
    if (!bl_fetch(ctx, table->rows, table->values, bl_row_bytes(table), ids, count, values))
        return false;
    const bl_table dealt = {.columns = table->columns, .type = table->type, .values = values};
    return bl_space_encode(ctx, &data->space, &dealt, 0, count, lane->points, NULL);
}

int64_t bl_count_lanes(int64_t rows)
{
    return BL_MAX(bl_divide_up(rows, MOST_LANE_ROWS), FEWEST_LANES);
}

static bool deal_lanes(bl_context *ctx, bl_pool *pool, const shuffled *rows, bl_energy_data *data)
{
    data->lane_count = bl_count_lanes(data->train_rows);
    data->lane_rows = bl_divide_up(data->train_rows, data->lane_count);
    const int64_t rounds = bl_divide_up(data->lane_count, ctx->ranks);
    data->lanes = BL_NEW(pool, bl_lane, rounds);
    for (int64_t round = 0; data->lanes && round < rounds; round++) {
        bl_lane *lane = &data->lanes[round];
        lane->index = ctx->rank * rounds + round;
        data->own_lanes += lane->index < data->lane_count;
        if (!deal_lane(ctx, pool, rows, data, lane))
            return false;
    }
    return data->lanes != NULL;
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

bool bl_prepare_energy_data(bl_context *ctx, bl_pool *pool, bl_pool *model_pool,
                            const bl_table *table, bl_stream stream, bl_energy_data *data)
{
    BL_SCRATCH(scratch, ctx);
    bl_population all;
    if (!gather_rows(ctx, scratch, table, stream, &all))
        return false;
    const int64_t watched = BL_MIN(all.rows / ROWS_PER_WATCHED, MOST_WATCHED);
    *data = (bl_energy_data){.train_rows = all.rows - watched};
    bl_table sides[2] = {all.table, all.table};
    if (all.table.weight &&
        !draw_sides(ctx, scratch, &all, stream, watched, data->train_rows, sides))
        return false;

    const bl_stream noise = bl_substream(stream, NOISE_STREAM);
    shuffled rows = {.order = bl_substream(stream, SHUFFLE_STREAM),
                     .skipped = all.table.weight ? 0 : watched};
    /* The smoothed table lives in scratch, but its axes belong to the model. */
    bl_energy_axis *axis = bl_axes_of(ctx, scratch, &sides[1], noise, &rows.table);
    if (!axis)
        return false;
    bl_adopt(model_pool, scratch, axis);
    shuffled held = rows;
    if (all.table.weight) {
        held.table = sides[0];
        if (!bl_dequantize(scratch, axis, bl_substream(noise, WATCHED_STREAM), &held.table))
            return false;
    }
    return take_places(ctx, pool, &held, 0, watched, &data->watched) &&
           take_places(ctx, pool, &rows, rows.skipped, BL_MIN(data->train_rows, SAMPLE_ROWS),
                       &data->sample) &&
           bl_space_fit(ctx, model_pool, &data->sample, axis, &data->space) &&
           deal_lanes(ctx, pool, &rows, data);
}
