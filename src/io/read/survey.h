/* Checking datasets in every file of their sets. The files are dealt to the ranks, so each is
 * opened once. All collective. */
#ifndef BL_IO_READ_SURVEY_H
#define BL_IO_READ_SURVEY_H

#include "io/read/schema.h"

/** Count the rows in each file, settle a format that holds every file's values, and add the
 * datasets to the schema. Repeats and those that have joined are passed over. One that does not fit
 * is a failure if `required`, and otherwise does not join. */
bool bl_join_datasets(bl_schema *schema, bl_dataset *const *datasets, int64_t count, bool required);

/** The same for the datasets of these columns, which are required. */
bool bl_join_columns(bl_schema *schema, const bl_source *columns, int64_t count);

#endif
