/* Fitting a linear model again under other weights, many times in the same passes over the rows. */
#ifndef BL_LEARN_LOGISTIC_H
#define BL_LEARN_LOGISTIC_H

#include "learn/learner.h"

/** Local. Whether bl_refit_linear takes this model. */
bool bl_is_linear(const bl_model *model);

/** Collective. What bl_fit_task gives for each of `count` tasks, which differ only in their weights
 * from the one that gave the model. The searches start from it, and keep its encoding. All is in
 * pool, or borrowed from the model. */
bool bl_refit_linear(bl_pool *pool, const bl_model *model, const bl_task *tasks, int count,
                     bl_fit *fits);

#endif
