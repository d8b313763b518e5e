/* Reading back the record that every output keeps under /ballast. Local unless stated. */
#ifndef BL_IO_HDF5_STORED_H
#define BL_IO_HDF5_STORED_H

#include "base/json.h"
#include "io/hdf5/h5.h"

/* AnnData allows no strange group at its root, so there the record lies below this one. */
#define BL_ANNDATA_RECORD_HOME "/uns"

/* On the record of each file in a folder that stores its long lists once: the name of the file that
 * has them, and their digest. */
#define BL_LISTS_ATTRIBUTE "lists"

typedef struct bl_lists_pointer {
    const char *path, *digest; /* both empty if there is no such attribute */
} bl_lists_pointer;

/** That of the file at path, in pool. */
bl_lists_pointer bl_find_lists(bl_pool *pool, const char *path);

/** Whether path is a record's group, in either place, or lies below it. */
bool bl_is_in_record(const char *path);

/** What comes before "/ballast" in the paths of a file's record: as a rule, nothing. */
const char *bl_record_home(hid_t file);

/** A path as the file has it, which differs only within such a record. In pool. */
const char *bl_record_path(bl_pool *pool, hid_t file, const char *path);

/** The inverse, borrowed from path. */
const char *bl_path_without_home(hid_t file, const char *path);

/** A new JSON value from /ballast/NAME: "settings", "summary", "inputs", "digests" or "objects".
 * NULL if the file has none, which is no failure, or if it cannot be opened, which is. */
json_t *bl_stored_json(bl_context *ctx, const char *path, const char *name);

/** Collective. The same, read by rank 0 for all. */
json_t *bl_shared_json(bl_context *ctx, const char *path, const char *name);

#endif
