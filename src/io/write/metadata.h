/* All that a resampled output has of its input, besides the rows. */
#ifndef BL_IO_WRITE_METADATA_H
#define BL_IO_WRITE_METADATA_H

#include "io/write/carried.h"

/** Local. Give an output file the legends, groups and attributes of the input, made true of its own
 * rows. */
bool bl_copy_metadata(bl_context *ctx, const bl_carried *carried, hid_t file);

#endif
