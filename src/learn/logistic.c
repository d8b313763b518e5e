/* Ridge-penalised logistic and softmax regression. Every member has its own L-BFGS search, and one
 * pass over the rows serves them all. The searches run in whitened coordinates, where the loss is
 * nearly round, so a handful of passes is usually enough. */
#include "learn/logistic.h"

#include <math.h>
#include <string.h>

#include "learn/design.h"
#include "learn/lbfgs.h"
#include "learn/task.h"
#include "linalg/vector.h"
#include "stats/sum.h"
#include "table/checkpoint.h"

enum { MOST_PASSES = 300, MOST_QUICK_PASSES = 20 };

/* With this many rows for each coefficient, a search first runs on a thin part of the blocks. */
enum { THINNING = 16, THINNED_ROWS_PER_COEFFICIENT = 2000, FEWEST_THINNED_ROWS = 1 << 17 };

/* The search stops within this share of a coefficient's standard error. */
static const double PRECISION = 0.03;

/* In a regression that error goes with the noise, which may be this small a share of the spread. */
static const double SMALL_NOISE = 0.01;

static const ballast_option penalty_option =
    BL_REAL_OPTION("penalty", "1", 1e-6, 1e12,
                   "the ridge on the coefficients of standardised features; 1 / C in scikit-learn");

typedef struct regression {
    bl_context *ctx;
    const bl_task *task; /* the first of several that differ only in their weights */
    double penalty;
    int outputs;
    int members;         /* the folds of one task, and then those of the next */
    const float *origin; /* per fold, the coefficients to start from; NULL for a constant */
    int64_t size;        /* coefficients of one member: outputs x terms */
    bl_design design;
    bl_class_balance balance;
    double *whitener;
    int every; /* a pass reads one block in this many */
    int passes;
    bool converged;

    bl_lbfgs *searches;
    float *coefficients;
    bl_term_sums slopes;
    double *gradients;
} regression;

/* In place, x = L^-T x: from whitened coordinates to coefficients. */
static void unwhiten(const double *factor, int64_t terms, double *x)
{
    for (int64_t i = terms - 1; factor && i >= 0; i--) {
        const double solved = x[i] /= factor[i * terms + i];
        for (int64_t j = 0; j < i; j++)
            x[j] -= factor[i * terms + j] * solved;
    }
}

/* In place, x = L^-1 x: from the coefficients' gradient to that in whitened coordinates. */
static void whiten_gradient(const double *factor, int64_t terms, double *x)
{
    for (int i = 0; factor && i < terms; i++)
        x[i] = (x[i] - bl_dot(factor + i * terms, x, i)) / factor[i * terms + i];
}

static void set_coefficients(const regression *r, int member)
{
    const int64_t terms = r->design.terms;
    double *work = r->gradients + member * r->size;
    for (int o = 0; o < r->outputs; o++) {
        for (int64_t j = 0; j < terms; j++)
            work[j] = r->balance.step[o] * r->searches[member].trial[o * terms + j];
        unwhiten(r->whitener, terms, work);
        for (int64_t j = 0; r->origin && j < terms; j++)
            work[j] += r->origin[member % r->task->folds * r->size + o * terms + j];
        work[terms - 1] += r->origin ? 0 : r->balance.logit[o];
        for (int64_t j = 0; j < terms; j++)
            r->coefficients[member * r->size + o * terms + j] = (float)work[j];
    }
}

static void add_part(const regression *r, int part, bl_sum *losses)
{
    const bl_context *ctx = r->ctx;
    const bl_table *table = r->task->part[part].table;
    const int folds = r->task->folds;
    bl_tile_targets targets;
    for (int64_t row = 0; row < table->rows.count; row += BL_BLOCK_ROWS) {
        if ((table->rows.first + row) / BL_BLOCK_ROWS % r->every != 0)
            continue;
        bl_design_load(ctx, &r->design, table, row);
        bl_design_score(ctx, &r->design, r->coefficients, r->slopes.count, r->slopes.values);
        for (int m = 0; m < r->members; m++) {
            float *logits = r->slopes.values + (int64_t)m * r->outputs * BL_BLOCK_ROWS;
            if (m % folds == 0)
                bl_block_targets(&r->task[m / folds].part[part], row, &targets);
            bl_sum_add(&losses[m],
                       bl_block_loss(ctx, r->task, logits, &targets, folds > 1 ? m % folds : -1));
        }
        bl_term_sums_add(ctx, &r->design, &r->slopes);
    }
}

static void advance_member(const regression *r, int member, double loss)
{
    const int64_t terms = r->design.terms;
    const int folds = r->task->folds;
    const double weight = (r->balance.magnitude + 1) / r->every * (folds > 1 ? 1 - 1.0 / folds : 1);
    for (int o = 0; o < r->outputs; o++) {
        const float *coefficient = r->coefficients + member * r->size + o * terms;
        double *gradient = r->gradients + member * r->size + o * terms;
        for (int64_t j = 0; j < terms - 1; j++) {
            loss += 0.5 * r->penalty * coefficient[j] * coefficient[j];
            gradient[j] += r->penalty * coefficient[j];
        }
        whiten_gradient(r->whitener, terms, gradient);
        for (int64_t j = 0; j < terms; j++)
            gradient[j] *= r->balance.step[o] / weight;
    }
    bl_lbfgs_advance(&r->searches[member], loss / weight, r->gradients + member * r->size);
    set_coefficients(r, member);
}

static bool run_pass(const regression *r, bool *done)
{
    BL_SCRATCH(scratch, r->ctx);
    const int members = r->members;
    bl_sum *losses = BL_NEW(scratch, bl_sum, members);
    double *loss = BL_NEW(scratch, double, members);
    for (int p = 0; losses && p < r->task->parts; p++)
        add_part(r, p, losses);
    if (!losses || !loss || !bl_sum_reduce(r->ctx, losses, members, loss) ||
        !bl_term_sums_take(r->ctx, &r->design, &r->slopes, r->gradients))
        return false;
    *done = true;
    for (int m = 0; m < members; m++) {
        if (!r->searches[m].done)
            advance_member(r, m, loss[m]);
        *done &= r->searches[m].done;
    }
    return true;
}

static void describe(bl_state *state, void *user)
{
    regression *r = user;
    BL_STATE(state, r->passes);
    BL_STATE(state, r->converged);
    bl_state_shared(state, r->coefficients, r->size * r->members, sizeof(float));
    for (int m = 0; m < r->members; m++)
        bl_lbfgs_describe(state, &r->searches[m]);
}

static bool converge(regression *r, int every)
{
    BL_LOOP(loop);
    const double precision = PRECISION * (bl_regresses(r->task) ? SMALL_NOISE : 1);
    r->every = every;
    r->passes = 0;
    r->converged = false;
    for (int m = 0; m < r->members; m++)
        bl_lbfgs_resume(&r->searches[m], precision * sqrt(every / (double)bl_task_rows(r->task)));
    if (!bl_loop_open(r->ctx, &loop, "logistic", describe, r))
        return false;
    while (!r->converged) {
        r->passes++;
        if (!run_pass(r, &r->converged) || !bl_loop_pause(&loop))
            return false;
        /* The number of passes is not known in advance. */
        if (every == 1)
            bl_progress(r->ctx, r->passes, r->converged ? r->passes : r->passes + 3);
    }
    return bl_loop_finish(&loop);
}

static bool start_searches(bl_pool *pool, regression *r)
{
    const bl_task *task = r->task;
    const bl_minimization problem = {
        .size = r->size, .max_evaluations = task->quick ? MOST_QUICK_PASSES : MOST_PASSES};
    const double *origin = BL_NEW(pool, double, r->size);
    r->searches = BL_NEW(pool, bl_lbfgs, r->members);
    r->gradients = BL_NEW(pool, double, r->size * r->members);
    if (!origin || !r->searches || !r->gradients ||
        !bl_term_sums_open(pool, &r->design, r->members * r->outputs,
                           r->balance.magnitude * BL_TERM_LIMIT, &r->slopes))
        return false;
    for (int m = 0; m < r->members; m++) {
        if (!bl_lbfgs_start(pool, &problem, origin, &r->searches[m]))
            return false;
        set_coefficients(r, m);
    }
    return true;
}

static bool has_squares(const bl_model *model)
{
    return strcmp(model->learner, bl_squares_learner.about.name) == 0;
}

/* The coefficients go in pool. */
static bool open_regression(bl_pool *pool, bl_pool *scratch, const bl_encoding *encoding,
                            bool squares, regression *r)
{
    const bl_task *task = r->task;
    r->penalty = bl_option_real(task->tuning, &penalty_option);
    r->outputs = bl_outputs(task->classes);
    if (!bl_design_open(scratch, encoding, squares, &r->design) ||
        !bl_class_balance_of(r->ctx, scratch, task, &r->balance) ||
        !bl_design_whitener(r->ctx, scratch, &r->design, task, r->balance.magnitude, r->penalty,
                            &r->whitener))
        return false;
    r->size = (int64_t)r->outputs * r->design.terms;
    r->coefficients = BL_NEW(pool, float, r->size * r->members);
    return r->coefficients != NULL;
}

/* The members of one of the tasks. */
static bool store_members(bl_pool *pool, const regression *r, int task, bl_model *model)
{
    BL_SCRATCH(scratch, r->ctx);
    const int64_t scores = (int64_t)r->task->folds * r->outputs, terms = r->design.terms;
    float *coefficients = r->coefficients + task * scores * terms;
    const float *correction = bl_member_corrections(r->ctx, scratch, &r->task[task]);
    if (!correction)
        return false;
    for (int64_t i = 0; i < scores; i++)
        coefficients[(i + 1) * terms - 1] += correction[i];
    return bl_encoding_store(pool, &r->design.encoding, model) &&
           BL_MODEL_ADD(pool, model,
                        {"coefficients", BALLAST_FLOAT32, scores, terms, coefficients});
}

static bool fit_terms(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_fit *fit)
{
    BL_SCRATCH(scratch, ctx);
    regression r = {ctx, task, .members = task->folds};
    bl_encoding encoding;
    if (!bl_encoding_fit(ctx, pool, task, &encoding) ||
        !open_regression(pool, scratch, &encoding, has_squares(&fit->model), &r) ||
        !start_searches(scratch, &r))
        return false;
    const bool thin =
        bl_task_rows(task) >= BL_MAX(FEWEST_THINNED_ROWS, THINNED_ROWS_PER_COEFFICIENT * r.size);
    return (!thin || converge(&r, THINNING)) && converge(&r, 1) &&
           store_members(pool, &r, 0, &fit->model);
}

/* Adds one member's scores, times share, to the rows of a block that it is to score. */
static void collect_scores(const float *scores, int outputs, const uint8_t *member, int scorer,
                           int count, double share, double *logits)
{
    for (int64_t i = 0; i < count; i++) {
        const float *own =
            scores + (int64_t)(member ? member[i] : scorer) * outputs * BL_BLOCK_ROWS;
        for (int64_t o = 0; o < outputs; o++) {
            double score = share * own[o * BL_BLOCK_ROWS + i];
            logits[i * outputs + o] = scorer == 0 ? score : logits[i * outputs + o] + score;
        }
    }
}

bool bl_is_linear(const bl_model *model)
{
    return strcmp(model->learner, bl_logistic_learner.about.name) == 0 || has_squares(model);
}

static bool score_held_out(bl_pool *pool, const regression *r, int part, bl_fit *fits)
{
    const bl_part *rows = &r->task->part[part];
    const int tasks = r->members / r->task->folds, scores = r->task->folds * r->outputs;
    for (int t = 0; t < tasks; t++)
        if (!(fits[t].held_out[part] = BL_NEW(pool, double, rows->table->rows.count * r->outputs)))
            return false;
    for (int64_t row = 0; row < rows->table->rows.count; row += BL_BLOCK_ROWS) {
        const int count = bl_design_load(r->ctx, &r->design, rows->table, row);
        bl_design_score(r->ctx, &r->design, r->coefficients, r->slopes.count, r->slopes.values);
        for (int64_t t = 0; t < tasks; t++)
            collect_scores(r->slopes.values + t * scores * BL_BLOCK_ROWS, r->outputs,
                           rows->fold + row, 0, count, 1,
                           fits[t].held_out[part] + row * r->outputs);
    }
    return true;
}

bool bl_refit_linear(bl_pool *pool, const bl_model *model, const bl_task *tasks, int count,
                     bl_fit *fits)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    regression r = {ctx, tasks, .members = count * tasks->folds};
    bl_encoding encoding;
    if (!bl_encoding_load(ctx, model, &encoding) ||
        !open_regression(pool, scratch, &encoding, has_squares(model), &r))
        return false;
    r.origin = bl_model_values(ctx, model, "coefficients", BALLAST_FLOAT32,
                               (int64_t)tasks->folds * r.outputs, r.design.terms);
    if (!r.origin || !start_searches(scratch, &r) || !converge(&r, 1))
        return false;
    for (int t = 0; t < count; t++) {
        fits[t] = (bl_fit){{model->learner, model->columns, model->classes, model->members}};
        if (!store_members(pool, &r, t, &fits[t].model))
            return false;
    }
    for (int p = 0; p < tasks->parts; p++)
        if (!score_held_out(pool, &r, p, fits))
            return false;
    return true;
}

static bool predict_terms(bl_context *ctx, const bl_model *model, const bl_table *table,
                          const uint8_t *member, double *logits)
{
    BL_SCRATCH(scratch, ctx);
    const int outputs = bl_outputs(model->classes), scored = model->members * outputs;
    bl_encoding encoding;
    bl_design design;
    if (!bl_encoding_load(ctx, model, &encoding) ||
        !bl_design_open(scratch, &encoding, has_squares(model), &design))
        return false;
    const float *coefficients =
        bl_model_values(ctx, model, "coefficients", BALLAST_FLOAT32, scored, design.terms);
    float *scores = BL_NEW(scratch, float, (int64_t)scored *BL_BLOCK_ROWS);
    if (!coefficients || !scores)
        return false;

    const int scorers = member ? 1 : model->members;
    for (int64_t row = 0; row < table->rows.count; row += BL_BLOCK_ROWS) {
        const int count = bl_design_load(ctx, &design, table, row);
        bl_design_score(ctx, &design, coefficients, scored, scores);
        for (int m = 0; m < scorers; m++)
            collect_scores(scores, outputs, member ? member + row : NULL, m, count, 1.0 / scorers,
                           logits + row * outputs);
    }
    return true;
}

static void rescale_terms(bl_model *model, double slope, const double *bias)
{
    const bl_model_array *array = bl_model_find(model, "coefficients");
    float *next = (float *)array->values;
    for (int64_t row = 0; row < array->rows; row++)
        for (int64_t j = 1; j <= array->columns; j++, next++)
            *next = (float)(slope * *next +
                            (j == array->columns ? bias[row % bl_outputs(model->classes)] : 0));
}

static bl_need need_of_logistic(bl_fit_size size)
{
    return bl_need_to_whiten(size.table, size.table.columns + 1);
}

static bl_need need_of_squares(bl_fit_size size)
{
    return bl_need_to_whiten(size.table, 2 * size.table.columns + 1);
}

const bl_learner bl_logistic_learner = {
    {"logistic", BALLAST_CLASSIFIER,
     "logistic regression, or ridge on a continuous label; exact when means move",
     BALLAST_NEEDS_LABELS, BL_OPTIONS(&penalty_option)},
    .cost = {.buffer_mb = 2,
             .row = 2,
             .score = 3,
             .row_us = 0.1,
             .cell_us = 0.02,
             .model_kb = 1,
             .steps = need_of_logistic},
    .fit = fit_terms,
    .predict = predict_terms,
    .rescale = rescale_terms};

const bl_learner bl_squares_learner = {
    {"squares", BALLAST_CLASSIFIER,
     "logistic regression with squared features; also follows spreads", BALLAST_NEEDS_LABELS,
     BL_OPTIONS(&penalty_option)},
    .cost = {.buffer_mb = 2,
             .row = 2,
             .score = 3,
             .row_us = 0.1,
             .cell_us = 0.04,
             .model_kb = 2,
             .steps = need_of_squares},
    .fit = fit_terms,
    .predict = predict_terms,
    .rescale = rescale_terms};
