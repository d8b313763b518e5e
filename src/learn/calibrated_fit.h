/* A classifier for new rows: fitted on a table, and calibrated on rows that the fit did not see. */
#ifndef BL_LEARN_CALIBRATED_FIT_H
#define BL_LEARN_CALIBRATED_FIT_H

#include "learn/learner.h"

/** Collective. The model is in pool. The table has labels, and has passed bl_prepare_units.
 * class_factor is what each class's weights were multiplied by. */
bool bl_fit_calibrated(bl_context *ctx, bl_pool *pool, const bl_learner *learner, uint64_t seed,
                       const bl_table *table, const double *class_factor, bl_model *model);

#endif
