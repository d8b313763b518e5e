/* Writing what a model gives: predictions, and rows drawn from it. */
#ifndef BL_IO_WRITE_PREDICTIONS_H
#define BL_IO_WRITE_PREDICTIONS_H

#include "io/write/write.h"
#include "model/apply.h"

/** Collective. Classifies the record's source, and completes the record. NULL on failure. */
typedef const bl_result *bl_classifying(void *user, const bl_outlet *probabilities);

/** Collective. A classifier's output, whose probabilities are written as classify makes them. */
bool bl_write_predictions(bl_context *ctx, const bl_destination *destination,
                          const bl_record *record, const bl_classes *classes,
                          bl_classifying *classify, void *user);

/** The result's /X, with the model's feature names if every column has one. */
bool bl_write_drawn_rows(bl_context *ctx, const bl_destination *destination,
                         const bl_record *record, const bl_result *result,
                         const ballast_model *model);

#endif
