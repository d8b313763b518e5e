#include "learn/encoding.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "kernel/linear.h"
#include "stats/fences.h"
#include "stats/moments.h"
#include "stats/sample.h"
#include "table/precision.h"

enum {
    MOST_SAMPLE_ROWS = 8192,
    LEAST_SAMPLE_ROWS = 64,
    SAMPLE_VALUES = 1 << 21,
    MOST_LEVELS = 256,
    TAIL_PARTS = 100, /* the scale ignores how far the outer 1 / TAIL_PARTS of each side reaches */
    SPARSE_REACH = 4  /* the largest input from a column that is nearly always the same */
};

static int64_t sample_rows(const bl_task *task)
{
    const int64_t affordable = SAMPLE_VALUES / BL_MAX(task->part[0].table->columns, 1);
    return BL_MIN(BL_MAX(affordable, LEAST_SAMPLE_ROWS), MOST_SAMPLE_ROWS);
}

/* The same rows on every rank; returns their number, or -1 on failure. */
static int64_t share_rows(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_table *shared)
{
    const bl_stream stream = bl_stream_for(task->seed, "encoding.sample");
    int64_t count = 0;
    for (int p = 0; p < task->parts; p++) {
        if (!bl_share_sample(ctx, pool, task->part[p].table, bl_substream(stream, p),
                             sample_rows(task) / task->parts, &shared[p]))
            return -1;
        count += shared[p].rows.count;
    }
    return count;
}

/* The centre is a value from the data and the scale is built from differences, so that a change
 * of units leaves the float32 inputs as they were. The scale is 0 if the bulk is constant. */
static void measure_column(const bl_keyed *sorted, int64_t count, double *centre, double *scale)
{
    const int64_t tail = count / TAIL_PARTS;
    const double low = bl_double_of_key(sorted[tail].key);
    const double high = bl_double_of_key(sorted[count - 1 - tail].key);
    *centre = bl_double_of_key(sorted[count / 2].key);
    if (low == high)
        return;
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = bl_double_of_key(sorted[i].key);
        double unit = (BL_MIN(BL_MAX(value, low), high) - *centre) / (high - low);
        sum += unit;
        squares += unit * unit;
    }
    double mean = sum / (double)count;
    double inverse = 1 / (sqrt(squares / (double)count - mean * mean) * (high - low));
    *scale = isfinite(inverse) ? inverse : 0;
}

/* Gross outliers that outnumber the ignored tails are left out altogether. */
static bool measure_bulk(bl_context *ctx, const bl_keyed *sorted, int64_t count, double *centre,
                         double *scale)
{
    double low = 0, high = 0;
    if (!bl_fences_of_sample(ctx, sorted, (int)count, &low, &high))
        return false;
    int64_t first = 0, end = count;
    while (bl_double_of_key(sorted[first].key) < low)
        first++;
    while (bl_double_of_key(sorted[end - 1].key) > high)
        end--;
    if (BL_MAX(first, count - end) > count / TAIL_PARTS)
        measure_column(sorted + first, end - first, centre, scale);
    else
        measure_column(sorted, count, centre, scale);
    return true;
}

/* Counts the values that occur `least` times or more, and lists them unless level is NULL. */
static int frequent_levels(const bl_keyed *sorted, int64_t count, int64_t least, double *level)
{
    int found = 0;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].key == sorted[first].key)
            end++;
        if (end - first >= least && level)
            level[found] = bl_double_of_key(sorted[first].key);
        found += end - first >= least;
    }
    return found;
}

static int common_levels(const bl_keyed *sorted, int64_t count, double *level)
{
    int64_t least = 2;
    while (frequent_levels(sorted, count, least, NULL) > MOST_LEVELS)
        least++;
    return frequent_levels(sorted, count, least, level);
}

/* A column that looks constant in the sample may still differ in a few rows. */
static bool scale_sparse_columns(bl_context *ctx, const bl_task *task, const double *centre,
                                 double *scale)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = task->part[0].table;
    bl_moments moments = {0};
    for (int j = 0; j < table->columns; j++) {
        if (scale[j] != 0 || table->column[j].categorical)
            continue;
        if (!moments.min && !bl_moments_of(ctx, scratch, table,
                                           task->parts > 1 ? task->part[1].table : NULL, &moments))
            return false;
        double factor =
            SPARSE_REACH / BL_MAX(moments.max[j] - centre[j], centre[j] - moments.min[j]);
        scale[j] = isfinite(factor) ? factor : 0;
    }
    return true;
}

/* Collective. The ranks share out the columns. The levels of column j are left at level + room[j],
 * and their number in start[j + 1]. */
static bool measure_columns(bl_context *ctx, const bl_task *task, const int64_t *room,
                            double *centre, double *scale, double *level, int32_t *start)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = task->part[0].table;
    bl_table shared[BL_MAX_PARTS];
    const int64_t sampled = share_rows(ctx, scratch, task, shared);
    bl_keyed *sorted = sampled < 0 ? NULL : BL_NEW(scratch, bl_keyed, sampled);
    if (!sorted)
        return false;
    /* The last ranks, since the first ones do other work column by column. */
    for (int j = ctx->ranks - 1 - ctx->rank; j < table->columns; j += ctx->ranks) {
        const int64_t count = bl_sort_shared_column(ctx, shared, task->parts, j, sorted);
        if (count < 0)
            return false;
        if (table->column[j].categorical)
            start[j + 1] = common_levels(sorted, count, level + room[j]);
        else if (count > 0 && !measure_bulk(ctx, sorted, count, &centre[j], &scale[j]))
            return false;
        if (count < sampled)
            level[room[j] + start[j + 1]++] = INFINITY;
    }
    return true;
}

bool bl_encoding_fit(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_encoding *encoding)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = task->part[0].table;
    const int64_t columns = table->columns, most = BL_MIN(MOST_LEVELS, sample_rows(task));
    int64_t *room = BL_NEW(scratch, int64_t, columns + 1);
    if (!room)
        return false;
    for (int j = 0; j < columns; j++)
        room[j + 1] = room[j] + 1 + (table->column[j].categorical ? most : 0);
    const int64_t reals = 2 * columns + room[columns];
    double *centre = BL_NEW(pool, double, reals);
    int32_t *start = BL_NEW(pool, int32_t, columns + 1);
    if (!centre || !start)
        return false;
    double *scale = centre + columns, *level = scale + columns;
    if (!measure_columns(ctx, task, room, centre, scale, level, start) ||
        !bl_allreduce(ctx, centre, reals * (int64_t)sizeof *centre, BL_OR_BYTES) ||
        !bl_allreduce(ctx, start, columns + 1, BL_MAX_INT32))
        return false;
    for (int j = 0; j < columns; j++) {
        memmove(level + start[j], level + room[j], (size_t)start[j + 1] * sizeof *level);
        start[j + 1] += start[j];
    }
    *encoding =
        (bl_encoding){table->columns, table->columns + start[columns], centre, scale, start, level};
    return scale_sparse_columns(ctx, task, centre, scale);
}

bool bl_encoding_store(bl_pool *pool, const bl_encoding *encoding, bl_model *model)
{
    const int columns = encoding->columns;
    return BL_MODEL_ADD(pool, model, {"centre", BALLAST_FLOAT64, columns, 1, encoding->centre},
                        {"scale", BALLAST_FLOAT64, columns, 1, encoding->scale},
                        {"level_start", BALLAST_INT32, columns + 1, 1, encoding->level_start},
                        {"level", BALLAST_FLOAT64, encoding->inputs - columns, 1, encoding->level});
}

bool bl_encoding_load(bl_context *ctx, const bl_model *model, bl_encoding *encoding)
{
    const int columns = model->columns;
    const double *centre = bl_model_values(ctx, model, "centre", BALLAST_FLOAT64, columns, 1);
    const double *scale = bl_model_values(ctx, model, "scale", BALLAST_FLOAT64, columns, 1);
    const bl_model_array *level = bl_model_get(ctx, model, "level", BALLAST_FLOAT64, -1, 1);
    const int32_t *start =
        bl_model_values(ctx, model, "level_start", BALLAST_INT32, columns + 1, 1);
    if (!centre || !scale || !level || !start)
        return false;
    bool ordered = start[0] == 0 && start[columns] == level->rows;
    for (int j = 0; j < columns && ordered; j++)
        ordered = start[j] <= start[j + 1] && start[j + 1] - start[j] <= MOST_LEVELS + 1;
    if (!ordered)
        return bl_model_damaged(ctx, model, "level_start");
    *encoding =
        (bl_encoding){columns, columns + start[columns], centre, scale, start, level->values};
    return true;
}

int bl_encoding_level(const bl_encoding *encoding, int column, double value)
{
    int low = encoding->level_start[column], count = encoding->level_start[column + 1] - low;
    if (count == 0)
        return -1;
    value = isfinite(value) ? value : INFINITY;
    for (; count > 1; count -= count / 2)
        low += encoding->level[low + count / 2] <= value ? count / 2 : 0;
    if (encoding->level[low] == value)
        return low;
    const int first = encoding->level_start[column];
    const int twin =
        bl_level_of_other_width(encoding->level + first, encoding->level_start[column + 1] - first,
                                low - first + (encoding->level[low] < value), value);
    return twin < 0 ? -1 : first + twin;
}

void bl_encode_rows(const bl_context *ctx, const bl_encoding *encoding, const bl_table *table,
                    int64_t row, int64_t count, float *out, int64_t stride)
{
    const int columns = encoding->columns, levels = encoding->inputs - columns;
    const bl_scaling scaling = {columns, encoding->centre, encoding->scale, BL_INPUT_LIMIT};
    if (bl_holds_bytes(table))
        ctx->kernels->linear->scale8(&scaling, (const uint8_t *)table->values + row * columns,
                                     count, out, stride);
    else if (table->type == BALLAST_FLOAT32)
        ctx->kernels->linear->scale32(&scaling, (const float *)table->values + row * columns, count,
                                      out, stride);
    else
        ctx->kernels->linear->scale64(&scaling, (const double *)table->values + row * columns,
                                      count, out, stride);

    for (int64_t i = 0; i < count && levels > 0; i++) {
        float *indicators = out + i * stride + columns;
        memset(indicators, 0, (size_t)levels * sizeof *indicators);
        for (int j = 0; j < columns; j++) {
            int level = bl_encoding_level(encoding, j, bl_value(table, row + i, j));
            if (level >= 0)
                indicators[level] = 1;
        }
    }
}
