/* Learners on a continuous label. They fit it standardised, and these functions undo that. */
#ifndef BL_LEARN_REGRESSOR_H
#define BL_LEARN_REGRESSOR_H

#include "learn/crossfit.h"

/** Collective. A model for new rows, in pool. The table has passed bl_prepare_units. */
bool bl_fit_regressor(bl_context *ctx, bl_pool *pool, const bl_learner *learner, uint64_t seed,
                      const bl_table *table, bl_model *model);

/** Local. What that takes. */
bl_need bl_need_to_fit_regressor(const bl_learner *learner, bl_rows_spread table);

/** Local. That model's prediction for each row, in pool; NULL on failure. */
double *bl_predict_response(bl_context *ctx, bl_pool *pool, const bl_model *model,
                            const bl_table *table);

/** Collective. Cross-fits the label of the first table, and predicts each row of both by one member
 * that has not seen its unit. They have passed bl_prepare_units together. In pool. */
bool bl_crossfit_response(bl_context *ctx, bl_pool *pool, const bl_training *training,
                          const bl_table tables[2], double *predicted[2]);

#endif
