/* Checking datasets in every file of their sets. The files are dealt to the ranks, so each is
 * opened once. All collective. */
#ifndef BL_IO_READ_JOIN_H
#define BL_IO_READ_JOIN_H

#include "io/read/schema.h"

typedef enum bl_need {
    BL_OPTIONAL, /* a dataset that does not fit does not join */
    BL_PER_ROW,  /* likewise if it has another length; any other fault is a failure */
    BL_REQUIRED
} bl_need;

/** Count the rows in each file, settle a format and meanings that hold every file's values, and add
 * the datasets to the schema. Repeats and those that have joined are passed over. */
bool bl_join_datasets(bl_schema *schema, bl_dataset *const *datasets, int64_t count, bl_need need);

/** The same for the datasets of these columns, which are required. */
bool bl_join_columns(bl_schema *schema, bl_source *columns, int64_t count);

#endif
