#include "learn/tree_rows.h"

static bool order_by_fold(bl_pool *pool, const bl_task *task, bl_tree_rows *rows)
{
    BL_SCRATCH(scratch, pool->ctx);
    const bl_training_row *given = bl_examples_of(pool->ctx, scratch, task, &rows->count);
    bl_training_row *examples = BL_NEW(pool, bl_training_row, rows->count);
    int32_t *place = BL_NEW(pool, int32_t, rows->count);
    int32_t *start = BL_NEW(pool, int32_t, task->folds + 2);
    if (!given || !examples || !place || !start)
        return false;
    for (int32_t i = 0; i < rows->count; i++)
        start[given[i].fold + 2]++;
    for (int fold = 0; fold < task->folds; fold++)
        start[fold + 2] += start[fold + 1];
    for (int32_t i = 0; i < rows->count; i++)
        examples[place[i] = start[given[i].fold + 1]++] = given[i];
    rows->examples = examples;
    rows->place = place;
    rows->fold_start = start;
    float *response = bl_regresses(task) ? BL_NEW(pool, float, rows->count) : NULL;
    for (int32_t i = 0; response && i < rows->count; i++)
        response[place[i]] = bl_part_response(task->part, i);
    rows->response = response;
    return bl_ok(pool->ctx);
}

static bool bin_by_row(bl_context *ctx, const bl_task *task, const bl_bins *bins,
                       const int32_t *place, uint8_t *by_row)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t columns = bins->columns, stride = bl_column_stride(BL_BLOCK_ROWS);
    uint8_t *found = BL_NEW(scratch, uint8_t, stride * columns);
    for (int p = 0; found && p < task->parts; p++) {
        const bl_table *table = task->part[p].table;
        for (int64_t cursor = 0; cursor < table->rows.count;) {
            int64_t block[BL_BLOCK_ROWS];
            const int size = bl_next_scored_rows(table, NULL, 0, &cursor, block);
            bl_bin_rows(bins, table, block, size, found, stride);
            for (int i = 0; i < size; i++) {
                uint8_t *row = by_row + *place++ * columns;
                for (int64_t c = 0; c < columns; c++)
                    row[c] = found[c * stride + i];
            }
        }
    }
    return found != NULL;
}

bool bl_tree_rows_of(bl_pool *pool, const bl_task *task, const bl_bins *bins, bl_tree_rows *rows)
{
    *rows = (bl_tree_rows){0};
    if (!order_by_fold(pool, task, rows))
        return false;
    const int64_t columns = bins->columns, count = rows->count, stride = bl_column_stride(count);
    uint8_t *by_row = BL_NEW(pool, uint8_t, count * columns);
    uint8_t *by_column = BL_NEW(pool, uint8_t, stride * columns + 64);
    int32_t *first_bin = BL_NEW(pool, int32_t, columns);
    if (!by_row || !by_column || !first_bin ||
        !bin_by_row(pool->ctx, task, bins, rows->place, by_row))
        return false;
    for (int c = 0; c < columns; c++)
        first_bin[c] = bl_first_bin(bins, c);
    for (int64_t first = 0; first < count; first += BL_BLOCK_ROWS)
        for (int64_t c = 0; c < columns; c++)
            for (int64_t row = first; row < BL_MIN(first + BL_BLOCK_ROWS, count); row++)
                by_column[c * stride + row] = by_row[row * columns + c];
    rows->by_row = (bl_binned){by_row, bins->columns, first_bin};
    rows->by_column = by_column;
    rows->column_stride = stride;
    return true;
}
