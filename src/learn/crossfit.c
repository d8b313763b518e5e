#include "learn/crossfit.h"

#include <math.h>

#include "comm/collective.h"
#include "kernel/elementary.h"
#include "learn/task.h"
#include "table/classes.h"

const ballast_option bl_folds_option =
    BL_INTEGER_OPTION("folds", "5", 2, BL_MAX_FOLDS, "cross-fitting folds");

bl_training bl_option_training(bl_options *options, const ballast_option *learner)
{
    bl_training training = {bl_tuned_learner(bl_option_method(options, learner), options)};
    training.folds = (int)bl_option_integer(options, &bl_folds_option);
    training.seed = bl_option_seed(options);
    return training;
}

/* With all rows in one fold, the member that scores them would have seen nothing. */
static bool require_several_folds(bl_context *ctx, const bl_part *part, int folds)
{
    if (!part->table->unit || folds == 1)
        return true;
    int64_t rows[BL_MAX_FOLDS] = {0};
    for (int64_t row = 0; row < part->table->rows.count; row++)
        rows[part->fold[row]]++;
    if (!bl_total(ctx, rows, folds))
        return false;
    for (int k = 0; k < folds; k++)
        if (rows[k] == part->table->rows.total)
            return bl_fail(
                ctx, BALLAST_ERR_INPUT,
                part->table->fold_key
                    ? "{fold-by} puts all rows of a table in one fold, which leaves none to learn "
                      "from; choose a column with more distinct values"
                    : "all rows of a table were resampled from one, which leaves none to "
                      "hold out; give the rows from before resampling");
    return true;
}

/* Deals the folds, and gives each part an equal share of the weight. */
static bool complete_task(bl_context *ctx, bl_pool *pool, const bl_training *training,
                          bl_task *task)
{
    task->folds = training->folds;
    task->seed = training->seed;
    task->tuning = training->learner ? training->learner->tuning : NULL;
    task->bold = training->learner && training->learner->bold;
    if (!bl_deal_task(ctx, pool, task))
        return false;
    for (int p = 0; p < task->parts; p++)
        if (!bl_scale_part(ctx, (double)bl_task_rows(task) / task->parts, &task->part[p]) ||
            !require_several_folds(ctx, &task->part[p], task->folds))
            return false;
    return true;
}

bool bl_label_varies(const bl_mean *label)
{
    return !(sqrt(label->variance) <= 1e-14 * fabs(label->value));
}

static bool response_task(bl_context *ctx, bl_pool *pool, const bl_training *training,
                          const bl_table *table, bl_task *task)
{
    *task = (bl_task){.part = {{.table = table}}, .parts = 1, .classes = BL_REGRESSION};
    if (!complete_task(ctx, pool, training, task))
        return false;
    const bl_mean label = bl_mean_of(ctx, table, NULL, table->response);
    task->part->centre = label.value;
    task->part->spread = sqrt(label.variance);
    if (!isfinite(label.value + label.variance))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the labels are too large to be squared; remove rows whose label is a "
                       "placeholder, or use a larger unit");
    return bl_label_varies(&label) ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "every row has the label %g, so there is nothing to learn; check {label}",
                   label.value);
}

bool bl_label_task(bl_context *ctx, bl_pool *pool, const bl_training *training,
                   const bl_table *table, bl_task *task)
{
    if (table->response)
        return response_task(ctx, pool, training, table, task);
    const int classes = table->label ? table->classes.count : 0;
    if (classes < 2)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "a classifier needs two classes or more, and the labels have %d; check {label}",
            classes);
    if (classes > BL_MAX_LEARNED_CLASSES)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the labels have %d classes, and a classifier takes at most %d; check "
                       "{label}, merge classes, or add {continuous} if they are a quantity",
                       classes, BL_MAX_LEARNED_CLASSES);
    *task = (bl_task){
        .part = {{.table = table, .label = table->label}}, .parts = 1, .classes = classes};
    return complete_task(ctx, pool, training, task);
}

bool bl_domain_task(bl_context *ctx, bl_pool *pool, const bl_training *training,
                    const bl_table *source, const bl_table *target, bl_task *task)
{
    *task = (bl_task){.part = {{.table = source}, {.table = target, .common_label = 1}},
                      .parts = 2,
                      .classes = 2};
    return complete_task(ctx, pool, training, task);
}

bool bl_crossfit(bl_context *ctx, bl_pool *pool, const bl_training *training, const bl_table *table,
                 bl_fit *fit)
{
    BL_SCRATCH(scratch, ctx);
    bl_task task;
    return bl_label_task(ctx, scratch, training, table, &task) &&
           bl_fit_task(ctx, pool, training->learner, &task, fit);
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
    for (int64_t row = 0; row < rows; row++)
        bl_scale_to_sum_one(probability + row * classes, classes);
}

double *bl_new_probabilities(bl_pool *pool, const double *logits, int64_t rows, int classes)
{
    double *probability = logits ? BL_NEW(pool, double, rows *classes) : NULL;
    if (probability)
        bl_probabilities(pool->ctx, logits, rows, classes, probability);
    return probability;
}
