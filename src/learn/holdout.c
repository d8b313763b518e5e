#include "learn/holdout.h"

#include <math.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "kernel/elementary.h"
#include "learn/task.h"

enum {
    USUAL_BUCKETS = 38,    /* 15% */
    AMPLE_WATCHED = 20000, /* rows of the rarer class; more would not change when to stop */
    FEWEST_WATCHED = 10    /* fewer would stop by chance */
};

static const float least_probability = 1e-7F;

/* Of a class's share; see bl_holdout. */
static const double floor_of_share = 0.01;

/* Between logits. It keeps probabilities well clear of subnormal numbers, which are slow. */
static const float widest_gap = 40;

/* A fall in the loss by a smaller share of its first value counts as none. */
static const double least_gain = 2e-4;

bl_training_row *bl_examples_of(bl_context *ctx, bl_pool *pool, const bl_task *task, int32_t *count)
{
    int64_t total = 0;
    for (int p = 0; p < task->parts; p++)
        total += task->part[p].table->rows.count;
    if (total > INT32_MAX / 2)
        return bl_fail_null(ctx, BALLAST_ERR_MEMORY,
                            "%lld rows on one rank are too many to train on; use more ranks",
                            (long long)total);
    BL_SCRATCH(scratch, ctx);
    bl_table tables[BL_MAX_PARTS];
    uint8_t *bucket[BL_MAX_PARTS] = {0};
    bl_task_tables(task, tables);
    bl_training_row *examples = BL_NEW(pool, bl_training_row, total), *next = examples;
    if (!examples || !bl_deal_buckets(ctx, scratch, tables, task->parts, task->seed, bucket))
        return NULL;
    for (int p = 0; p < task->parts; p++) {
        const bl_part *part = &task->part[p];
        for (int64_t row = 0; row < part->table->rows.count; row++) {
            *next++ = (bl_training_row){.weight = (float)bl_part_weight(part, row),
                                        .label = (int16_t)bl_part_label(part, row),
                                        .fold = part->fold[row],
                                        .synthetic =
                                            part->table->synthetic && part->table->synthetic[row],
                                        .bucket = bucket[p][row]};
        }
    }
    *count = (int32_t)total;
    return examples;
}

/* The rows of a task, as a holdout counts them. */
typedef struct task_rows {
    bl_context *ctx;
    int classes;
    const bl_training_row *examples;
    int32_t count;
    /* Per class: the share of its rows, and of its real rows, that are no copies. */
    const double *distinct, *distinct_real;
} task_rows;

/* Collective. The rows in the second largest class of a list, and in all classes. */
static bool count_rows(const task_rows *s, bl_row_list list, const double *share, int64_t *rare,
                       int64_t *all)
{
    int64_t counts[BL_MAX_LEARNED_CLASSES] = {0};
    for (int32_t i = 0; i < list.count; i++)
        counts[s->examples[list.rows[i]].label]++;
    if (!bl_total(s->ctx, counts, s->classes))
        return false;
    int64_t largest = 0;
    *rare = *all = 0;
    for (int c = 0; c < s->classes; c++) {
        const int64_t distinct = (int64_t)ceil((double)counts[c] * share[c]);
        *rare = BL_MAX(*rare, BL_MIN(largest, distinct));
        largest = BL_MAX(largest, distinct);
        *all += distinct;
    }
    if (s->classes == BL_REGRESSION)
        *rare = *all / 2;
    return true;
}

/* Collective. Moves rows from train to watch, unless either would be left with too few. */
static bool set_aside(bl_pool *pool, const task_rows *s, bl_holdout *holdout)
{
    bl_row_list *train = &holdout->train, *watch = &holdout->watch;
    bl_row_list kept = {BL_NEW(pool, int32_t, train->count), 0};
    watch->rows = BL_NEW(pool, int32_t, train->count);
    if (!kept.rows || !watch->rows)
        return false;
    int64_t buckets =
        bl_divide_up((int64_t)BL_BUCKETS * AMPLE_WATCHED, BL_MAX(holdout->rare_rows, 1));
    int64_t rare_watched, watched, rare_kept, all_kept;
    for (buckets = BL_MIN(buckets, USUAL_BUCKETS);; buckets += (buckets + 3) / 4) {
        kept.count = watch->count = 0;
        for (int32_t i = 0; i < train->count; i++) {
            const bl_training_row example = s->examples[train->rows[i]];
            bl_row_list *list = example.bucket < buckets ? watch : &kept;
            list->rows[list->count] = train->rows[i];
            list->count += list == &kept || !example.synthetic;
        }
        if (!count_rows(s, *watch, s->distinct_real, &rare_watched, &watched))
            return false;
        /* With few units, the first buckets may have drawn none. */
        if (rare_watched >= FEWEST_WATCHED || holdout->rare_rows < 10 * (int64_t)FEWEST_WATCHED ||
            buckets >= BL_BUCKETS)
            break;
    }
    if (!count_rows(s, kept, s->distinct, &rare_kept, &all_kept))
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

/* The sums of weights that each class has. */
enum { TRAINED, WATCHED, WHOLE, SQUARES, NEGATIVE, KINDS };

static double *sum_weights(bl_pool *pool, const task_rows *s, const bl_holdout *holdout)
{
    const int64_t classes = s->classes;
    bl_sum *sums = BL_NEW(pool, bl_sum, KINDS * classes);
    double *totals = BL_NEW(pool, double, KINDS *classes);
    if (!sums || !totals)
        return NULL;
    for (int32_t i = 0; i < s->count; i++)
        bl_sum_add(&sums[WHOLE * classes + s->examples[i].label], s->examples[i].weight);
    for (int32_t i = 0; i < holdout->watch.count; i++) {
        const bl_training_row example = s->examples[holdout->watch.rows[i]];
        bl_sum_add(&sums[WATCHED * classes + example.label], example.weight);
    }
    for (int32_t i = 0; i < holdout->train.count; i++) {
        const bl_training_row example = s->examples[holdout->train.rows[i]];
        const double weight = example.weight;
        bl_sum_add(&sums[TRAINED * classes + example.label], weight);
        bl_sum_add(&sums[SQUARES * classes + example.label], weight * weight);
        if (weight < 0)
            bl_sum_add(&sums[NEGATIVE * classes + example.label], -weight);
    }
    return bl_sum_reduce(s->ctx, sums, KINDS * classes, totals) ? totals : NULL;
}

/* Collective. The weights' totals, and all that follows from the class shares. */
static bool weigh_rows(bl_pool *pool, const task_rows *s, bl_holdout *holdout)
{
    const int64_t classes = s->classes;
    const double *totals = sum_weights(pool, s, holdout);
    holdout->prior = BL_NEW(pool, float, classes);
    holdout->correction = BL_NEW(pool, float, classes);
    holdout->floor = BL_NEW(pool, float, classes);
    holdout->watch_factor = BL_NEW(pool, float, classes);
    if (!totals || !bl_ok(s->ctx))
        return false;
    if (holdout->rows == 0)
        return true;
    const double *trained = totals + TRAINED * classes, *watched = totals + WATCHED * classes;
    double squares = 0;
    for (int c = 0; c < classes; c++) {
        holdout->negative |= totals[NEGATIVE * classes + c] > 0;
        holdout->magnitude += trained[c] + 2 * totals[NEGATIVE * classes + c];
        squares += totals[SQUARES * classes + c] / s->distinct[c];
        holdout->watch_factor[c] =
            (float)(trained[c] > 0 && watched[c] > 0 ? trained[c] / watched[c] : 1);
    }
    holdout->effective_rows = holdout->magnitude * holdout->magnitude / squares;
    bl_share_correction(totals + WHOLE * classes, trained, s->classes, holdout->correction);

    /* A class without rows, or without a positive net weight, gets a tenth of a row. */
    double least = 0.1 * holdout->magnitude / (double)holdout->rows;
    double base = classes == 2 ? fmax(trained[0], least) : holdout->magnitude;
    int outputs = bl_outputs(s->classes);
    for (int c = 0; c < classes; c++)
        holdout->floor[c] = (float)(floor_of_share * fmax(trained[c], least) / holdout->magnitude);
    for (int k = 0; classes != BL_REGRESSION && k < outputs; k++)
        holdout->prior[k] =
            (float)bl_log(fmax(trained[bl_class_of_output(k, outputs)], least) / base);
    return true;
}

bool bl_holdout_of(bl_context *ctx, bl_pool *pool, const bl_task *task,
                   const bl_training_row *examples, int32_t count, int member, bool watch,
                   bl_holdout *holdout)
{
    task_rows s = {ctx,
                   task->classes,
                   examples,
                   count,
                   bl_distinct_shares(ctx, pool, task, false),
                   bl_distinct_shares(ctx, pool, task, true)};
    *holdout = (bl_holdout){.train.rows = BL_NEW(pool, int32_t, count)};
    bl_row_list *train = &holdout->train;
    if (!train->rows || !s.distinct)
        return false;
    for (int32_t row = 0; row < count; row++) {
        train->rows[train->count] = row;
        train->count +=
            examples[row].weight != 0 && (task->folds == 1 || examples[row].fold != member);
    }
    return s.distinct_real &&
           count_rows(&s, *train, s.distinct, &holdout->rare_rows, &holdout->rows) &&
           (!watch || set_aside(pool, &s, holdout)) && weigh_rows(pool, &s, holdout);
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

void bl_add_log_loss(const bl_context *ctx, const bl_holdout *holdout,
                     const bl_training_row *examples, bl_row_list list, const float *probability,
                     int outputs, int stride, bl_sum *loss)
{
    float likelihood[BL_BLOCK_ROWS];
    for (int32_t first = 0; first < list.count; first += BL_BLOCK_ROWS) {
        const int32_t *rows = list.rows + first;
        int count = BL_MIN(list.count - first, BL_BLOCK_ROWS);
        for (int i = 0; i < count; i++) {
            int label = examples[rows[i]].label;
            const float *given = probability + (int64_t)rows[i] * stride;
            float p = bl_own_probability(given, outputs, label);
            likelihood[i] =
                BL_MAX(p, examples[rows[i]].weight < 0 ? holdout->floor[label] : least_probability);
        }
        ctx->kernels->elementary->log32(likelihood, count, likelihood);
        int64_t small_terms = 0; /* in fixed point, which is quicker and as blind to order */
        for (int i = 0; i < count; i++) {
            const bl_training_row example = examples[rows[i]];
            const double term = -(double)(example.weight * holdout->watch_factor[example.label]) *
                                (double)likelihood[i];
            if (fabs(term) < 0x1p10)
                small_terms += (int64_t)(term * 0x1p34);
            else
                bl_sum_add(loss, term);
        }
        bl_sum_add(loss, (double)small_terms * 0x1p-34);
    }
}

bool bl_note_loss(bl_stopping *stopping, double loss)
{
    if (!stopping->started) {
        *stopping = (bl_stopping){
            .margin = least_gain * fabs(loss), .best = loss, .mark = loss, .started = true};
        return true;
    }
    stopping->rounds++;
    stopping->idle++;
    if (loss < stopping->mark - stopping->margin) {
        stopping->mark = loss;
        stopping->idle = 0;
    }
    if (!(loss < stopping->best))
        return false;
    stopping->best = loss;
    stopping->best_round = stopping->rounds;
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
