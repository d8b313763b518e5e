/* What a library says about the data in its files, beyond what HDF5 does. Each convention is one
 * file, convention_NAME.c, and a row in conventions.c. It knows its own marks, and keeps quiet
 * about objects that lack them. All local. */
#ifndef BL_IO_READ_CONVENTION_H
#define BL_IO_READ_CONVENTION_H

#include "io/read/schema.h"

/* An object in an open file. Results go to pool. */
typedef struct bl_place {
    bl_pool *pool;
    hid_t file;
    const char *path, *group, *name;
} bl_place;

typedef enum bl_group_kind {
    BL_GROUP_PLAIN,
    BL_GROUP_SPARSE,      /* has the marks of a sparse matrix, sound or not */
    BL_GROUP_CATEGORICAL, /* one column, as "codes" and "categories" */
    BL_GROUP_FRAME,       /* a table that is read as a whole, even if its members are asked for */
    BL_GROUP_COLUMNS      /* a table with one member for each column */
} bl_group_kind;

/* How a dataset relates to the rows of a table in the same file. */
typedef enum bl_axis {
    BL_AXIS_UNKNOWN, /* only its length can tell */
    BL_AXIS_ROWS,    /* it has an entry for each row */
    BL_AXIS_INDEX,   /* likewise, and the library cannot open the table without it */
    BL_AXIS_OTHER,   /* it has nothing to do with the rows, whatever its length */
    BL_AXIS_PAIRS,   /* it depends on the rows in a way that other rows would make untrue */
    BL_AXIS_SHAPE    /* it holds the table's shape */
} bl_axis;

/* Any member may be NULL. */
typedef struct bl_convention {
    /** If a group's members make one dataset, give its format. */
    bool (*assemble)(const bl_place *at, hid_t group, bl_row_format *format);
    /** Amend a dataset's format: its shape, its types, and what is missing. */
    void (*explain)(const bl_place *at, hid_t dataset, bl_row_format *format);
    /** The rows along a dimension that explain has noted in a format. */
    int64_t (*measure)(bl_context *ctx, hid_t file, uint64_t dimension);
    /** Set the names, units and categories of a dataset's columns. */
    void (*describe)(const bl_place *at, hid_t object, bl_dataset *dataset);

    bl_group_kind (*group_kind)(const bl_place *at);
    /** The names of a table's columns, in its own order. */
    const char **(*column_order)(const bl_place *at, int64_t *count);
    /** Whether a dataset labels rows or columns rather than being a column. */
    bool (*is_label)(const bl_place *at);
    /** lead is the path of a dataset that has the rows. */
    bl_axis (*axis)(const bl_place *at, const char *lead);
} bl_convention;

extern const bl_convention bl_plain, bl_pandas, bl_anndata, bl_netcdf, bl_matlab;

/** Whether the file as a whole is an .h5ad. */
bool bl_is_anndata(bl_context *ctx, hid_t file);

/** Whether netCDF wrote the file, rather than some program that only uses its attributes. */
bool bl_is_netcdf(hid_t file);

/* For the conventions. Texts are in pool. */

bl_place bl_place_of(bl_pool *pool, hid_t file, const char *path);
const char *bl_member_path(bl_pool *pool, const char *group, const char *name);

/** The texts, or numbers written out, in a dataset or in its member or field "values". NULL if
 * there are none; a missing filter is a failure. */
const char **bl_read_labels(const bl_place *at, const char *path, int64_t *count);

/** Whether a dataset is a matrix, whose columns can have names. */
bool bl_is_matrix(const bl_dataset *dataset);

/** Name count columns, if names has as many. Empty names count as none. */
bool bl_set_names(bl_source *columns, int64_t count, const char **names, int64_t name_count);

/** Make a column categorical, with the codes from 0 on for these names, which may be NULL. */
void bl_set_categories(bl_pool *pool, bl_source *column, const char **names, int64_t count);

/** The same for the names that the object at legend lists. */
void bl_read_categories(const bl_place *at, const char *legend, bl_source *column);

#endif
