#include "learn/members.h"

#include "learn/task.h"
#include "linalg/vector.h"
#include "table/subjobs.h"

_Static_assert((int)BL_MAX_PARTS <= (int)BL_MAX_SUBJOB_TABLES, "subjobs take all parts of a task");

typedef struct fitter {
    bl_pool *pool;
    const bl_members *fits;
    const bl_task *given;
    bl_task task; /* on the rows that the subjobs were given */
} fitter;

static bool prepare(void *user, bl_pool *pool, const bl_marked_table *rows, int setup)
{
    fitter *f = user;
    for (int p = 0; p < f->task.parts; p++) {
        f->task.part[p].table = &rows[p].table;
        f->task.part[p].label = rows[p].table.label;
        f->task.part[p].fold = rows[p].mark;
    }
    return f->fits[setup].prepare(f->fits[setup].fitting, pool, &f->task);
}

static bool run(void *user, int setup, int member)
{
    const bl_members *fit = &((fitter *)user)->fits[setup];
    return fit->fit(fit->fitting, member);
}

static void describe(bl_state *state, void *user, int setup, int member)
{
    const bl_members *fit = &((fitter *)user)->fits[setup];
    fit->describe(state, fit->fitting, member);
}

static bool score_part(bl_pool *pool, const bl_model *alone, int member, const bl_part *part,
                       double **held_out)
{
    BL_SCRATCH(scratch, pool->ctx);
    const int64_t rows = part->table->rows.count, cells = rows * bl_outputs(alone->classes);
    uint8_t *scorer = BL_NEW(scratch, uint8_t, rows);
    for (int64_t row = 0; scorer && row < rows; row++)
        scorer[row] = part->fold[row] != member;
    const double *own = scorer ? bl_predict(pool->ctx, scratch, alone, part->table, scorer) : NULL;
    if (!own || !(*held_out || (*held_out = BL_NEW(pool, double, cells))))
        return false;
    bl_add_multiple(*held_out, 1, own, cells);
    return true;
}

static bool score_and_forget(void *user, int setup, int member)
{
    const fitter *f = user;
    const bl_members *fit = &f->fits[setup];
    BL_SCRATCH(scratch, f->pool->ctx);
    bl_model alone = fit->outcome->model;
    alone.members = 1;
    if (!fit->store(fit->fitting, scratch, member, &alone))
        return false;
    for (int p = 0; p < f->given->parts; p++)
        if (!score_part(f->pool, &alone, member, &f->given->part[p], &fit->outcome->held_out[p]))
            return false;
    return true;
}

bool bl_fit_members(bl_pool *pool, const bl_task *task, const bl_members *fits, int count,
                    bool keep_models)
{
    /* Nobody knows which learner takes longer, so a group gets a fold of each. */
    bl_subjobs subjobs = {.tables = task->parts,
                          .setups = count,
                          .steps = task->folds,
                          .user = &(fitter){pool, fits, task, *task},
                          .prepare = prepare,
                          .run = run,
                          .describe = describe,
                          .collect = keep_models ? NULL : score_and_forget,
                          .most_groups = task->folds};
    bl_table tables[BL_MAX_PARTS];
    bl_task_tables(task, tables);
    for (int p = 0; p < task->parts; p++)
        subjobs.rows[p] = (bl_marked_table){tables[p], task->part[p].fold};
    for (int i = 0; i < count; i++) {
        subjobs.row_bytes = BL_MAX(subjobs.row_bytes, fits[i].row_bytes);
        subjobs.doubling_rows = BL_MAX(subjobs.doubling_rows, fits[i].doubling_rows);
    }
    if (!bl_run_subjobs(pool->ctx, &subjobs))
        return false;
    for (int i = 0; keep_models && i < count; i++)
        if (!fits[i].store(fits[i].fitting, pool, 0, &fits[i].outcome->model))
            return false;
    return true;
}

bl_need bl_need_of_members(bl_fit_size size, double row_bytes, double doubling_rows,
                           bl_need (*member)(bl_fit_size size))
{
    const double copied_bytes = size.table.row_bytes + 8;
    const bl_subjobs subjobs = {.rows = {{.table.rows.total = (int64_t)size.table.rows}},
                                .tables = 1,
                                .setups = 1,
                                .steps = size.folds,
                                .row_bytes = copied_bytes + row_bytes,
                                .doubling_rows = doubling_rows};
    const bl_subjob_plan plan = bl_plan_subjobs(&subjobs, size.table.ranks, BL_SUBJOB_BYTES);
    const bl_need together = bl_need_beside(0, plan.left_over, member(size));
    size.table.ranks /= plan.groups;
    const double bytes = row_bytes + (plan.groups > 1 ? copied_bytes : 0);
    const double turns = (double)bl_divide_up(size.folds - plan.left_over, plan.groups);
    return bl_need_then(bl_need_beside(bytes * bl_rows_per_rank(size.table), turns, member(size)),
                        together);
}

bool bl_fit_alone(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_fit *fit)
{
    BL_SCRATCH(scratch, ctx);
    const bl_learner *learner = bl_method_named(bl_learners, fit->model.learner);
    bl_members members;
    if (!learner->begin(pool, scratch, task, &members))
        return false;
    members.outcome = fit;
    return bl_fit_members(pool, task, &members, 1, true);
}
