/* The datasets of the input that a job did not name, sorted by how they relate to its rows. */
#ifndef BL_IO_READ_OTHER_DATASETS_H
#define BL_IO_READ_OTHER_DATASETS_H

#include "io/read/schema.h"

typedef struct bl_other_datasets {
    const bl_dataset **indexes; /* joined, and needed by the library that wrote the file */
    int64_t index_count;
    bl_texts legends;    /* they do not depend on the rows, and are small enough to copy */
    bl_texts left_out;   /* the rest of the reference file, but for what is private */
    bl_texts later_only; /* what only other files have */
    bool anndata;        /* the reference file is an .h5ad */
} bl_other_datasets;

/** Collective. Those with an entry for each row join the schema. If `all` are wanted, it is a
 * failure when one cannot, or is only in some of the files. Results are in the schema's pool. */
bool bl_join_other_datasets(bl_schema *schema, bool all, bl_other_datasets *others);

#endif
