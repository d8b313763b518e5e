#include "learn/bins.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/stretches.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/sort.h"
#include "table/points.h"
#include "table/precision.h"
#include "table/slab.h"

enum { SAMPLE_ROWS_PER_MARK = 128, VALUES_IN_STEP = 8 };

/* This rank's share of the sample. */
typedef struct sample {
    bl_table table[BL_MAX_PARTS];
    bl_slab slab[BL_MAX_PARTS];
    int64_t *rows[BL_MAX_PARTS];
    int64_t count[BL_MAX_PARTS];
} sample;

/* A column's distinct finite values in the sample, ascending, with their counts as ids. */
typedef struct tally {
    bl_keyed *values;
    int64_t distinct;
} tally;

/* Every column visits the sample, so it is not left scattered over a streamed table. */
static bool copy_sample(bl_pool *pool, sample *drawn, int p)
{
    bl_table *table = &drawn->table[p];
    table->rows.count = drawn->count[p];
    table->values = bl_points_values(pool, (bl_points){table, drawn->rows[p], drawn->count[p]});
    for (int64_t i = 0; i < drawn->count[p]; i++)
        drawn->rows[p][i] = i;
    return table->values != NULL;
}

/* Each part gives as many rows, so that a small target is cut as finely as a large source. */
static bool draw_sample(bl_pool *pool, const bl_task *task, int64_t rows, sample *drawn)
{
    *drawn = (sample){0};
    for (int p = 0; p < task->parts; p++) {
        bl_layout layout = task->part[p].table->rows;
        bl_stream stream = bl_substream(bl_stream_for(task->seed, "bins.sample"), p);
        int64_t wanted = BL_MIN(rows / task->parts, layout.total);
        drawn->rows[p] = BL_NEW(pool, int64_t, BL_MIN(wanted, layout.count));
        if (!drawn->rows[p])
            return false;
        for (int64_t i = 0; i < wanted; i++) {
            int64_t id = bl_random_permute(stream, i, layout.total);
            if (bl_layout_holds(layout, id))
                drawn->rows[p][drawn->count[p]++] = id - layout.first;
        }
        drawn->table[p] = *task->part[p].table;
        drawn->slab[p] = (bl_slab){pool, &drawn->table[p]};
        if (bl_streams(pool->ctx) && !copy_sample(pool, drawn, p))
            return false;
    }
    return true;
}

/* Collective. Rank r gets the tally of column first + r, which is empty past the last one. */
static bool tally_columns(bl_context *ctx, bl_pool *pool, const bl_task *task, sample *drawn,
                          int first, tally *out)
{
    const int dealt = BL_MIN(ctx->ranks, task->part[0].table->columns - first);
    int64_t count = 0, total = 0, room = 0;
    for (int p = 0; p < task->parts; p++)
        room += dealt * drawn->count[p];
    uint64_t *own = BL_NEW(pool, uint64_t, room);
    int *destination = BL_NEW(pool, int, room);
    if (!own || !destination)
        return false;
    for (int p = 0; p < task->parts; p++) {
        if (!bl_slab_reach(&drawn->slab[p], first, dealt))
            return false;
        for (int64_t i = 0; i < drawn->count[p]; i++) {
            for (int r = 0; r < dealt; r++) {
                double value = bl_slab_value(&drawn->slab[p], drawn->rows[p][i], first + r);
                own[count] = bl_key_of_double(value);
                destination[count] = r;
                count += isfinite(value) != 0;
            }
        }
    }
    const uint64_t *keys = bl_exchange(ctx, pool, own, count, sizeof *own, destination, &total);
    bl_keyed *all = keys ? BL_NEW(pool, bl_keyed, total) : NULL;
    if (!all)
        return false;
    for (int64_t i = 0; i < total; i++)
        all[i] = (bl_keyed){keys[i], i};
    if (!bl_sort_local(ctx, all, total))
        return false;

    *out = (tally){all, 0};
    for (int64_t i = 0; i < total; i++) {
        if (i == 0 || all[i].key != all[out->distinct - 1].key)
            all[out->distinct++] = (bl_keyed){all[i].key, 0};
        all[out->distinct - 1].id++;
    }
    return true;
}

/* The commonest categories, and of equally common ones the lowest. Returns their number. */
static int category_marks(tally column, double *marks)
{
    int64_t least = 0, above = column.distinct, tied = 0;
    while (above > BL_MAX_MARKS) {
        least++;
        above = 0;
        for (int64_t i = 0; i < column.distinct; i++)
            above += column.values[i].id > least;
    }
    int count = 0;
    for (int64_t i = 0; i < column.distinct; i++) {
        int64_t rows = column.values[i].id;
        if (rows > least || (rows == least && above + tied++ < BL_MAX_MARKS))
            marks[count++] = bl_double_of_key(column.values[i].key);
    }
    return count;
}

static double capped_total(tally column, double cap)
{
    double total = 0;
    for (int64_t i = 0; i < column.distinct; i++)
        total += BL_MIN((double)column.values[i].id, cap);
    return total;
}

/* Quantiles that crowd towards both tails, where rare classes and the edges of a support lie. */
static double quantile(int mark, int marks)
{
    double t = (mark + 1.0) / (marks + 1.0);
    return t * t * (3 - 2 * t);
}

static int numeric_marks(tally column, int wanted, double *marks)
{
    /* A value that many rows share counts for two bins at most, leaving the rest to the others. */
    double cap = INFINITY;
    for (int pass = 0; pass < 6; pass++)
        cap = 2 * capped_total(column, cap) / (wanted + 1);
    double total = capped_total(column, cap), below = 0;

    int count = 0, next = 0;
    for (int64_t i = 0; i + 1 < column.distinct; i++) {
        below += BL_MIN((double)column.values[i].id, cap);
        double reach = below + BL_MIN((double)column.values[i + 1].id, cap) / 2;
        bool cut = column.distinct <= wanted + 1;
        for (; next < wanted && quantile(next, wanted) * total <= reach; next++)
            cut = true;
        if (!cut)
            continue;
        double low = bl_double_of_key(column.values[i].key);
        double high = bl_double_of_key(column.values[i + 1].key);
        double middle = low / 2 + high / 2;
        marks[count++] = low <= middle && middle < high ? middle : low;
    }
    return count;
}

/* Collective. The ranks share out the columns. The marks of column c are left at mark + room[c],
 * and their number in start[c + 1]. */
static bool find_marks(bl_context *ctx, const bl_task *task, int marks, const int64_t *room,
                       double *mark, int32_t *start)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = task->part[0].table;
    sample drawn;
    if (!draw_sample(scratch, task, (int64_t)marks * SAMPLE_ROWS_PER_MARK, &drawn))
        return false;
    for (int first = 0; first < table->columns; first += ctx->ranks) {
        BL_SCRATCH(column_pool, ctx);
        const int c = first + ctx->rank;
        tally column;
        if (!tally_columns(ctx, column_pool, task, &drawn, first, &column))
            return false;
        if (c < table->columns)
            start[c + 1] = table->column[c].categorical
                               ? category_marks(column, mark + room[c])
                               : numeric_marks(column, marks, mark + room[c]);
    }
    return bl_allreduce(ctx, start, table->columns + 1, BL_MAX_INT32) &&
           bl_allreduce(ctx, mark, room[table->columns] * (int64_t)sizeof *mark, BL_OR_BYTES);
}

bool bl_bins_fit(bl_context *ctx, bl_pool *pool, const bl_task *task, int marks, bl_bins *bins)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *table = task->part[0].table;
    uint8_t *categorical = BL_NEW(pool, uint8_t, table->columns);
    int32_t *start = BL_NEW(pool, int32_t, table->columns + 1);
    int64_t *room = BL_NEW(scratch, int64_t, table->columns + 1);
    if (!categorical || !start || !room)
        return false;
    for (int c = 0; c < table->columns; c++) {
        categorical[c] = table->column[c].categorical;
        room[c + 1] = room[c] + (categorical[c] ? BL_MAX_MARKS : marks);
    }
    double *mark = BL_NEW(pool, double, room[table->columns]);
    if (!mark || !find_marks(ctx, task, marks, room, mark, start))
        return false;
    for (int c = 0; c < table->columns; c++) {
        memmove(mark + start[c], mark + room[c], (size_t)start[c + 1] * sizeof *mark);
        start[c + 1] += start[c];
    }
    *bins = (bl_bins){table->columns, categorical, start, mark};
    return true;
}

bool bl_bins_store(bl_pool *pool, const bl_bins *bins, bl_model *model)
{
    return BL_MODEL_ADD(pool, model,
                        {"categorical", BALLAST_UINT8, bins->columns, 1, bins->categorical},
                        {"mark_start", BALLAST_INT32, bins->columns + 1, 1, bins->mark_start},
                        {"mark", BALLAST_FLOAT64, bins->mark_start[bins->columns], 1, bins->mark});
}

bool bl_bins_load(bl_context *ctx, const bl_model *model, bl_bins *bins)
{
    int columns = model->columns;
    const uint8_t *categorical =
        bl_model_values(ctx, model, "categorical", BALLAST_UINT8, columns, 1);
    const int32_t *start = bl_model_values(ctx, model, "mark_start", BALLAST_INT32, columns + 1, 1);
    const bl_model_array *mark = bl_model_get(ctx, model, "mark", BALLAST_FLOAT64, -1, 1);
    if (!categorical || !start || !mark)
        return false;
    *bins = (bl_bins){columns, categorical, start, mark->values};

    bool sound = bins->mark_start[0] == 0 && bins->mark_start[columns] == mark->rows;
    for (int c = 0; sound && c < columns; c++) {
        int64_t count = (int64_t)bins->mark_start[c + 1] - bins->mark_start[c];
        sound = count >= 0 && count <= BL_MAX_MARKS;
    }
    return sound || bl_model_damaged(ctx, model, "mark_start");
}

/* Bisects for some values in step, so that the searches overlap and nothing branches on the data.
 */
static void count_marks_below(const double *marks, int mark_count, const double *values, int *below)
{
    const double *at[VALUES_IN_STEP];
    for (int i = 0; i < VALUES_IN_STEP; i++)
        at[i] = marks;
    for (int left = mark_count; left > 0; left /= 2) {
        const int64_t step = (left + 1) / 2;
#pragma GCC unroll 8
        for (int i = 0; i < VALUES_IN_STEP; i++)
            at[i] += step & -(int64_t)(at[i][step - 1] < values[i]);
    }
    for (int i = 0; i < VALUES_IN_STEP; i++)
        below[i] = (int)(at[i] - marks);
}

void bl_bin_rows(const bl_bins *bins, const bl_table *table, const int64_t *rows, int count,
                 uint8_t *out, int64_t stride)
{
    double values[BL_BLOCK_ROWS] = {0};
    int below[BL_BLOCK_ROWS];
    const int64_t columns = bins->columns;
    for (int c = 0; c < columns; c++) {
        const double *marks = bins->mark + bins->mark_start[c];
        int mark_count = bins->mark_start[c + 1] - bins->mark_start[c];
        bool categorical = bins->categorical[c];
        for (int i = 0; i < count; i++)
            values[i] = bl_value(table, rows[i], c);
        for (int i = 0; i < count; i += VALUES_IN_STEP)
            count_marks_below(marks, mark_count, values + i, below + i);
        for (int i = 0; i < count; i++) {
            if (categorical && (below[i] == mark_count || marks[below[i]] != values[i])) {
                const int twin = bl_level_of_other_width(marks, mark_count, below[i], values[i]);
                below[i] = twin < 0 ? mark_count : twin;
            }
            out[c * stride + i] = isfinite(values[i]) ? (uint8_t)(1 + below[i]) : 0;
        }
    }
}
