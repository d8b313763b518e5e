/* Rows of one dataset in one file, as its format describes them, however they are arranged. Local.
 */
#ifndef BL_IO_HDF5_FETCH_H
#define BL_IO_HDF5_FETCH_H

#include "io/hdf5/storage.h"

/* All zero bits is a closed one. Members are private. */
typedef struct bl_fetcher {
    bl_pool *pool;
    const char *name;
    const bl_row_format *format;
    hid_t type, handles[BL_MAX_MEMBERS];
    struct bl_inflater *inflater; /* NULL where HDF5 does the reading */
    struct bl_sparse_reader *sparse;
} bl_fetcher;

/** Borrows its arguments, and keeps buffers in pool. name says "/X in a.h5", for messages. */
bool bl_fetcher_open(bl_pool *pool, hid_t file, const char *path, const char *name,
                     const bl_row_format *format, const bl_access *access, bl_fetcher *fetcher);

void bl_fetcher_close(bl_fetcher *fetcher);

/** Rows of the file from `first` on. The caller calls bl_rows_reclaim. */
bool bl_fetch_rows(bl_fetcher *fetcher, int64_t first, int64_t count, char *rows);

#endif
