/* The learner that chooses: it cross-fits the candidates, on a sample if the task is large, keeps
 * those that lower the held-out loss of a blend of their logits, and fits them on all rows. */
#include <math.h>
#include <string.h>

#include "learn/calibrate.h"
#include "learn/crossfit.h"
#include "learn/image_encoding.h"
#include "learn/members.h"
#include "learn/task.h"
#include "linalg/vector.h"
#include "table/classes.h"
#include "table/picture.h"
#include "table/points.h"

enum { BOOST = 3, CONV, CANDIDATE_COUNT };

/* Simplest first: of two that do equally well, the earlier stays. */
static const bl_learner *const CANDIDATES[CANDIDATE_COUNT] = {
    &bl_logistic_learner, &bl_squares_learner,
    &bl_mlp_learner, [BOOST] = &bl_boost_learner, [CONV] = &bl_conv_learner};
enum { TRIAL_ROWS = 60000, TRIAL_IMAGES = 15000, TRIAL_FRACTION = 16, TRIAL_FOLDS = 3 };
enum { LATE_BUCKETS = BL_BUCKETS / 4, FEWEST_CLASS_ROWS = 10 };
enum { MOST_PLAIN_PIXELS = 16 };
enum { MOST_BOOSTED_CLASSES = 30 }; /* each class takes trees of its own */
enum { FEWEST_SCOUTED_COLUMNS = 64, FEWEST_SCOUTED_VALUES = 1 << 20, SCOUT_FOLDS = 2 };
_Static_assert((int)CANDIDATE_COUNT <= (int)BL_MAX_BLENDED, "every candidate fits in a blend");

/* To stay, a candidate must lower the total loss by more than chance would, and by a share of what
 * all of them gain together that is worth its time. */
static const double CHANCE_GAIN = 3, WORTHWHILE_SHARE = 0.005;

/* A learner that takes many times as long as the others must promise a larger share. */
static const double SCOUTED_SHARE = 0.02;

typedef struct selection {
    bl_context *ctx;
    const bl_task *task;  /* that blends are judged on */
    const bl_task *early; /* what the candidates are fitted on, if not on that task's folds */
    bool kept[CANDIDATE_COUNT];
    bl_fit fits[CANDIDATE_COUNT];
    /* Of the last blend. */
    double *coefficient, *bias, loss;
} selection;

/* On a few pixels, a convolution sees nothing that mlp does not. */
static bool is_large_enough(const int image[3])
{
    const bl_picture picture = bl_picture_of(image);
    return picture.height * picture.width > MOST_PLAIN_PIXELS;
}

static bool has_images(const bl_task *task)
{
    return bl_task_has_images(task) && is_large_enough(task->part->table->image);
}

/* The members of all candidates that are fitted one by one share out the ranks together. */
static bool fit_models(selection *c, bl_pool *pool, const bl_task *task, bool keep)
{
    BL_SCRATCH(scratch, c->ctx);
    bl_members begun[CANDIDATE_COUNT];
    int count = 0;
    for (int k = 0; k < CANDIDATE_COUNT; k++) {
        const bl_learner *learner = CANDIDATES[k];
        if (!c->kept[k])
            continue;
        c->fits[k] = (bl_fit){bl_blank_model(learner, task)};
        if (!(learner->begin ? learner->begin(pool, scratch, task, &begun[count])
                             : bl_fit_task(c->ctx, pool, learner, task, &c->fits[k])))
            return false;
        if (learner->begin)
            begun[count++].outcome = &c->fits[k];
    }
    return bl_fit_members(pool, task, begun, count, keep);
}

static bool fit_kept(selection *c, bl_pool *pool, bool final)
{
    if (!fit_models(c, pool, c->early ? c->early : c->task, final || c->early))
        return false;
    for (int k = 0; k < CANDIDATE_COUNT; k++) {
        bl_fit *fit = &c->fits[k];
        if (c->kept[k] && c->early)
            fit->held_out[0] = bl_predict(c->ctx, pool, &fit->model, c->task->part->table, NULL);
        if (c->kept[k] && !bl_score_held_out(pool, c->task, fit))
            return false;
    }
    return true;
}

static bool blend_of(selection *c, const bool *used)
{
    bl_blend blend = {.bias = c->bias};
    memset(c->bias, 0, (size_t)bl_outputs(c->task->classes) * sizeof *c->bias);
    for (int k = 0; k < CANDIDATE_COUNT; k++) {
        for (int p = 0; p < c->task->parts && used[k]; p++)
            blend.logits[blend.count][p] = c->fits[k].held_out[p];
        blend.count += used[k];
    }
    for (int i = 0; i < blend.count; i++)
        blend.coefficient[i] = 1.0 / blend.count;
    BL_SCRATCH(scratch, c->ctx);
    bl_task judged = *c->task;
    if ((judged.part->label && judged.part->table->synthetic &&
         !bl_judge_on_real_rows(c->ctx, scratch, NULL, &judged, &(bool){false})) ||
        !bl_fit_blend(c->ctx, &judged, &blend))
        return false;
    for (int k = 0, i = 0; k < CANDIDATE_COUNT; k++)
        c->coefficient[k] = used[k] ? blend.coefficient[i++] : 0;
    c->loss = blend.loss;
    return true;
}

/* Each candidate's loss on its own, after that of a constant. */
static bool measure_alone(selection *c, double *losses)
{
    for (int k = -1; k < CANDIDATE_COUNT; k++) {
        bool used[CANDIDATE_COUNT] = {0};
        losses[k + 1] = NAN;
        if (k >= 0 && !c->kept[k])
            continue;
        if (k >= 0)
            used[k] = true;
        if (!blend_of(c, used))
            return false;
        losses[k + 1] = c->loss;
    }
    return true;
}

static double margin_for(const selection *c, double share, double gain)
{
    return BL_MAX(CHANCE_GAIN / (double)bl_task_rows(c->task), share * gain);
}

static bool drop_unhelpful(selection *c, double constant_loss)
{
    if (!blend_of(c, c->kept))
        return false;
    const double best = c->loss, margin = margin_for(c, WORTHWHILE_SHARE, constant_loss - best);
    int left = 0;
    for (int k = 0; k < CANDIDATE_COUNT; k++)
        left += c->kept[k];
    for (int k = CANDIDATE_COUNT - 1; k >= 0 && left > 1; k--) {
        if (!c->kept[k])
            continue;
        c->kept[k] = false;
        if (!blend_of(c, c->kept))
            return false;
        c->kept[k] = c->loss > best + margin;
        left -= !c->kept[k];
    }
    return blend_of(c, c->kept);
}

/* On many wide rows boost takes longer than all the others together, so it is scouted. */
static bool is_boost_scouted(double rows, double columns)
{
    return columns >= FEWEST_SCOUTED_COLUMNS && rows * columns >= FEWEST_SCOUTED_VALUES;
}

/* A scout is a quick fit on few folds. It is judged on the same rows as the others. */
static bool fit_boost_alone(selection *c, bl_pool *pool, bool scout, bool final)
{
    bl_task task = c->early ? *c->early : *c->task;
    selection alone = {c->ctx, c->early ? c->task : &task, c->early ? &task : NULL,
                       .kept[BOOST] = true};
    task.quick |= scout;
    if (scout && task.folds > SCOUT_FOLDS) {
        task.folds = SCOUT_FOLDS;
        if (!bl_deal_task(c->ctx, pool, &task))
            return false;
    }
    if (!fit_kept(&alone, pool, final))
        return false;
    c->fits[BOOST] = alone.fits[BOOST];
    return true;
}

/* Fits and measures the candidates, but for a boost whose scout adds little to the others. */
static bool try_candidates(selection *c, bl_pool *pool, bool final, double *losses)
{
    if (!c->kept[BOOST] ||
        !is_boost_scouted((double)bl_task_rows(c->task), c->task->part->table->columns))
        return fit_kept(c, pool, final) && measure_alone(c, losses);
    c->kept[BOOST] = false;
    if (!fit_kept(c, pool, final) || !blend_of(c, c->kept))
        return false;
    const double without = c->loss;
    c->kept[BOOST] = true;
    if (!fit_boost_alone(c, pool, true, false) || !measure_alone(c, losses) ||
        !blend_of(c, c->kept))
        return false;
    c->kept[BOOST] = without - c->loss > margin_for(c, SCOUTED_SHARE, losses[0] - c->loss);
    return !c->kept[BOOST] || (fit_boost_alone(c, pool, false, final) && measure_alone(c, losses));
}

static void set_to_bias(double *logits, const double *bias, int outputs, int64_t rows)
{
    for (int64_t i = 0; i < rows * outputs; i += outputs)
        memcpy(logits + i, bias, (size_t)outputs * sizeof *bias);
}

static bool blend_held_out(const selection *c, bl_pool *pool, bl_fit *fit)
{
    const int outputs = bl_outputs(c->task->classes);
    for (int p = 0; p < c->task->parts; p++) {
        const int64_t rows = c->task->part[p].table->rows.count;
        fit->held_out[p] = BL_NEW(pool, double, rows *outputs);
        if (!fit->held_out[p])
            return false;
        set_to_bias(fit->held_out[p], c->bias, outputs, rows);
        for (int k = 0; k < CANDIDATE_COUNT; k++)
            if (c->kept[k])
                bl_add_multiple(fit->held_out[p], c->coefficient[k], c->fits[k].held_out[p],
                                rows * outputs);
    }
    return true;
}

/* Copies the kept models, so that what else their fits allocated can go. A model has entries for
 * conv only if that was tried. */
static bool assemble(const selection *c, bl_pool *pool, const double *losses, bl_model *model)
{
    for (int k = 0; k < CANDIDATE_COUNT; k++)
        if (c->kept[k] && !bl_model_nest(pool, model, &c->fits[k].model))
            return false;
    const int count = has_images(c->task) ? CANDIDATE_COUNT : CONV;
    return BL_MODEL_ADD(pool, model, {"blend", BALLAST_FLOAT64, count, 1, c->coefficient},
                        {"bias", BALLAST_FLOAT64, bl_outputs(model->classes), 1, c->bias},
                        {"trial_loss", BALLAST_FLOAT64, count + 1, 1, losses});
}

/* Per class, or of all rows in a regression; in pool. */
static const int64_t *count_rows(bl_pool *pool, const bl_table *table)
{
    return table->response ? &table->rows.total : bl_class_counts(pool->ctx, pool, table);
}

/* The trial becomes its latest rows, unless a class is scarce on either side. */
static bool cut_by_time(selection *c, bl_pool *pool, bl_task *trial)
{
    bl_context *ctx = c->ctx;
    const bl_table *whole = trial->part->table;
    const int64_t *all = count_rows(pool, whole);
    bl_table *tables = BL_NEW(pool, bl_table, 2);
    bl_task *tasks = BL_NEW(pool, bl_task, 2);
    uint8_t *keep = NULL;
    if (!all || !tables || !tasks || !bl_deal_buckets(ctx, pool, whole, 1, trial->seed, &keep))
        return false;
    for (int late = 0; late < 2; late++) {
        for (int64_t row = 0; row < whole->rows.count; row++)
            keep[row] = late ? !keep[row] : keep[row] >= LATE_BUCKETS;
        const int64_t *rows = bl_table_filter(ctx, pool, whole, keep, &tables[late])
                                  ? count_rows(pool, &tables[late])
                                  : NULL;
        for (int j = 0; rows && j < trial->classes; j++)
            if (all[j] > 0 && rows[j] < FEWEST_CLASS_ROWS)
                return true;
        /* A continuous label keeps the centre and the spread of the whole. */
        tasks[late] = (bl_task){{*trial->part}, 1, trial->classes, 1, trial->seed};
        tasks[late].part->table = &tables[late];
        tasks[late].part->label = tables[late].label;
        if (!rows || !bl_deal_task(ctx, pool, &tasks[late]) ||
            !bl_scale_part(ctx, (double)tables[late].rows.total, tasks[late].part))
            return false;
    }
    c->early = &tasks[0];
    *trial = tasks[1];
    return true;
}

/* A sample is not worth making unless it spares half the rows. Images take so long that a trial for
 * a single fit, whose folds would be thrown away, makes do with fewer. */
static int64_t trial_rows(int64_t rows, bool images, int folds)
{
    const int64_t wanted =
        BL_MAX(images && folds == 1 ? TRIAL_IMAGES : TRIAL_ROWS, rows / TRIAL_FRACTION);
    return rows > 2 * wanted ? wanted : rows;
}

/* Choosing takes held-out rows, so a single fit on all rows holds some out for the trial. */
static bool make_trial(bl_pool *pool, const bl_task *task, bl_task *trial, selection *c)
{
    const int64_t rows = bl_task_rows(task),
                  wanted = trial_rows(rows, has_images(task), task->folds);
    *trial = *task;
    if (wanted < rows && !bl_sample_task(c->ctx, pool, task, wanted / task->parts, trial))
        return false;
    if (task->folds == 1 && task->part->table->time && !cut_by_time(c, pool, trial))
        return false;
    if (task->folds > 1 || c->early)
        return true;
    trial->folds = TRIAL_FOLDS;
    return bl_deal_task(c->ctx, pool, trial);
}

static bool is_tried(int candidate, double classes, bool images)
{
    return candidate == CONV ? images : candidate != BOOST || classes <= MOST_BOOSTED_CLASSES;
}

static bool fit_auto(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_fit *fit)
{
    BL_SCRATCH(scratch, ctx);
    bl_task trial;
    selection c = {.ctx = ctx,
                   .task = &trial,
                   .coefficient = BL_NEW(pool, double, CANDIDATE_COUNT),
                   .bias = BL_NEW(pool, double, bl_outputs(task->classes))};
    double *losses = BL_NEW(pool, double, CANDIDATE_COUNT + 1);
    for (int k = 0; k < CANDIDATE_COUNT; k++)
        c.kept[k] = is_tried(k, task->classes, has_images(task));
    if (!c.coefficient || !c.bias || !losses || !make_trial(scratch, task, &trial, &c))
        return false;
    const bool same = bl_task_rows(&trial) == bl_task_rows(task) && trial.folds == task->folds;
    if (!try_candidates(&c, scratch, same, losses) || !drop_unhelpful(&c, losses[0]))
        return false;

    c.task = task;
    c.early = NULL;
    if (!same) {
        bl_pool_clear(scratch);
        /* A single fit has seen its rows, so it keeps the trial's blend. */
        if (!fit_kept(&c, scratch, true) || (task->folds > 1 && !blend_of(&c, c.kept)))
            return false;
    }
    return assemble(&c, pool, losses, &fit->model) && blend_held_out(&c, pool, fit);
}

/* The model's coefficients, and how many it has. */
static const double *blend_in(bl_context *ctx, const bl_model *model, int *count)
{
    const bl_model_array *blend = bl_model_find(model, "blend");
    *count = blend && blend->rows == CONV ? CONV : CANDIDATE_COUNT;
    return bl_model_values(ctx, model, "blend", BALLAST_FLOAT64, *count, 1);
}

static bool predict_auto(bl_context *ctx, const bl_model *model, const bl_table *table,
                         const uint8_t *member, double *logits)
{
    const int outputs = bl_outputs(model->classes);
    const double *bias = bl_model_values(ctx, model, "bias", BALLAST_FLOAT64, outputs, 1);
    int count = 0;
    const double *blend = blend_in(ctx, model, &count);
    if (!bias || !blend)
        return false;
    set_to_bias(logits, bias, outputs, table->rows.count);
    for (int k = 0; k < count; k++) {
        BL_SCRATCH(scratch, ctx);
        bl_model inner;
        if (!bl_model_inner(scratch, model, CANDIDATES[k]->about.name, &inner))
            return false;
        if (inner.array_count == 0 && blend[k] == 0)
            continue;
        const double *own = bl_predict(ctx, scratch, &inner, table, member);
        if (!own)
            return false;
        bl_add_multiple(logits, blend[k], own, table->rows.count * outputs);
    }
    return true;
}

static void rescale_auto(bl_model *model, double slope, const double *bias)
{
    const bl_model_array *blend = bl_model_find(model, "blend");
    double *own = (double *)bl_model_find(model, "bias")->values;
    for (int k = 0; k < blend->rows; k++)
        ((double *)blend->values)[k] *= slope;
    for (int o = 0; o < bl_outputs(model->classes); o++)
        own[o] = slope * own[o] + bias[o];
}

static bool describe_auto(bl_context *ctx, const bl_model *model, json_t *object)
{
    int count = 0;
    const double *blend = blend_in(ctx, model, &count);
    const double *loss = bl_model_values(ctx, model, "trial_loss", BALLAST_FLOAT64, count + 1, 1);
    if (!blend || !loss)
        return false;
    json_t *chosen = json_array(), *shares = json_object(), *losses = json_object();
    json_object_set_new(losses, "constant", bl_json_real(loss[0]));
    for (int k = 0; k < count; k++) {
        const char *name = CANDIDATES[k]->about.name;
        json_object_set_new(losses, name, bl_json_real(loss[k + 1]));
        if (blend[k] > 0) {
            json_array_append_new(chosen, json_string(name));
            json_object_set_new(shares, name, bl_json_real(blend[k]));
        }
    }
    json_object_set_new(object, "chosen", chosen);
    json_object_set_new(object, "blend", shares);
    json_object_set_new(object, "trial_loss", losses);
    return true;
}

static bl_need need_of_all(bl_fit_size size, bool boosted)
{
    bl_need all = {0};
    const int count = is_large_enough(size.table.image) ? CANDIDATE_COUNT : CONV;
    for (int k = 0; k < count; k++)
        if (k != BOOST || boosted)
            all = bl_need_then(all, bl_need_to_learn(CANDIDATES[k], size));
    const double held_out = 8 * bl_outputs((int)fmax(size.table.classes, 2)) * (count - 1);
    return bl_need_beside(held_out * bl_rows_per_rank(size.table), 1, all);
}

/* What may take as little as `least` seconds, or as much as `most`. The geometric mean is off by
 * the same factor from either. */
static bl_need need_between(double least, bl_need most)
{
    most.seconds = sqrt(least * most.seconds);
    return most;
}

static bl_need need_of_trial(bl_fit_size size, bool boosted)
{
    if (!boosted || !is_boost_scouted(size.table.rows, size.table.columns))
        return need_of_all(size, boosted);
    bl_fit_size quick = size;
    quick.quick = true;
    quick.folds = SCOUT_FOLDS;
    const bl_need scout = bl_need_to_learn(CANDIDATES[BOOST], quick);
    return need_between(scout.seconds + need_of_all(size, false).seconds,
                        bl_need_then(scout, need_of_all(size, true)));
}

/* The trial may keep the cheapest candidate alone, or all. */
static bl_need need_of_fits(bl_fit_size size)
{
    bl_fit_size trial = size;
    const bool images = is_large_enough(size.table.image);
    trial.table.rows = (double)trial_rows((int64_t)size.table.rows, images, size.folds);
    trial.folds = size.folds > 1 ? size.folds : TRIAL_FOLDS;
    const bool boosted = is_tried(BOOST, size.table.classes, images);
    const bl_need tried = need_of_trial(trial, boosted);
    if (trial.table.rows == size.table.rows && trial.folds == size.folds)
        return tried;
    const double least = tried.seconds + bl_need_to_learn(CANDIDATES[0], size).seconds;
    return need_between(least, bl_need_then(tried, need_of_all(size, boosted)));
}

const bl_learner bl_auto_learner = {
    {"auto", BALLAST_CLASSIFIER,
     "tries the others, conv only on images, and blends those that help", BALLAST_NEEDS_LABELS},
    .cost = {.model_kb = 1000, .steps = need_of_fits},
    .stops_early = true,
    .fit = fit_auto,
    .predict = predict_auto,
    .rescale = rescale_auto,
    .describe = describe_auto};
