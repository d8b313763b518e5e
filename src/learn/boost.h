/* Gradient-boosted trees with settings of the caller's, for ensembles. */
#ifndef BL_LEARN_BOOST_H
#define BL_LEARN_BOOST_H

#include "learn/learner.h"

/* 0 leaves a setting to the learner, which chooses by the number of rows. The task's tuning
 * overrides both. */
typedef struct bl_boost_settings {
    int rounds; /* exactly so many, on all training rows; 0 stops on held-out loss */
    int depth;  /* from 1, for stumps, to BL_MAX_TREE_DEPTH */
    double rate;
} bl_boost_settings;

/** Collective. What bl_fit_task does for bl_boost_learner, without the held-out logits. */
bool bl_boost_fit(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_boost_settings settings,
                  bl_model *model);

#endif
