/* What h5py, pandas, AnnData, netCDF-4 and `ballast import` say about columns. All local. */
#ifndef BL_IO_READ_CONVENTIONS_H
#define BL_IO_READ_CONVENTIONS_H

#include "io/read/schema.h"

/** Fill dataset->columns, in pool: field by field, with the names and categories in file. */
bool bl_list_columns(bl_pool *pool, hid_t file, bl_dataset *dataset);

/** The path of a member of a group, in pool. */
const char *bl_member_path(bl_pool *pool, const char *group, const char *name);

/** The part of a path before its last slash, in pool. */
const char *bl_parent_path(bl_pool *pool, const char *path);

typedef enum bl_group_kind {
    BL_GROUP_PLAIN,
    BL_GROUP_SPARSE,      /* a matrix of AnnData, SciPy or MATLAB */
    BL_GROUP_CATEGORICAL, /* one column, as "codes" and "categories" */
    BL_GROUP_FRAME        /* a pandas table, in either format */
} bl_group_kind;

bl_group_kind bl_group_kind_of(hid_t file, const char *path);

/** Whether a dataset indexes rows or columns rather than being a column. */
bool bl_is_axis(hid_t file, const char *path);

#endif
