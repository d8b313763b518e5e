/* A faster way through gzip chunks than HDF5's own: libdeflate, and one band of chunks at a time.
 * It only ever declines; HDF5 then reads the rows, and reports whatever is wrong. All local. */
#ifndef BL_IO_HDF5_INFLATE_H
#define BL_IO_HDF5_INFLATE_H

#include "io/hdf5/format.h"

typedef struct bl_inflater bl_inflater;

/** In pool, borrowing its arguments. NULL unless dataset has gzip, perhaps after shuffle, and no
 * other filter, and its chunks cut a row along one dimension at most. */
bl_inflater *bl_inflater_of(bl_pool *pool, hid_t dataset, const bl_row_format *format);

/** Rows of the file from `first` on. False for a chunk that is absent, damaged or not deflated. */
bool bl_inflate_rows(bl_inflater *inflater, int64_t first, int64_t count, char *rows);

#endif
