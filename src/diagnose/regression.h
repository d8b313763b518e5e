/* Cross-fitted ridge regression of a quantity on the features and their squares. */
#ifndef BL_DIAGNOSE_REGRESSION_H
#define BL_DIAGNOSE_REGRESSION_H

#include "weigh/ratios.h"

/** Collective. Fits values, one per source row, under the source's weights. Each row of both sides
 * gets the prediction of a fit that has not seen its unit; in pool. */
bool bl_regress(bl_context *ctx, bl_pool *pool, uint64_t seed, const bl_table sides[BL_SIDES],
                const double *values, double *predicted[BL_SIDES]);

#endif
