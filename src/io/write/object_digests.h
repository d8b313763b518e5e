/* Digests of all that a file holds besides its rows: types, shapes, attributes, lists of names and
 * the record. They go by content, not by where or how HDF5 stores it. All local. */
#ifndef BL_IO_WRITE_OBJECT_DIGESTS_H
#define BL_IO_WRITE_OBJECT_DIGESTS_H

#include "io/hdf5/h5.h"

#define BL_OBJECTS_PATH "/ballast/objects"

/** A new JSON object with a digest for the path of each group and dataset; NULL on failure.
 * row_digests is the record's "digests": the values of the datasets listed there do not count. If
 * `only` is not NULL, objects that it lacks are not read, and get an empty text. The record is
 * listed as /ballast wherever it lies. */
json_t *bl_object_digests(bl_context *ctx, hid_t file, const json_t *row_digests,
                          const json_t *only);

#endif
