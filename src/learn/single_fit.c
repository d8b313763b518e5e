#include "learn/single_fit.h"

#include <float.h>

#include "kernel/elementary.h"

bool bl_fit_once(bl_context *ctx, bl_pool *pool, const bl_training *training, const bl_table *table,
                 bool averaged, bl_model *model)
{
    const bl_learner *learner = training->learner;
    BL_SCRATCH(scratch, ctx);
    bl_task task;
    if (!bl_label_task(ctx, scratch, training, table, &task))
        return false;
    task.averaged = averaged;
    bl_fit fit = {.model = {learner->about.name, table->columns, task.classes, 1}};
    bool ok = learner->fit(ctx, pool, &task, &fit);
    *model = fit.model;
    return ok;
}

double *bl_fit_probabilities(bl_context *ctx, bl_pool *pool, const bl_model *model,
                             const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    const double *logits = bl_predict(ctx, scratch, model, table, NULL);
    return bl_new_probabilities(pool, logits, table->rows.count, model->classes);
}

double *bl_fit_log_probabilities(bl_context *ctx, bl_pool *pool, const bl_model *model,
                                 const bl_table *table)
{
    double *values = bl_fit_probabilities(ctx, pool, model, table);
    int64_t cells = values ? table->rows.count * model->classes : 0;
    for (int64_t at = 0; at < cells; at++)
        values[at] = BL_MAX(values[at], DBL_EPSILON);
    ctx->kernels->elementary->log64(values, cells, values);
    return values;
}

int bl_likeliest(const double *values, int count)
{
    int best = 0;
    for (int i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}
