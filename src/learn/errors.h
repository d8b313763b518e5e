/* How far predictions are from a continuous label. Every mean is under the rows' weights. */
#ifndef BL_LEARN_ERRORS_H
#define BL_LEARN_ERRORS_H

#include "table/table.h"

/** Collective. Sets rmse, mae, r2, bias and balanced_rmse in the JSON object figures, each with its
 * standard error, and plots. The last gives each tenth of the label's range the same weight. */
bool bl_measure_errors(bl_context *ctx, const bl_table *table, const double *predicted,
                       json_t *figures);

/** Collective. The same for the constant with the least rmse, or the least balanced_rmse. */
bool bl_measure_constant(bl_context *ctx, const bl_table *table, bool balanced, json_t *figures);

#endif
