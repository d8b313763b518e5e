/* How many of the true neighbours a job's searches must find, and how many they did. All local. */
#ifndef BL_NEIGHBOR_GOAL_H
#define BL_NEIGHBOR_GOAL_H

#include "base/options.h"
#include "table/result.h"

/* Recall is the share of a list that is no farther than the true k-th neighbour. */
typedef struct bl_goal {
    double recall;   /* 1 for exact searches */
    double measured; /* the lowest of any search so far */
    uint64_t seed;
    bool given;   /* by the user */
    bool advised; /* the user has heard that a lower recall would save time */
} bl_goal;

extern const ballast_option bl_recall_option;

/** In the options' pool; NULL on failure. Unless it is given, the option leaves no trace in the
 * settings. */
bl_goal *bl_option_goal(bl_options *options);

/** goal may be NULL. */
static inline bool bl_may_approximate(const bl_goal *goal)
{
    return goal && goal->recall < 1;
}

/** Sets "recall" in a summary, if the option was given. goal may be NULL. */
void bl_report_recall(const bl_goal *goal, json_t *summary);

#endif
