/* Models as HDF5: /model/description is JSON text, and /model/arrays holds the fit's arrays. */
#ifndef BL_IO_MODEL_FILE_H
#define BL_IO_MODEL_FILE_H

#include "io/write.h"
#include "model/trained.h"

/** Collective. */
bool bl_write_model(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                    const ballast_model *model);

/** Collective. In pool; NULL on failure, as for a file that is damaged or not a model. */
const ballast_model *bl_read_model(bl_context *ctx, bl_pool *pool, const char *path);

/** Collective. bl_write_arrays for a classifier's output, which also names its classes. */
bool bl_write_predictions(bl_context *ctx, const bl_destination *destination,
                          const bl_record *record, const bl_result *result,
                          const bl_classes *classes);

/** The result's /X, with the model's feature names if every column has one. */
bool bl_write_drawn_rows(bl_context *ctx, const bl_destination *destination,
                         const bl_record *record, const bl_result *result,
                         const ballast_model *model);

#endif
