/* A classifier of a whole table, for new rows, and what it predicts. */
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

/** Collective. A fit that is calibrated on rows that it did not see, in pool. The table has labels,
 * and has passed bl_prepare_units. class_factor is what each class's weights were multiplied by. */
bool bl_fit_calibrated(bl_context *ctx, bl_pool *pool, const bl_learner *learner, uint64_t seed,
                       const bl_table *table, const double *class_factor, bl_model *model);

/** Local. What bl_fit_calibrated takes. */
bl_need bl_need_to_fit_calibrated(const bl_learner *learner, bl_rows_spread table);

#endif
