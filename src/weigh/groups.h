/* Weights that depend only on a row's group, which is its label: a class, or a source. */
#ifndef BL_WEIGH_GROUPS_H
#define BL_WEIGH_GROUPS_H

#include "stats/missing.h"
#include "table/result.h"

/* Arrays have one entry per group. A group is empty if its total is 0. */
typedef struct bl_groups {
    const char *noun; /* "class" or "source" */
    const bl_table *input;
    bl_table used;
    int count, filled;
    const int64_t *rows;
    const double *total; /* of the prior weights */
    double *factor;      /* for the job to fill, on any scale */
} bl_groups;

/** Collective. Features matter only to the policy that drops rows. Arrays in pool. */
bool bl_groups_of(bl_context *ctx, bl_pool *pool, const bl_table *table, const char *noun,
                  bl_missing missing, bl_groups *groups);

/** Local. Set the factors that give the groups these shares, one text each from the flag `option`.
 * Groups whose text is NULL split what the others leave of 1, in their present proportions. */
bool bl_groups_give_shares(bl_context *ctx, bl_groups *groups, const char *option,
                           const char *const *texts);

/** Collective. Scale the factors to a mean row weight of 1 and publish them; the summary lists the
 * groups under names_key and their factors under factors_key. */
bool bl_groups_publish(bl_context *ctx, bl_groups *groups, const char *names_key,
                       const char *factors_key, bl_result *result);

/** Local. One cost per class from "CLASS=COST,...", 1 if not listed; in pool, NULL on failure. */
double *bl_class_costs(bl_context *ctx, bl_pool *pool, const bl_classes *classes, const char *list);

#endif
