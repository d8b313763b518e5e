/* Giving the rows of all files of a set one format and one meaning. */
#ifndef BL_IO_READ_SHARDS_H
#define BL_IO_READ_SHARDS_H

#include "io/read/reconcile.h"
#include "io/read/schema.h"

/** Local. Compare a dataset, as the file `name` has it, with the reference file's, whose columns
 * are listed. Sets *differs if its numbers need translating, and refuses what cannot be. */
bool bl_compare_meanings(bl_pool *pool, hid_t file, const char *name, bl_dataset *seen,
                         const bl_dataset *expected, bool *differs);

/** Collective. Give the columns of a dataset the categories of all its files and the finest of
 * their units, and widen `fields` to hold them. */
bool bl_unite_meanings(bl_pool *pool, bl_dataset *dataset, bl_field *fields);

/* From the rows of one file to the dataset's own format and meanings. */
typedef struct bl_conversion {
    bl_context *ctx;
    const bl_dataset *dataset;
    const bl_row_format *format; /* of the file */
    const char *name;            /* of the file */
    struct bl_changed_column *changed;
    int changed_count;
} bl_conversion;

/** Local. In pool, borrowing its arguments. */
bool bl_conversion_of(bl_pool *pool, hid_t file, const char *name, const bl_row_format *format,
                      const bl_dataset *dataset, bl_conversion *conversion);

/** Local. out must be zeroed; the caller calls bl_rows_reclaim on it. */
bool bl_convert_rows(const bl_conversion *conversion, const char *rows, int64_t count, char *out);

#endif
