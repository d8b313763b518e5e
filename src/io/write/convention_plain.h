/* The attributes of plain HDF5 that other outputs than resampled ones have too. Local. */
#ifndef BL_IO_WRITE_CONVENTION_PLAIN_H
#define BL_IO_WRITE_CONVENTION_PLAIN_H

#include "io/hdf5/h5.h"
#include "table/table.h"

/** Name the codes in one column of the dataset at path. It must also be listed as "categorical". */
bool bl_put_categories(bl_context *ctx, hid_t file, const char *path, int column,
                       const bl_classes *categories);

#endif
