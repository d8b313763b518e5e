/* What all use of HDF5 shares: handles, errors, and small arrays of texts or numbers. Local. */
#ifndef BL_IO_HDF5_H5_H
#define BL_IO_HDF5_H5_H

#include <hdf5.h>

#include "base/texts.h"

/** Close a handle of any kind, unless it is negative, and make it negative. The result is not
 * checked, so what was written to needs its own H5Dclose and H5Fclose. */
void bl_h5_close(hid_t *handle);

/** `BL_HANDLE name = H5Dopen2(...)` is closed when the enclosing block is left. */
#define BL_HANDLE __attribute__((cleanup(bl_h5_close))) hid_t

/** Before any other use of HDF5: silence its stack traces and register the LZF filter. */
void bl_h5_start(void);

/** bl_fail with ": " and HDF5's own reason appended. The next HDF5 call erases that reason. */
void bl_h5_record_failure(bl_context *ctx, ballast_status status, const char *format, ...)
    BL_PRINTF(3);
#define bl_h5_fail(ctx, status, ...) (bl_h5_record_failure(ctx, status, __VA_ARGS__), bl_failed())

/** Open read-only, calling bl_h5_start first. Negative on failure, with the cause recorded. */
hid_t bl_h5_open(bl_context *ctx, const char *path);

/** The kind of object at path: H5I_DATASET, H5I_GROUP, or H5I_BADID if there is none. */
H5I_type_t bl_h5_kind(hid_t location, const char *path);

bool bl_h5_has_attribute(hid_t location, const char *path, const char *name);

/** Whether path is a group or lies below it. */
bool bl_path_within(const char *path, const char *group);

/** Add the path of every link in a file, by name and depth first. If HDF5 fails, the caller records
 * that. */
bool bl_h5_paths(bl_pool *pool, hid_t file, bl_texts *paths);

/** The names in a group, in natural order, NULL-terminated and in pool; NULL on failure. */
const char **bl_h5_members(bl_pool *pool, hid_t location, const char *path, int64_t *count);

/* The values of the attribute `attribute` of the object at path ("." is location itself) or, if
 * attribute is NULL, of the dataset at path. They are in pool. NULL, with a count of 0 and no
 * failure recorded, if there is no such thing or it has another type. */
const char **bl_h5_texts(bl_pool *pool, hid_t location, const char *path, const char *attribute,
                         int64_t *count);
double *bl_h5_reals(bl_pool *pool, hid_t location, const char *path, const char *attribute,
                    int64_t *count);
long double *bl_h5_exact_numbers(bl_pool *pool, hid_t location, const char *path,
                                 const char *attribute, int64_t *count);

/** The first of bl_h5_texts, or NULL. */
const char *bl_h5_text(bl_pool *pool, hid_t location, const char *path, const char *attribute);

/** Read count positions of one axis of a dataset, from `first` on. No failure is recorded. */
bool bl_h5_read_slab(hid_t dataset, hid_t type, int axis, int64_t first, int64_t count, void *out);

/** Calls visit for each variable-length value and each reference in a type, until it says false. */
typedef bool bl_pointer_visitor(hid_t type, size_t offset, void *user);
bool bl_visit_pointers(hid_t type, size_t offset, bl_pointer_visitor *visit, void *user);

/** Whether a type has any for bl_visit_pointers. */
bool bl_has_pointers(hid_t type);

#endif
