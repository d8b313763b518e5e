/* What the program needs of models beyond the public functions. */
#ifndef BL_API_MODEL_H
#define BL_API_MODEL_H

#include "model/apply.h"

/** Collective. ballast_predict, with an outlet as for bl_apply_model. */
ballast_status bl_predict_into(ballast_context *context, const ballast_model *model,
                               const ballast_table *table, const char *const *options,
                               const bl_outlet *probabilities, ballast_result **result);

#endif
