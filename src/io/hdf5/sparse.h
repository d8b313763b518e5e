/* Dense rows from a matrix that is stored as CSR or CSC. Local. */
#ifndef BL_IO_HDF5_SPARSE_H
#define BL_IO_HDF5_SPARSE_H

#include "io/hdf5/format.h"

typedef struct bl_sparse_reader bl_sparse_reader;

/** Turn the group's three datasets, with these names, into the format of a matrix. False, with no
 * failure recorded, if they make none. */
bool bl_sparse_format(bl_pool *pool, hid_t group, const char *const members[BL_MAX_MEMBERS],
                      bl_arrangement arrangement, const double shape[2], bl_row_format *format);

/** In pool, borrowing its arguments; NULL on failure. handles are the format's open members. */
bl_sparse_reader *bl_sparse_reader_of(bl_pool *pool, const char *name, const bl_row_format *format,
                                      hid_t type, const hid_t *handles);

/** Entries at one place add up, as in SciPy. CSC is quick only for ranges in ascending order. */
bool bl_read_sparse_rows(bl_sparse_reader *reader, int64_t first, int64_t count, char *rows);

/** List the columns of a dense row whose bits are not all zero, and return their count. There must
 * be room for all columns. */
int32_t bl_list_entries(const bl_row_format *format, const char *row, int32_t *columns);

#endif
