/* Creating HDF5 objects without the times that would make equal outputs differ. All local. */
#ifndef BL_IO_WRITE_OBJECT_H
#define BL_IO_WRITE_OBJECT_H

#include "io/hdf5/h5.h"

/** Record that HDF5 could not store the output, or something in it. Returns false. */
bool bl_fail_storing(bl_context *ctx, const char *what);

/** New handles; negative on failure. kind is a class of creation properties. */
hid_t bl_timeless_properties(hid_t kind);
hid_t bl_space_of_rows(int rank, const hsize_t *dims, int64_t rows);
hid_t bl_text_type(size_t size);

bool bl_select_rows(hid_t space, int64_t first, int64_t count);

/** Create the groups that lead to path, unless they exist. */
bool bl_create_parents(bl_context *ctx, hid_t file, const char *path);

/** Create a dataset, and its parents. Negative on failure. */
hid_t bl_create_dataset(bl_context *ctx, hid_t file, const char *path, hid_t type, hid_t space,
                        hid_t properties);

/** Close a dataset that was written to, and make the handle negative. */
bool bl_close_dataset(bl_context *ctx, hid_t *dataset, const char *path);

/* Attributes of the object at path, which replace any of the same name. A count of BL_SCALAR stores
 * one value, rather than a list. */
enum { BL_SCALAR = -1 };
bool bl_put_attribute(bl_context *ctx, hid_t file, const char *path, const char *name, hid_t type,
                      hid_t space, const void *values);
bool bl_put_integers(bl_context *ctx, hid_t file, const char *path, const char *name,
                     const int64_t *values, int64_t count);
bool bl_put_texts(bl_context *ctx, hid_t file, const char *path, const char *name,
                  const char *const *texts, int64_t count);

/** One text of fixed length. PyTables unpickles only ASCII, and decodes only UTF-8. */
bool bl_put_fixed_text(bl_context *ctx, hid_t file, const char *path, const char *name,
                       const char *text, H5T_cset_t characters);

/** Remove the attributes whose names match a pattern of fnmatch. */
void bl_remove_attributes(hid_t file, const char *path, const char *pattern);

/** A small dataset, whole. */
bool bl_put_dataset(bl_context *ctx, hid_t file, const char *path, hid_t type, hid_t space,
                    const void *values);

/** JSON text as a dataset of one string. NULL stands for an empty object. */
bool bl_put_json(bl_context *ctx, hid_t file, const char *path, const json_t *value);

#endif
