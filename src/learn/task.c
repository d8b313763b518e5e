#include "learn/task.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "comm/exchange.h"
#include "stats/frequency.h"
#include "stats/sample.h"
#include "stats/sum.h"

_Static_assert((int)BL_TILE_ROWS == (int)BL_BLOCK_ROWS, "a tile is one block of the layout");

/* Of a class's weight, for one that a member saw next to nothing of. */
static const double LEAST_SEEN = 0.1;

/* Any less is the rounding of float32. */
static const double LEAST_SQUARED_ERROR = 1e-12;

void bl_task_tables(const bl_task *task, bl_table tables[BL_MAX_PARTS])
{
    for (int p = 0; p < task->parts; p++) {
        tables[p] = *task->part[p].table;
        tables[p].label = task->part[p].label;
    }
}

bool bl_deal_task(bl_context *ctx, bl_pool *pool, bl_task *task)
{
    bl_table tables[BL_MAX_PARTS];
    uint8_t *fold[BL_MAX_PARTS] = {0};
    bl_task_tables(task, tables);
    if (!bl_deal_folds(ctx, pool, tables, task->parts, task->seed, task->folds, fold))
        return false;
    for (int p = 0; p < task->parts; p++)
        task->part[p].fold = fold[p];
    return true;
}

bool bl_scale_part(bl_context *ctx, double weight, bl_part *part)
{
    const bl_table *table = part->table;
    const double total = table->weight ? bl_sum_all(ctx, table->weight, table->rows.count)
                                       : (double)table->rows.total;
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
        targets->label[i] = copy.spread > 0 ? bl_part_response(&copy, row + i)
                                            : (float)bl_part_label(&copy, row + i);
    for (int i = 0; i < count; i++)
        targets->weight[i] = (float)(copy.weight_factor * (weight ? weight[row + i] : 1));
    for (int i = 0; i < count && copy.fold; i++)
        targets->fold[i] = copy.fold[row + i];
    return count;
}

double bl_block_loss(const bl_context *ctx, const bl_task *task, float *logits,
                     const bl_tile_targets *targets, int skip)
{
    if (!bl_regresses(task))
        return ctx->kernels->linear->log_loss(logits, bl_outputs(task->classes), targets, skip);
    double loss = 0;
    for (int i = 0; i < BL_BLOCK_ROWS; i++) {
        const float error = logits[i] - targets->label[i];
        logits[i] = targets->fold[i] == (float)skip ? 0 : targets->weight[i] * error;
        loss += (double)logits[i] * (double)error;
    }
    return loss / 2;
}

double bl_normal_nats(double loss, bool negative_weights)
{
    return negative_weights ? loss : bl_log(4 * M_PI * M_E * fmax(loss, LEAST_SQUARED_ERROR)) / 2;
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
    if (bl_regresses(task)) {
        balance->step[0] = 1;
        return true;
    }
    /* Half a row more for each class keeps the logit of an empty one finite. */
    const double total = balance->magnitude + 0.5 * classes;
    for (int o = 0; o < outputs; o++) {
        double own = weight[outputs == 1 ? 1 : o] + 0.5, rest = total - own;
        balance->logit[o] = bl_log(own / (outputs == 1 ? rest : total));
        balance->step[o] = total / sqrt(own * rest);
    }
    return true;
}

double *bl_distinct_shares(bl_context *ctx, bl_pool *pool, const bl_task *task, bool of_real)
{
    BL_SCRATCH(scratch, ctx);
    bl_sum(*sums)[2] = bl_alloc(scratch, task->classes, sizeof *sums);
    double *share = BL_NEW(pool, double, task->classes);
    const bool copies = task->part->table->copies != NULL;
    for (const bl_part *part = task->part; sums && copies && part < task->part + task->parts;
         part++) {
        const bl_table *table = part->table;
        for (int64_t row = 0; row < table->rows.count; row++) {
            bl_sum_add(&sums[bl_part_label(part, row)][0], 1 / (double)table->copies[row]);
            bl_sum_add(&sums[bl_part_label(part, row)][1],
                       !(of_real && table->synthetic && table->synthetic[row]));
        }
    }
    if (!sums || !share || (copies && !bl_sum_reduce(ctx, *sums, 2 * (int64_t)task->classes, NULL)))
        return NULL;
    for (int c = 0; c < task->classes; c++) {
        const double rows = bl_sum_value(&sums[c][1]);
        share[c] = rows > 0 ? fmin(bl_sum_value(&sums[c][0]) / rows, 1) : 1;
    }
    return share;
}

bool bl_judge_on_real_rows(bl_context *ctx, bl_pool *pool, const double *totals, bl_task *task,
                           bool *done)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *given = task->part->table;
    bl_table *table = bl_copy(pool, given, 1, sizeof *table);
    double *weight = BL_NEW(pool, double, given->rows.count);
    totals = totals ? totals : bl_class_weights(ctx, scratch, given);
    if (!table || !weight || !totals)
        return false;
    for (int64_t row = 0; row < given->rows.count; row++)
        weight[row] = given->synthetic && given->synthetic[row] ? 0 : bl_row_weight(given, row);
    table->weight = weight;
    const double *real = bl_class_weights(ctx, scratch, table);
    *done = real != NULL;
    for (int c = 0; real && c < task->classes; c++)
        *done &= real[c] > 0 || !(totals[c] > 0);
    if (!*done)
        return real != NULL;
    for (int64_t row = 0; row < given->rows.count; row++)
        weight[row] *=
            totals[given->label[row]] > 0 ? totals[given->label[row]] / real[given->label[row]] : 0;
    task->part->table = table;
    return bl_scale_part(ctx, (double)table->rows.total, task->part);
}

static double log_growth(double whole, double seen)
{
    return whole > 0 ? -bl_log(fmax(seen / whole, LEAST_SEEN)) : 0;
}

void bl_share_correction(const double *whole, const double *seen, int classes, float *correction)
{
    const double first = log_growth(whole[0], seen[0]);
    for (int c = classes == 2; c < classes; c++)
        correction[c - (classes == 2)] = (float)(log_growth(whole[c], seen[c]) - first);
}

float *bl_member_corrections(bl_context *ctx, bl_pool *pool, const bl_task *task)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t classes = task->classes, cells = task->folds * classes;
    bl_sum *sums = BL_NEW(scratch, bl_sum, cells);
    double *held = BL_NEW(scratch, double, cells), *whole = BL_NEW(scratch, double, classes);
    float *correction = BL_NEW(pool, float, (int64_t)task->folds *bl_outputs(task->classes));
    if (!sums || !held || !whole || task->folds == 1)
        return bl_ok(ctx) ? correction : NULL;
    for (const bl_part *part = task->part; part < task->part + task->parts; part++)
        for (int64_t row = 0; row < part->table->rows.count; row++)
            bl_sum_add(&sums[part->fold[row] * classes + bl_part_label(part, row)],
                       bl_part_weight(part, row));
    if (!bl_sum_reduce(ctx, sums, cells, held))
        return NULL;
    for (int64_t cell = 0; cell < cells; cell++)
        whole[cell % classes] += held[cell];
    for (int64_t cell = 0; cell < cells; cell++)
        held[cell] = whole[cell % classes] - held[cell];
    for (int64_t k = 0; k < task->folds; k++)
        bl_share_correction(whole, held + k * classes, task->classes,
                            correction + k * bl_outputs(task->classes));
    return correction;
}

static bool sample_part(bl_context *ctx, bl_pool *pool, uint64_t seed, int64_t rows, bl_part *part)
{
    bl_table whole = *part->table, *taken = BL_NEW(pool, bl_table, 1);
    whole.label = part->label;
    const int64_t *ids = NULL;
    if (!taken || !bl_sample_by_weight(ctx, pool, &whole, seed, rows, NULL, taken, &ids))
        return false;
    part->table = taken;
    part->label = taken->label;
    part->fold = bl_fetch_optional(pool, whole.rows, part->fold, 1, ids, taken->rows.count);
    part->weight_factor *= (double)whole.rows.total / (double)taken->rows.total;
    return bl_ok(ctx);
}

bool bl_sample_task(bl_context *ctx, bl_pool *pool, const bl_task *task, int64_t rows,
                    bl_task *sample)
{
    const bl_stream stream = bl_stream_for(task->seed, "task.sample");
    *sample = *task;
    for (int p = 0; p < task->parts; p++)
        if (task->part[p].table->rows.total > rows &&
            !sample_part(ctx, pool, bl_substream(stream, p).key, rows, &sample->part[p]))
            return false;
    const double kept = (double)bl_task_rows(sample) / (double)bl_task_rows(task);
    for (int p = 0; p < task->parts; p++)
        sample->part[p].weight_factor *= kept;
    return true;
}
