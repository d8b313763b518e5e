#include "learn/task.h"

#include <math.h>
#include <string.h>

#include "core/elementary.h"
#include "core/exchange.h"
#include "core/sum.h"

_Static_assert((int)BL_TILE_ROWS == (int)BL_BLOCK_ROWS, "a tile is one block of the layout");

bool bl_scale_part(bl_context *ctx, double weight, bl_part *part)
{
    const bl_table *table = part->table;
    double total = (double)table->rows.total;
    if (table->weight && !bl_sum_all(ctx, table->weight, table->rows.count, &total))
        return false;
    if (!(total > 0))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the weights of the rows to learn from add up to %g; single ones may be "
                       "negative, but their sum must be above 0",
                       total);
    part->weight_factor = weight / total;
    return true;
}

int bl_block_targets(const bl_part *part, int64_t row, bl_tile_targets *targets)
{
    const bl_part copy = *part;
    const double *weight = copy.table->weight;
    const int count = (int)BL_MIN(BL_BLOCK_ROWS, copy.table->rows.count - row);
    if (count < BL_BLOCK_ROWS)
        memset(targets, 0, sizeof *targets);
    for (int i = 0; i < count; i++)
        targets->label[i] = (float)bl_part_label(&copy, row + i);
    for (int i = 0; i < count; i++)
        targets->weight[i] = (float)(copy.weight_factor * (weight ? weight[row + i] : 1));
    for (int i = 0; i < count && copy.fold; i++)
        targets->fold[i] = copy.fold[row + i];
    return count;
}

static void add_class_weights(const bl_part *part, int classes, double *block, bl_sum *sums)
{
    const bl_table *table = part->table;
    for (int64_t first = 0; first < table->rows.count; first += BL_BLOCK_ROWS) {
        const int64_t end = BL_MIN(first + BL_BLOCK_ROWS, table->rows.count);
        memset(block, 0, (size_t)classes * sizeof *block);
        if (!part->label && !table->weight)
            block[part->common_label] = (double)(end - first) * part->weight_factor;
        else
            for (int64_t row = first; row < end; row++)
                block[bl_part_label(part, row)] += fabs(bl_part_weight(part, row));
        bl_sum_add_each(sums, block, classes);
    }
}

bool bl_class_balance_of(bl_context *ctx, bl_pool *pool, const bl_task *task,
                         bl_class_balance *balance)
{
    BL_SCRATCH(scratch, ctx);
    const int classes = task->classes, outputs = bl_outputs(classes);
    bl_sum *sums = BL_NEW(scratch, bl_sum, classes);
    double *weight = BL_NEW(scratch, double, classes);
    *balance = (bl_class_balance){.logit = BL_NEW(pool, double, outputs),
                                  .step = BL_NEW(pool, double, outputs)};
    if (!sums || !weight || !balance->logit || !balance->step)
        return false;
    for (int p = 0; p < task->parts; p++)
        add_class_weights(&task->part[p], classes, weight, sums);
    if (!bl_sum_reduce(ctx, sums, classes, weight))
        return false;

    for (int c = 0; c < classes; c++)
        balance->magnitude += weight[c];
    /* Half a row more for each class keeps the logit of an empty one finite. */
    const double total = balance->magnitude + 0.5 * classes;
    for (int o = 0; o < outputs; o++) {
        double own = weight[outputs == 1 ? 1 : o] + 0.5, rest = total - own;
        balance->logit[o] = bl_log(own / (outputs == 1 ? rest : total));
        balance->step[o] = total / sqrt(own * rest);
    }
    return true;
}

int64_t *bl_sample_ids(bl_pool *pool, bl_stream stream, bl_layout sample, int64_t total)
{
    int64_t *ids = BL_NEW(pool, int64_t, sample.count);
    for (int64_t i = 0; ids && i < sample.count; i++) {
        int64_t place = sample.first + i;
        ids[i] = sample.total == total ? place : bl_random_permute(stream, place, total);
    }
    return ids;
}

static bool sample_part(bl_context *ctx, bl_pool *pool, bl_stream stream, int64_t rows,
                        bl_part *part)
{
    BL_SCRATCH(scratch, ctx);
    bl_table whole = *part->table;
    whole.label = part->label;
    const bl_layout layout = bl_layout_of(ctx, rows);
    const int64_t *ids = bl_sample_ids(scratch, stream, layout, whole.rows.total);
    bl_table *taken = BL_NEW(pool, bl_table, 1);
    uint8_t *fold = BL_NEW(pool, uint8_t, layout.count);
    if (!ids || !taken || !fold || !bl_table_take(ctx, pool, &whole, ids, rows, taken) ||
        !bl_fetch(ctx, whole.rows, part->fold, sizeof *fold, ids, layout.count, fold))
        return false;
    part->table = taken;
    part->label = taken->label;
    part->fold = fold;
    part->weight_factor *= (double)whole.rows.total / (double)rows;
    return true;
}

bool bl_sample_task(bl_context *ctx, bl_pool *pool, const bl_task *task, int64_t rows,
                    bl_task *sample)
{
    const bl_stream stream = bl_stream_for(task->seed, "task.sample");
    *sample = *task;
    for (int p = 0; p < task->parts; p++)
        if (task->part[p].table->rows.total > rows &&
            !sample_part(ctx, pool, bl_substream(stream, p), rows, &sample->part[p]))
            return false;
    const double kept = (double)bl_task_rows(sample) / (double)bl_task_rows(task);
    for (int p = 0; p < task->parts; p++)
        sample->part[p].weight_factor *= kept;
    return true;
}
