/* Reading back the record that every output keeps under /ballast. Local. */
#ifndef BL_IO_HDF5_STORED_H
#define BL_IO_HDF5_STORED_H

#include "core/context.h"
#include "core/json.h"

/** A new JSON value from /ballast/NAME: "settings", "summary", "inputs", "digests" or "objects".
 * NULL if the file has none, which is no failure, or if it cannot be opened, which is. */
json_t *bl_stored_json(bl_context *ctx, const char *path, const char *name);

#endif
