#include "energy/course.h"

#include <inttypes.h>

#include "core/collective.h"
#include "core/exchange.h"
#include "core/sum.h"

enum {
    MOST_COLUMNS = 1024,
    ROWS_PER_WATCHED = 8,
    MOST_WATCHED = 16384,
    SAMPLE_ROWS = 8192,
    FEWEST_LANES = 2,
    MOST_LANE_ROWS = 1 << 17
};
enum { NOISE_STREAM, SHUFFLE_STREAM };

typedef struct shuffled {
    bl_table table;
    bl_stream order; /* the watched rows come first */
    double mean_weight;
} shuffled;

static bool check_columns(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    if (table->columns > MOST_COLUMNS)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "an energy model takes at most %d columns, and there are %d; choose fewer "
                       "with --features",
                       MOST_COLUMNS, table->columns);
    for (int j = 0; j < table->columns; j++) {
        if (table->column[j].categorical)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s holds categories, and an energy model takes only numbers; leave it "
                           "out with --exclude",
                           bl_describe_column(pool, table, j));
    }
    return true;
}

/* The rows of positive weight. */
static bool rows_that_count(bl_context *ctx, bl_pool *pool, const bl_table *table, shuffled *out)
{
    *out = (shuffled){.table = *table, .mean_weight = 1};
    if (!table->weight)
        return true;
    uint8_t *keep = BL_NEW(pool, uint8_t, table->rows.count);
    if (!keep)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        if (table->weight[row] < 0)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s has a negative weight, under which the likelihood of an energy "
                           "model has no maximum; leave out the weights, or such rows",
                           bl_describe_row(pool, table, row));
        keep[row] = table->weight[row] > 0;
    }
    if (!bl_table_filter(ctx, pool, table, keep, &out->table) ||
        !bl_sum_all(ctx, table->weight, table->rows.count, &out->mean_weight))
        return false;
    out->mean_weight /= (double)out->table.rows.total;
    return true;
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
static bool deal_lane(bl_context *ctx, bl_pool *pool, const shuffled *rows, const bl_course *course,
                      bl_lane *lane)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = &rows->table;
    const int64_t count = lane->index < course->lane_count ? course->lane_rows : 0;
    int64_t *ids = BL_NEW(scratch, int64_t, count);
    void *values = bl_alloc(scratch, count, bl_row_bytes(table));
    double *weight = BL_NEW(scratch, double, count);
    lane->points = BL_NEW(pool, float, count * table->columns);
    lane->weight = BL_NEW(pool, float, count);
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < count; i++) {
        int64_t place = course->watched.rows.total + (lane->index * count + i) % course->train_rows;
        ids[i] = bl_random_permute(rows->order, place, table->rows.total);
    }
    if (!bl_fetch(ctx, table->rows, table->values, bl_row_bytes(table), ids, count, values) ||
        (table->weight &&
         !bl_fetch(ctx, table->rows, table->weight, sizeof *weight, ids, count, weight)))
        return false;
    for (int64_t i = 0; i < count; i++)
        lane->weight[i] = table->weight ? (float)(weight[i] / rows->mean_weight) : 1;
    const bl_table dealt = {.columns = table->columns, .type = table->type, .values = values};
    return bl_space_encode(ctx, &course->space, &dealt, 0, count, lane->points, NULL);
}

static bool deal_lanes(bl_context *ctx, bl_pool *pool, const shuffled *rows, bl_course *course)
{
    course->lane_count = BL_MAX(bl_divide_up(course->train_rows, MOST_LANE_ROWS), FEWEST_LANES);
    course->lane_rows = bl_divide_up(course->train_rows, course->lane_count);
    const int64_t rounds = bl_divide_up(course->lane_count, ctx->ranks);
    course->lanes = BL_NEW(pool, bl_lane, rounds);
    for (int64_t round = 0; course->lanes && round < rounds; round++) {
        bl_lane *lane = &course->lanes[round];
        lane->index = ctx->rank * rounds + round;
        course->own_lanes += lane->index < course->lane_count;
        if (!deal_lane(ctx, pool, rows, course, lane))
            return false;
    }
    return course->lanes != NULL;
}

bool bl_course_of(bl_context *ctx, bl_pool *pool, bl_pool *model_pool, const bl_table *table,
                  bl_stream stream, bl_course *course)
{
    BL_SCRATCH(scratch, ctx);
    shuffled rows;
    if (!check_columns(ctx, scratch, table) || !rows_that_count(ctx, scratch, table, &rows))
        return false;
    const bl_table counted = rows.table;
    const int64_t total = counted.rows.total;
    if (total < BL_FEWEST_ENERGY_ROWS)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "an energy model needs at least %d rows%s, and has %" PRId64
                       "; give it more, or use a method that learns no density",
                       BL_FEWEST_ENERGY_ROWS, table->weight ? " of positive weight" : "", total);

    const int64_t watched = BL_MIN(total / ROWS_PER_WATCHED, MOST_WATCHED);
    *course = (bl_course){.train_rows = total - watched};
    rows.order = bl_substream(stream, SHUFFLE_STREAM);
    /* The smoothed table lives in scratch, but its axes belong to the model. */
    bl_energy_axis *axis =
        bl_axes_of(ctx, scratch, &counted, bl_substream(stream, NOISE_STREAM), &rows.table);
    if (!axis)
        return false;
    bl_adopt(model_pool, scratch, axis);
    return take_places(ctx, pool, &rows, 0, watched, &course->watched) &&
           take_places(ctx, pool, &rows, watched, BL_MIN(course->train_rows, SAMPLE_ROWS),
                       &course->sample) &&
           bl_space_fit(ctx, model_pool, &course->sample, axis, &course->space) &&
           deal_lanes(ctx, pool, &rows, course);
}
