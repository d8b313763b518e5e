#include "learn/learner.h"

#include "comm/collective.h"
#include "table/checkpoint.h"

// clang-format off
#define LEARNERS(X) \
    X(bl_auto_learner) \
    X(bl_logistic_learner) \
    X(bl_squares_learner) \
    X(bl_mlp_learner) \
    X(bl_boost_learner) \
    X(bl_conv_learner)
// clang-format on

BL_METHOD_LIST(bl_learners, bl_learner, LEARNERS);

const bl_learner *bl_tuned_learner(const bl_learner *learner, bl_options *options)
{
    bl_learner *tuned = bl_copy(options->pool, learner, 1, sizeof *learner);
    if (!tuned)
        return learner;
    /* What a fit reads is stored with the output, and a resumed job or another group may skip it.
     */
    tuned->tuning = learner->about.options ? options : NULL;
    return tuned;
}

bl_need bl_need_to_learn(const bl_learner *learner, bl_fit_size size)
{
    size.options = learner->tuning;
    size.bold = learner->bold;
    return bl_need_to_fit(&learner->cost, size);
}

/* A finished fit is saved whole, which spares a resumed job its preparations and its scoring. */
typedef struct fitting {
    bl_pool *pool;
    const bl_task *task;
    bl_fit *fit;
} fitting;

static void describe(bl_state *state, void *user)
{
    const fitting *work = user;
    const size_t size = (size_t)bl_outputs(work->task->classes) * sizeof(double);
    bl_model_describe(state, work->pool, &work->fit->model);
    for (int p = 0; p < work->task->parts; p++) {
        const int64_t rows = work->task->part[p].table->rows.count;
        if (state->loading)
            work->fit->held_out[p] = bl_alloc(work->pool, rows, size);
        bl_state_rows(state, work->fit->held_out[p], rows, size);
    }
}

bl_model bl_blank_model(const bl_learner *learner, const bl_task *task)
{
    return (bl_model){learner->about.name, task->part[0].table->columns, task->classes,
                      task->folds};
}

bool bl_score_held_out(bl_pool *pool, const bl_task *task, bl_fit *fit)
{
    for (int p = 0; p < task->parts; p++) {
        const bl_part *part = &task->part[p];
        if (!fit->held_out[p])
            fit->held_out[p] = bl_predict(pool->ctx, pool, &fit->model, part->table, part->fold);
    }
    return bl_ok(pool->ctx);
}

bool bl_fit_task(bl_context *ctx, bl_pool *pool, const bl_learner *learner, const bl_task *task,
                 bl_fit *fit)
{
    *fit = (bl_fit){bl_blank_model(learner, task)};
    BL_LOOP(loop);
    fitting work = {pool, task, fit};
    if (!bl_loop_open(ctx, &loop, "fit", describe, &work))
        return false;
    if (fit->held_out[0])
        return true;
    return learner->fit(ctx, pool, task, fit) && bl_score_held_out(pool, task, fit) &&
           bl_agree(ctx) && bl_loop_finish(&loop);
}

double *bl_predict(bl_context *ctx, bl_pool *pool, const bl_model *model, const bl_table *table,
                   const uint8_t *member)
{
    const bl_learner *learner = bl_method_named(bl_learners, model->learner);
    if (!learner)
        return bl_fail_null(ctx, BALLAST_ERR_INPUT,
                            "the model's learner '%s' is unknown to this version; train it again",
                            model->learner);
    if (!bl_model_takes(ctx, model, table->columns))
        return NULL;
    double *logits = BL_NEW(pool, double, table->rows.count *bl_outputs(model->classes));
    return logits && learner->predict(ctx, model, table, member, logits) ? logits : NULL;
}
