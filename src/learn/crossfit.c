#include "learn/crossfit.h"

#include "core/classes.h"
#include "core/collective.h"
#include "kernel/elementary.h"
#include "learn/task.h"

int bl_option_folds(bl_options *options)
{
    return (int)bl_option_integer(options, "folds", 5, 2, BL_MAX_FOLDS);
}

bl_training bl_option_training(bl_options *options, const char *learner)
{
    BL_SCRATCH(scratch, options->ctx);
    const char *names = "";
    int fallback = 0;
    for (int i = 0; bl_learner_at(i); i++) {
        names = bl_add_choice(scratch, names, bl_learner_at(i)->name);
        fallback = bl_learner_at(i) == bl_learner_named(learner) ? i : fallback;
    }
    bl_training training = {
        .learner = bl_learner_at(bl_option_choice(options, "learner", names, fallback))};
    training.folds = bl_option_folds(options);
    training.seed = bl_option_seed(options);
    return training;
}

/* The rows of each class are shuffled and dealt in turn, going on where the last class ended. */
static bool deal_classes(bl_context *ctx, const bl_table *table, bl_stream stream, int folds,
                         uint8_t *fold)
{
    BL_SCRATCH(scratch, ctx);
    const int classes = table->classes.count;
    const int64_t *size = bl_class_counts(ctx, scratch, table);
    int64_t *next = BL_NEW(scratch, int64_t, classes), *start = BL_NEW(scratch, int64_t, classes);
    if (!size || !next || !start)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        next[table->label[row]]++;
    if (!bl_total_before(ctx, next, classes))
        return false;
    for (int c = 1; c < classes; c++)
        start[c] = start[c - 1] + size[c - 1];
    for (int64_t row = 0; row < table->rows.count; row++) {
        const int c = table->label[row];
        const int64_t place = bl_random_permute(bl_substream(stream, c), next[c]++, size[c]);
        fold[row] = (uint8_t)((start[c] + place) % folds);
    }
    return true;
}

uint8_t *bl_assign_folds(bl_context *ctx, bl_pool *pool, const bl_training *training,
                         const bl_table *table)
{
    const bl_stream stream = bl_stream_for(training->seed, "fold");
    uint8_t *fold = BL_NEW(pool, uint8_t, table->rows.count);
    if (!fold || training->folds == 1)
        return fold;
    if (training->stratified && !table->fold_key)
        return deal_classes(ctx, table, stream, training->folds, fold) ? fold : NULL;
    for (int64_t row = 0; row < table->rows.count; row++) {
        int64_t key = table->fold_key ? (int64_t)table->fold_key[row] : table->rows.first + row;
        fold[row] = (uint8_t)bl_random_below(stream, key, 0, training->folds);
    }
    return fold;
}

/* With all rows in one fold, the member that scores them would have seen nothing. */
static bool require_several_folds(bl_context *ctx, const bl_part *part, int folds)
{
    if (!part->table->fold_key || folds == 1)
        return true;
    int64_t rows[BL_MAX_FOLDS] = {0};
    for (int64_t row = 0; row < part->table->rows.count; row++)
        rows[part->fold[row]]++;
    if (!bl_total(ctx, rows, folds))
        return false;
    for (int k = 0; k < folds; k++)
        if (rows[k] == part->table->rows.total)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "--fold-by puts all rows of a table in one fold, which leaves none to "
                           "learn from; choose a column with more distinct values");
    return true;
}

static bool complete_part(bl_context *ctx, bl_pool *pool, const bl_training *training,
                          double weight, bl_part *part)
{
    part->fold = bl_assign_folds(ctx, pool, training, part->table);
    return part->fold && bl_scale_part(ctx, weight, part) &&
           require_several_folds(ctx, part, training->folds);
}

bool bl_label_task(bl_context *ctx, bl_pool *pool, const bl_training *training,
                   const bl_table *table, bl_task *task)
{
    const int classes = table->label ? table->classes.count : 0;
    if (classes < 2)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "a classifier needs two classes or more, and the labels have %d; check "
                       "--label",
                       classes);
    if (classes > BL_MAX_LEARNED_CLASSES)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the labels have %d classes, and a classifier takes at most %d; check "
                       "--label, or merge classes",
                       classes, BL_MAX_LEARNED_CLASSES);
    *task = (bl_task){.part = {{.table = table, .label = table->label}},
                      .parts = 1,
                      .classes = classes,
                      .folds = training->folds,
                      .seed = training->seed};
    return complete_part(ctx, pool, training, (double)table->rows.total, &task->part[0]);
}

bool bl_domain_task(bl_context *ctx, bl_pool *pool, const bl_training *training,
                    const bl_table *source, const bl_table *target, bl_task *task)
{
    *task = (bl_task){.part = {{.table = source}, {.table = target, .common_label = 1}},
                      .parts = 2,
                      .classes = 2,
                      .folds = training->folds,
                      .seed = training->seed};
    bl_training plain = *training;
    plain.stratified = false;
    const double half = (double)bl_task_rows(task) / 2;
    return complete_part(ctx, pool, &plain, half, &task->part[0]) &&
           complete_part(ctx, pool, &plain, half, &task->part[1]);
}

bool bl_crossfit(bl_context *ctx, bl_pool *pool, const bl_training *training, const bl_table *table,
                 bl_scores *scores)
{
    BL_SCRATCH(scratch, ctx);
    bl_task task;
    bl_fit fit;
    if (!bl_label_task(ctx, scratch, training, table, &task) ||
        !bl_fit_task(ctx, pool, training->learner, &task, &fit))
        return false;
    *scores = (bl_scores){.model = fit.model, .held_out = fit.held_out[0]};
    return bl_agree(ctx);
}

void bl_probabilities(const bl_context *ctx, const double *logits, int64_t rows, int classes,
                      double *probability)
{
    for (int64_t row = 0; row < rows; row++) {
        const double pair[2] = {0, logits[row]};
        const double *in = classes == 2 ? pair : logits + row * classes;
        double top = in[0];
        for (int c = 1; c < classes; c++)
            top = BL_MAX(top, in[c]);
        for (int c = 0; c < classes; c++)
            probability[row * classes + c] = in[c] - top;
    }
    ctx->kernels->elementary->exp64(probability, rows * classes, probability);
    for (int64_t row = 0; row < rows; row++) {
        double *own = probability + row * classes, total = 0;
        for (int c = 0; c < classes; c++)
            total += own[c];
        for (int c = 0; c < classes; c++)
            own[c] /= total;
    }
}
