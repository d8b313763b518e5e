#include "learn/holdout.h"

#include <math.h>

#include "core/collective.h"
#include "core/elementary.h"
#include "core/random.h"
#include "kernel/elementary.h"

enum {
    LOTS = 256,
    USUAL_LOTS = 38,       /* 15% */
    AMPLE_WATCHED = 20000, /* rows of the rarer class; more would not change when to stop */
    FEWEST_WATCHED = 10    /* fewer would stop by chance */
};

/* A floor under probabilities, which also bounds the loss where weights are negative. */
static const float least_probability = 1e-7F;

/* Between logits. It keeps probabilities well clear of subnormal numbers, which are slow. */
static const float widest_gap = 40;

/* A fall in the loss by a smaller share of its first value counts as none. */
static const double least_gain = 2e-4;

bl_training_row *bl_examples_of(bl_context *ctx, bl_pool *pool, const bl_task *task, int32_t *count)
{
    int64_t total = 0;
    for (int p = 0; p < task->parts; p++)
        total += task->part[p].table->rows.count;
    if (total > INT32_MAX / 2) {
        bl_record_failure(ctx, BALLAST_ERR_MEMORY,
                          "%lld rows on one rank are too many to train on; use more ranks",
                          (long long)total);
        return NULL;
    }
    bl_training_row *examples = BL_NEW(pool, bl_training_row, total);
    if (!examples)
        return NULL;

    bl_stream stream = bl_stream_for(task->seed, "holdout.lot");
    bl_training_row *next = examples;
    for (int p = 0; p < task->parts; p++) {
        const bl_part *part = &task->part[p];
        const bl_table *table = part->table;
        for (int64_t row = 0; row < table->rows.count; row++) {
            int64_t key = table->fold_key ? (int64_t)table->fold_key[row] : table->rows.first + row;
            *next++ = (bl_training_row){.weight = (float)bl_part_weight(part, row),
                                        .label = (int16_t)bl_part_label(part, row),
                                        .fold = part->fold[row],
                                        .lot = (uint8_t)bl_random_bits(stream, key, 0)};
        }
    }
    *count = (int32_t)total;
    return examples;
}

/* Collective. The rows in the second largest class of a list, and in all classes. */
static bool count_rows(bl_context *ctx, int classes, const bl_training_row *examples,
                       bl_row_list list, int64_t *rare, int64_t *all)
{
    int64_t counts[BL_MAX_LEARNED_CLASSES] = {0};
    for (int32_t i = 0; i < list.count; i++)
        counts[examples[list.rows[i]].label]++;
    if (!bl_total(ctx, counts, classes))
        return false;
    int64_t largest = 0;
    *rare = *all = 0;
    for (int c = 0; c < classes; c++) {
        *rare = BL_MAX(*rare, BL_MIN(largest, counts[c]));
        largest = BL_MAX(largest, counts[c]);
        *all += counts[c];
    }
    return true;
}

/* Collective. Moves rows from train to watch, unless either would be left with too few. */
static bool set_aside(bl_context *ctx, bl_pool *pool, int classes, const bl_training_row *examples,
                      bl_holdout *holdout)
{
    bl_row_list *train = &holdout->train, *watch = &holdout->watch;
    bl_row_list kept = {BL_NEW(pool, int32_t, train->count), 0};
    watch->rows = BL_NEW(pool, int32_t, train->count);
    if (!kept.rows || !watch->rows)
        return false;
    int64_t lots = bl_divide_up((int64_t)LOTS * AMPLE_WATCHED, BL_MAX(holdout->rare_rows, 1));
    int64_t rare_watched, watched, rare_kept, all_kept;
    for (lots = BL_MIN(lots, USUAL_LOTS);; lots += (lots + 3) / 4) {
        kept.count = watch->count = 0;
        for (int32_t i = 0; i < train->count; i++) {
            bl_row_list *list = examples[train->rows[i]].lot < lots ? watch : &kept;
            list->rows[list->count++] = train->rows[i];
        }
        if (!count_rows(ctx, classes, examples, *watch, &rare_watched, &watched))
            return false;
        /* With few fold keys, the first lots may have drawn none. */
        if (rare_watched >= FEWEST_WATCHED || holdout->rare_rows < 10 * (int64_t)FEWEST_WATCHED ||
            lots >= LOTS)
            break;
    }
    if (!count_rows(ctx, classes, examples, kept, &rare_kept, &all_kept))
        return false;
    holdout->watching =
        rare_watched >= FEWEST_WATCHED && rare_kept >= BL_MAX(rare_watched / 2, FEWEST_WATCHED);
    if (!holdout->watching) {
        watch->count = 0;
        return true;
    }
    bl_release(pool, train->rows);
    *train = kept;
    holdout->rare_rows = rare_kept;
    holdout->rows = all_kept;
    return true;
}

/* Collective. The weights' totals, and the prior. */
static bool weigh_rows(bl_context *ctx, bl_pool *pool, int classes, const bl_training_row *examples,
                       bl_holdout *holdout)
{
    enum { SQUARES, NEGATIVE, CLASS };
    bl_sum *sums = BL_NEW(pool, bl_sum, CLASS + classes);
    double *totals = BL_NEW(pool, double, CLASS + classes);
    holdout->prior = BL_NEW(pool, float, classes);
    if (!sums || !totals || !holdout->prior)
        return false;
    for (int32_t i = 0; i < holdout->train.count; i++) {
        bl_training_row example = examples[holdout->train.rows[i]];
        double weight = example.weight;
        bl_sum_add(&sums[CLASS + example.label], weight);
        bl_sum_add(&sums[SQUARES], weight * weight);
        if (weight < 0)
            bl_sum_add(&sums[NEGATIVE], -weight);
    }
    if (!bl_sum_reduce(ctx, sums, CLASS + classes, totals))
        return false;

    holdout->negative = totals[NEGATIVE] > 0;
    holdout->magnitude = 2 * totals[NEGATIVE];
    for (int c = 0; c < classes; c++)
        holdout->magnitude += totals[CLASS + c];
    if (holdout->rows == 0)
        return true;
    holdout->effective_rows = holdout->magnitude * holdout->magnitude / totals[SQUARES];

    /* A class without rows, or without a positive net weight, gets a tenth of a row. */
    double least = 0.1 * holdout->magnitude / (double)holdout->rows;
    double base = classes == 2 ? fmax(totals[CLASS], least) : holdout->magnitude;
    int outputs = bl_outputs(classes);
    for (int k = 0; k < outputs; k++)
        holdout->prior[k] =
            (float)bl_log(fmax(totals[CLASS + bl_class_of_output(k, outputs)], least) / base);
    return true;
}

bool bl_holdout_of(bl_context *ctx, bl_pool *pool, const bl_task *task,
                   const bl_training_row *examples, int32_t count, int member, bool watch,
                   bl_holdout *holdout)
{
    *holdout = (bl_holdout){.train.rows = BL_NEW(pool, int32_t, count)};
    bl_row_list *train = &holdout->train;
    if (!train->rows)
        return false;
    for (int32_t row = 0; row < count; row++) {
        train->rows[train->count] = row;
        train->count +=
            examples[row].weight != 0 && (task->folds == 1 || examples[row].fold != member);
    }
    return count_rows(ctx, task->classes, examples, *train, &holdout->rare_rows, &holdout->rows) &&
           (!watch || set_aside(ctx, pool, task->classes, examples, holdout)) &&
           weigh_rows(ctx, pool, task->classes, examples, holdout);
}

static void sigmoid(const bl_context *ctx, float *logits, int64_t rows, int stride)
{
    for (int64_t first = 0; first < rows; first += BL_BLOCK_ROWS) {
        int64_t count = BL_MIN(rows - first, BL_BLOCK_ROWS);
        float *block = logits + first * stride;
        float odds[BL_BLOCK_ROWS] = {0};
        for (int64_t i = 0; i < count; i++)
            odds[i] = BL_MIN(-block[i * stride], widest_gap);
        ctx->kernels->elementary->exp32(odds, count, odds);
        for (int i = 0; i < BL_BLOCK_ROWS; i++)
            odds[i] = 1 / (1 + odds[i]);
        for (int64_t i = 0; i < count; i++)
            block[i * stride] = odds[i];
    }
}

void bl_softmax32(const bl_context *ctx, float *logits, int64_t rows, int outputs, int stride)
{
    if (outputs == 1) {
        sigmoid(ctx, logits, rows, stride);
        return;
    }
    for (float *row = logits; row < logits + rows * stride; row += stride) {
        float top = row[0];
        for (int k = 1; k < outputs; k++)
            top = BL_MAX(top, row[k]);
        for (int k = 0; k < outputs; k++)
            row[k] = BL_MAX(row[k] - top, -widest_gap);
    }
    ctx->kernels->elementary->exp32(logits, rows * stride, logits);
    for (float *row = logits; row < logits + rows * stride; row += stride) {
        float total = 0;
        for (int k = 0; k < outputs; k++)
            total += row[k];
        float inverse = 1 / total;
        for (int k = 0; k < outputs; k++)
            row[k] *= inverse;
    }
}

void bl_add_log_loss(const bl_context *ctx, const bl_training_row *examples, bl_row_list list,
                     const float *probability, int outputs, int stride, bl_sum *loss)
{
    float likelihood[BL_BLOCK_ROWS];
    for (int32_t first = 0; first < list.count; first += BL_BLOCK_ROWS) {
        const int32_t *rows = list.rows + first;
        int count = BL_MIN(list.count - first, BL_BLOCK_ROWS);
        for (int i = 0; i < count; i++) {
            int label = examples[rows[i]].label;
            const float *given = probability + (int64_t)rows[i] * stride;
            float p = outputs == 1 ? fabsf(given[0] - (float)(1 - label)) : given[label];
            likelihood[i] = BL_MAX(p, least_probability);
        }
        ctx->kernels->elementary->log32(likelihood, count, likelihood);
        for (int i = 0; i < count; i++)
            bl_sum_add(loss, -(double)examples[rows[i]].weight * (double)likelihood[i]);
    }
}

bool bl_note_loss(bl_progression *progression, double loss)
{
    if (!progression->started) {
        *progression = (bl_progression){
            .margin = least_gain * fabs(loss), .best = loss, .mark = loss, .started = true};
        return true;
    }
    progression->rounds++;
    progression->idle++;
    if (loss < progression->mark - progression->margin) {
        progression->mark = loss;
        progression->idle = 0;
    }
    if (!(loss < progression->best))
        return false;
    progression->best = loss;
    progression->best_round = progression->rounds;
    return true;
}

int bl_next_scored_rows(const bl_table *table, const uint8_t *member, int scorer, int64_t *cursor,
                        int64_t *rows)
{
    int count = 0;
    int64_t row = *cursor;
    for (; row < table->rows.count && count < BL_BLOCK_ROWS; row++) {
        rows[count] = row;
        count += !member || member[row] == scorer;
    }
    *cursor = row;
    return count;
}
