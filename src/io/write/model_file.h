/* Models as HDF5: /model/description is JSON text, and /model/arrays holds the fit's arrays. */
#ifndef BL_IO_WRITE_MODEL_FILE_H
#define BL_IO_WRITE_MODEL_FILE_H

#include "io/write/write.h"
#include "model/trained.h"

/** Collective. */
bool bl_write_model(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                    const ballast_model *model);

/** Collective. In pool; NULL on failure, as for a file that is damaged or not a model. */
const ballast_model *bl_read_model(bl_context *ctx, bl_pool *pool, const char *path);

#endif
