#include "weigh/refits.h"

#include "learn/logistic.h"
#include "weigh/weights.h"

static bool task_of(bl_context *ctx, const bl_task *first, const bl_replica *replica, bl_task *task)
{
    *task = *first;
    task->seed = replica->seed;
    for (int p = 0; p < task->parts; p++) {
        const double total = bl_weight_sums_of(ctx, &replica->tables[p], NULL).prior;
        if (!(total > 0))
            return bl_fail(ctx, BALLAST_ERR_INPUT, "the weights that were drawn add up to %g",
                           total);
        task->part[p].table = &replica->tables[p];
        task->part[p].weight_factor = (double)bl_task_rows(first) / task->parts / total;
    }
    return true;
}

static bool fit_together(bl_refits *refits, int first)
{
    BL_SCRATCH(scratch, refits->pool->ctx);
    const int count = BL_MIN(BL_SHARING_REPLICAS, refits->replicas->count - first);
    bl_replica each[BL_SHARING_REPLICAS];
    bl_task tasks[BL_SHARING_REPLICAS];
    bl_pool_clear(refits->pool);
    refits->count = 0;
    for (int i = 0; i < count; i++)
        if (!bl_draw_replica(scratch, refits->replicas, first + i, 0, &each[i]) ||
            !task_of(scratch->ctx, refits->task, &each[i], &tasks[i]))
            return false;
    if (!bl_refit_linear(refits->pool, refits->model, tasks, count, refits->fits))
        return false;
    refits->first = first;
    refits->count = count;
    return true;
}

bool bl_fit_replica(bl_refits *refits, bl_pool *pool, const bl_replica *replica, bl_task *task,
                    bl_fit *fit)
{
    const int place = replica->index % BL_SHARING_REPLICAS, first = replica->index - place;
    if (!task_of(pool->ctx, refits->task, replica, task))
        return false;
    if (!bl_is_linear(refits->model) || replica->attempt > 0)
        return bl_fit_task(pool->ctx, pool, refits->learner, task, fit);
    if ((refits->count == 0 || refits->first != first) && !fit_together(refits, first))
        return false;
    *fit = refits->fits[place];
    return true;
}

bl_need bl_need_to_refit(const bl_learner *learner, bl_fit_size size, bl_need fitting)
{
    if (!bl_is_linear(&(bl_model){learner->about.name}))
        return fitting;
    const double row_bytes = 16 + 8 * bl_outputs((int)size.table.classes);
    return bl_need_beside(BL_SHARING_REPLICAS * row_bytes * bl_rows_per_rank(size.table), 0.25,
                          fitting);
}
