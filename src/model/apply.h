/* The job `predict`. It takes the rows a band at a time, so the table may be streamed. */
#ifndef BL_MODEL_APPLY_H
#define BL_MODEL_APPLY_H

#include "model/trained.h"

/* Takes this rank's rows of an array in order, as they are made. */
typedef struct bl_outlet {
    bool (*put)(void *user, const double *rows, int64_t count);
    void *user;
} bl_outlet;

/** Collective. A classifier's probabilities go to the outlet instead of the result, unless that is
 * NULL. */
bool bl_apply_model(bl_context *ctx, const ballast_model *model, const bl_table *table,
                    bl_options *options, const bl_outlet *probabilities, bl_result *result);

#endif
