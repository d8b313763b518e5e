/* Learners whose members are fitted one by one, and so may go to groups of ranks. */
#ifndef BL_LEARN_MEMBERS_H
#define BL_LEARN_MEMBERS_H

#include "learn/learner.h"

/* A fit under way. Its first three functions are those of table/subjobs.h, for one setup. */
typedef struct bl_members {
    void *fitting;
    /** The task is the one that the fit began with, but its rows may lie on other ranks. */
    bool (*prepare)(void *fitting, bl_pool *pool, const bl_task *task);
    bool (*fit)(void *fitting, int member);
    void (*describe)(bl_state *state, void *fitting, int member);
    /** Local, and once for each member. Adds, in pool, the arrays of as many members as the model
     * has, from the first on. The learner's predict must pass over rows of members that it lacks.
     */
    bool (*store)(void *fitting, bl_pool *pool, int first, bl_model *model);
    double row_bytes, doubling_rows;
    bl_fit *outcome; /* with a blank model */
} bl_members;

/** Collective. Completes `count` fits of one task, in pool. They get their models, or else their
 * held-out logits alone, for which no rank need hold many members at once. */
bool bl_fit_members(bl_pool *pool, const bl_task *task, const bl_members *fits, int count,
                    bool keep_models);

/** Collective. The `fit` of a learner that has `begin`: the same, with no other fit beside it. */
bool bl_fit_alone(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_fit *fit);

/** Local. What that takes for one fit. `member` prices one member, on the ranks of its size,
 * without the row_bytes. */
bl_need bl_need_of_members(bl_fit_size size, double row_bytes, double doubling_rows,
                           bl_need (*member)(bl_fit_size size));

#endif
