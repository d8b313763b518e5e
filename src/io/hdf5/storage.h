/* How a dataset is stored: whether it can be read faithfully, and how to read it quickly. */
#ifndef BL_IO_HDF5_STORAGE_H
#define BL_IO_HDF5_STORAGE_H

#include "base/texts.h"
#include "io/hdf5/format.h"

/* Each figure is the largest over a dataset's files and virtual sources; 0 where none applies. */
typedef struct bl_access {
    int64_t chunk_rows;
    int64_t band_bytes, band_chunks; /* of all the chunks that one row crosses */
    int64_t sources;                 /* of a virtual dataset */
    int64_t shortness;               /* INT64_MAX less the rows of the shortest source */
} bl_access;

/** Local. How many datasets hold the rows that are at path, and the path of each, in pool. */
int bl_member_count(const bl_row_format *format);
const char *bl_stored_path(bl_pool *pool, const char *path, const bl_row_format *format,
                           int member);

/** Local. Refuse what HDF5 would fail on late or fill in silently: a missing filter, values that
 * were never written, a missing or short virtual source, an unmapped region. Raises the figures in
 * access, and adds to `files` (in pool) the other files that hold the data. name says "/X in a.h5",
 * for messages. */
bool bl_check_storage(bl_pool *pool, hid_t file, const char *path, const bl_row_format *format,
                      const char *name, bl_access *access, bl_texts *files);

/** Local. Refuse only a missing filter. */
bool bl_check_filters(bl_context *ctx, hid_t dataset, const char *name);

/** Local. Open with a cache that holds one band of chunks. Negative on failure, unrecorded. */
hid_t bl_open_for_rows(hid_t file, const char *path, const bl_access *access);

/** Local. How many rows to read before opening the dataset anew. A virtual dataset keeps each
 * source open, and once file handles run out HDF5 reads the rest as fill values. */
int64_t bl_rows_per_opening(const bl_access *access);

#endif
