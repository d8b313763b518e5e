/* A weighing job's classifier, fitted again for each replica on the same folds. Linear models share
 * their passes over the rows with the next few replicas. */
#ifndef BL_WEIGH_REFITS_H
#define BL_WEIGH_REFITS_H

#include "learn/learner.h"
#include "weigh/replicas.h"

enum { BL_SHARING_REPLICAS = 8 };

/* The caller sets the members up to pool, which is for nothing else. */
typedef struct bl_refits {
    const bl_replicas *replicas;
    const bl_learner *learner;
    const bl_task *task;   /* its parts are the replicas' first tables */
    const bl_model *model; /* fitted to it */
    bl_pool *pool;

    int first, count; /* of the replicas that are fitted */
    bl_fit fits[BL_SHARING_REPLICAS];
} bl_refits;

/** Collective. The replica's task, which borrows its tables, and its fit. That is in pool, or lasts
 * until the next call. */
bool bl_fit_replica(bl_refits *refits, bl_pool *pool, const bl_replica *replica, bl_task *task,
                    bl_fit *fit);

/** Local. What that takes for one replica, if the first fit took `fitting`. */
bl_need bl_need_to_refit(const bl_learner *learner, bl_fit_size size, bl_need fitting);

#endif
