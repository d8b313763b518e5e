/* The writing side of io/read/convention.h. An output first gets its input's attributes as they
 * are, and each convention then amends what its library would otherwise misread. All local. */
#ifndef BL_IO_WRITE_CONVENTION_H
#define BL_IO_WRITE_CONVENTION_H

#include "io/read/convention.h"
#include "io/write/carried.h"

typedef struct bl_amending {
    bl_pool *pool; /* for temporaries */
    const bl_carried *carried;
    hid_t from, to; /* a reference file, and the output */
} bl_amending;

typedef struct bl_writing_convention {
    /** For a dataset whose type, unit, categories or arrangement may not be the reference file's.
     */
    bool (*amend)(const bl_amending *work, const bl_carried_dataset *carried);
    /** Last; may be NULL. Mend the tables that have lost or gained columns. */
    bool (*finish)(const bl_amending *work);
} bl_writing_convention;

extern const bl_writing_convention bl_plain_writer, bl_pandas_writer, bl_anndata_writer,
    bl_netcdf_writer, bl_matlab_writer;

/** Name the codes in one column of the dataset at path. It must also be listed as "categorical". */
bool bl_put_categories(bl_context *ctx, hid_t file, const char *path, int column,
                       const bl_classes *categories);

/** Say what the group or dataset at path is, as AnnData expects, unless it says so already. */
bool bl_mark_for_anndata(bl_context *ctx, hid_t file, const char *path);

#endif
