/* With many units of the rarer class, the rows that one fit sets aside are enough to calibrate it.
 * With few it takes them all, so the table is cross-fitted.
 *
 * Calibration is at the class shares from before class weights and copies. A line that is right for
 * balanced classes can be far off in the tail where nearly all rows of the common class lie. */
#include "base/elementary.h"
#include "learn/calibrate.h"
#include "learn/holdout.h"
#include "learn/single_fit.h"
#include "learn/task.h"
#include "stats/frequency.h"
#include "table/points.h"

enum { FOLDS = 4, FEWEST_UNITS = 10, MANY_UNITS = 1000 };

/* In nats, besides one for each parameter. */
static const double CHANCE_GAIN = 3;

typedef struct calibrator {
    bl_context *ctx;
    bl_pool *pool; /* the model's */
    bl_training training;
    const bl_table *table;
    bl_task task;      /* of one fit on all rows */
    double *totals;    /* per class, as they were */
    double *restoring; /* per logit: moves it from the trained shares to those */
} calibrator;

static bool recall_shares(bl_pool *pool, const double *class_factor, calibrator *c)
{
    const int classes = c->task.classes, outputs = bl_outputs(classes);
    double *change = bl_distinct_shares(c->ctx, pool, &c->task, false);
    c->totals = change ? bl_class_weights(c->ctx, pool, c->table) : NULL;
    c->restoring = BL_NEW(pool, double, outputs);
    if (!c->totals || !c->restoring)
        return false;
    for (int j = 0; j < classes; j++) {
        change[j] /= class_factor[j] > 0 ? class_factor[j] : 1;
        c->totals[j] *= change[j];
    }
    for (int k = 0; k < outputs; k++)
        c->restoring[k] = bl_log(change[bl_class_of_output(k, outputs)] / change[0]);
    return true;
}

/* Rescales the model by the best line, if that gains more than least_gain nats a row. */
static bool calibrate(const calibrator *c, bl_task task, const double *logits, bool bias_only,
                      double least_gain, bl_model *model)
{
    BL_SCRATCH(scratch, c->ctx);
    const int outputs = bl_outputs(task.classes);
    double *bias = bl_copy(scratch, c->restoring, outputs, sizeof *bias);
    bool judged = false;
    if (!bias || !logits || !bl_judge_on_real_rows(c->ctx, scratch, c->totals, &task, &judged))
        return false;
    if (!judged)
        return true;
    bl_blend blend = {
        .count = 1, .logits = {{logits}}, .coefficient = {1}, .bias = bias, .bias_only = bias_only};
    if (!bl_fit_blend(c->ctx, &task, &blend))
        return false;
    for (int k = 0; k < outputs; k++)
        bias[k] -= c->restoring[k];
    if (blend.first_loss - blend.loss > least_gain)
        c->training.learner->rescale(model, blend.coefficient[0], bias);
    return true;
}

static bool calibrate_on_watched_rows(const calibrator *c, bl_model *model)
{
    bl_context *ctx = c->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_holdout holdout;
    int32_t count = 0;
    const bl_training_row *examples = bl_examples_of(ctx, scratch, &c->task, &count);
    uint8_t *watched = BL_NEW(scratch, uint8_t, count);
    if (!examples || !watched ||
        !bl_holdout_of(ctx, scratch, &c->task, examples, count, 0, true, &holdout))
        return false;
    if (!holdout.watching)
        return true;
    for (int32_t i = 0; i < holdout.watch.count; i++)
        watched[holdout.watch.rows[i]] = 1;
    bl_table rows;
    if (!bl_table_filter(ctx, scratch, c->table, watched, &rows))
        return false;
    const bl_task task = {{{&rows, rows.label}}, 1, c->task.classes, 1};
    return calibrate(c, task, bl_predict(ctx, scratch, model, &rows, NULL), false, 0, model);
}

/* A learner that stops early gives the mean of the very members that were calibrated. Any other is
 * fitted again on all rows, and left as it is unless it is clearly off. */
static bool cross_fit(const calibrator *c, int64_t units, bl_model *model)
{
    BL_SCRATCH(scratch, c->ctx);
    const bl_learner *learner = c->training.learner;
    bl_task task;
    bl_fit fit;
    if (!bl_label_task(c->ctx, scratch, &(bl_training){learner, FOLDS, c->training.seed}, c->table,
                       &task) ||
        !bl_fit_task(c->ctx, learner->stops_early ? c->pool : scratch, learner, &task, &fit))
        return false;
    *model = fit.model;
    if (learner->stops_early)
        return calibrate(c, task, fit.held_out[0], false, 0, model);
    return bl_fit_once(c->ctx, c->pool, &c->training, c->table, false, model) &&
           calibrate(c, task, fit.held_out[0], false, (CHANCE_GAIN + task.classes) / (double)units,
                     model);
}

bool bl_fit_calibrated(bl_context *ctx, bl_pool *pool, const bl_learner *learner, uint64_t seed,
                       const bl_table *table, const double *class_factor, bl_model *model)
{
    BL_SCRATCH(scratch, ctx);
    calibrator c = {ctx, pool, {learner, 1, seed}, table};
    const int64_t *units = bl_count_units(ctx, scratch, table);
    if (!units || !bl_label_task(ctx, scratch, &c.training, table, &c.task) ||
        !recall_shares(scratch, class_factor, &c))
        return false;
    int64_t largest = 0, rare = 0, all = 0;
    for (int j = 0; j < table->classes.count; j++) {
        rare = BL_MAX(rare, BL_MIN(largest, units[j]));
        largest = BL_MAX(largest, units[j]);
        all += units[j];
    }
    if (rare >= FEWEST_UNITS && rare < MANY_UNITS && !table->time)
        return cross_fit(&c, all, model);
    if (!bl_fit_once(ctx, pool, &c.training, table, false, model))
        return false;
    if (!learner->stops_early)
        return true;
    /* The blend of auto is a calibration. The latest rows set a slope, but have shares of their
     * own. */
    return (learner->fit == bl_auto_learner.fit || calibrate_on_watched_rows(&c, model)) &&
           (!table->time ||
            calibrate(&c, c.task, bl_predict(ctx, scratch, model, table, NULL), true, 0, model));
}

bl_need bl_need_to_fit_calibrated(const bl_learner *learner, bl_rows_spread table)
{
    const double rare = table.rows * table.rare_share;
    const bl_need once = bl_need_to_learn(learner, (bl_fit_size){table, 1});
    if (rare < FEWEST_UNITS || rare >= MANY_UNITS)
        return once;
    const bl_need crossed = bl_need_to_learn(learner, (bl_fit_size){table, FOLDS});
    return learner->stops_early ? crossed : bl_need_then(crossed, once);
}
