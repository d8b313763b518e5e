/* One fit on a whole table, without folds, and what it predicts. */
#ifndef BL_LEARN_SINGLE_FIT_H
#define BL_LEARN_SINGLE_FIT_H

#include "learn/crossfit.h"

/** Collective. One fit on all rows of a labelled table, in pool. The training has one fold; see
 * bl_task for averaged. */
bool bl_fit_once(bl_context *ctx, bl_pool *pool, const bl_training *training, const bl_table *table,
                 bool averaged, bl_model *model);

/** Local. rows x classes probabilities of one fit, in pool; NULL on failure. */
double *bl_fit_probabilities(bl_context *ctx, bl_pool *pool, const bl_model *model,
                             const bl_table *table);

/** Local. Their logarithms, which are finite. */
double *bl_fit_log_probabilities(bl_context *ctx, bl_pool *pool, const bl_model *model,
                                 const bl_table *table);

/** Local. The position of the largest value; the first, if tied. */
int bl_likeliest(const double *values, int count);

#endif
