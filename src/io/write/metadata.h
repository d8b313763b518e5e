/* All that a resampled output has of its input, besides the rows. */
#ifndef BL_IO_WRITE_METADATA_H
#define BL_IO_WRITE_METADATA_H

#include "io/write/carried.h"

/** Local, and a bl_decorator whose user is a bl_carried. Give an output file the legends, groups
 * and attributes of the input, made true of its own rows. */
bool bl_copy_metadata(bl_context *ctx, hid_t file, const void *user);

#endif
