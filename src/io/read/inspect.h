/* What is in a set of files, and how a job would read it. */
#ifndef BL_IO_READ_INSPECT_H
#define BL_IO_READ_INSPECT_H

#include "io/read/read.h"

typedef struct bl_inspection {
    bl_read_request request; /* one that reads the files; its features are NULL if none was found */
    int64_t rows;
    int classes_with_rows;
} bl_inspection;

/** Collective. Guess the features and the label where the request has none, and check them in every
 * file; of the values, only labels are read. A guess that fails becomes a warning. Adds "rows",
 * "files", "datasets", "columns", "classes" and "counts" to summary. Texts are in pool. */
bool bl_inspect(bl_pool *pool, const bl_read_request *request, json_t *summary,
                bl_inspection *inspection);

#endif
