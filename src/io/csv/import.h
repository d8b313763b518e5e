/* CSV files to /X and /y, in two steps, so that the summary is complete before it is stored. */
#ifndef BL_IO_CSV_IMPORT_H
#define BL_IO_CSV_IMPORT_H

#include "io/csv/columns.h"
#include "io/write/write.h"

typedef struct bl_csv_request {
    const char *const *names;
    int count;
    const char *encoding;  /* NULL for UTF-8 */
    const char *workspace; /* a folder for converted text; needed with an encoding */
    bl_csv_hints hints;
    bl_csv_choices choices;
} bl_csv_request;

typedef struct bl_csv_table {
    bl_csv_share share;
    bl_csv_profile profile;
    bl_csv_columns columns;
} bl_csv_table;

/** Collective. Read the files through and decide on every column. table borrows request, has its
 * arrays in pool, and must stay where it is. */
bool bl_csv_study(bl_pool *pool, const bl_csv_request *request, bl_csv_table *table);

/** Local. The features of a row, and its label in bl_csv_label_bytes bytes. */
void bl_csv_convert_row(const bl_csv_table *table, const bl_csv_record *row, double *features,
                        void *label);
size_t bl_csv_label_bytes(const bl_csv_table *table);

/** Collective. The files become the source of the record. */
bool bl_csv_write(const bl_csv_table *table, const bl_destination *destination, bl_record record);

#endif
