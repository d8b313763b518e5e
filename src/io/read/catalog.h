/* The datasets in a file. All local; results are in pool. */
#ifndef BL_IO_READ_CATALOG_H
#define BL_IO_READ_CATALOG_H

#include "base/texts.h"
#include "io/hdf5/format.h"

typedef struct bl_catalog_entry {
    const char *path;
    bl_row_format format; /* rank is 0 for a scalar, and for a link that leads nowhere */
} bl_catalog_entry;

typedef struct bl_catalog {
    bl_catalog_entry *entries;
    int64_t count;
} bl_catalog;

/** Whether path lies in the record, or in what PyTables and MATLAB keep for themselves. */
bool bl_is_private(hid_t file, const char *path);

/** In natural order, without private datasets. A group that stands for one dataset takes the place
 * of its members. */
bool bl_catalog_of(bl_pool *pool, hid_t file, bl_catalog *catalog);

/** The dataset that most likely has one row per row of the table: /X, or else the largest. NULL if
 * none has rows. */
const bl_catalog_entry *bl_main_dataset(const bl_catalog *catalog);

/** Whether no dataset in the file has a row, as in a shard for which there was no data. */
bool bl_file_is_empty(bl_context *ctx, hid_t file);

/** "(100, 3)", never NULL. */
const char *bl_describe_shape(bl_pool *pool, const bl_row_format *format);

/** Record why path, which option asked for, is no dataset in file, and what is near. Gives false.
 */
bool bl_fail_missing_dataset(bl_context *ctx, hid_t file, const char *file_name, const char *option,
                             const char *path);

#endif
