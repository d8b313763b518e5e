/* Copying attributes from file to file. Local. */
#ifndef BL_IO_WRITE_ATTRIBUTES_H
#define BL_IO_WRITE_ATTRIBUTES_H

#include "base/context.h"
#include "io/hdf5/h5.h"

/** Those that the object at `path` lacks. References come to point at the same paths in `to`, and
 * an attribute that refers to something else is left out. */
bool bl_copy_attributes(bl_context *ctx, hid_t from, const char *source, hid_t to,
                        const char *path);

#endif
