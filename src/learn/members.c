#include "learn/members.h"

#include "learn/task.h"
#include "table/subjobs.h"

_Static_assert((int)BL_MAX_PARTS <= (int)BL_MAX_SUBJOB_TABLES, "subjobs take all parts of a task");

typedef struct fitter {
    const bl_members *fits;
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

bool bl_fit_members(bl_context *ctx, const bl_task *task, const bl_members *fits, int count)
{
    /* Nobody knows which learner takes longer, so a group gets a fold of each. */
    bl_subjobs subjobs = {.tables = task->parts,
                          .setups = count,
                          .steps = task->folds,
                          .user = &(fitter){fits, *task},
                          .prepare = prepare,
                          .run = run,
                          .describe = describe,
                          .most_groups = task->folds};
    bl_table tables[BL_MAX_PARTS];
    bl_task_tables(task, tables);
    for (int p = 0; p < task->parts; p++)
        subjobs.rows[p] = (bl_marked_table){tables[p], task->part[p].fold};
    for (int i = 0; i < count; i++) {
        subjobs.row_bytes = BL_MAX(subjobs.row_bytes, fits[i].row_bytes);
        subjobs.doubling_rows = BL_MAX(subjobs.doubling_rows, fits[i].doubling_rows);
    }
    if (!bl_run_subjobs(ctx, &subjobs))
        return false;
    for (int i = 0; i < count; i++)
        if (!fits[i].store(fits[i].fitting, fits[i].model))
            return false;
    return true;
}
