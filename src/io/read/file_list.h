/* From files, folders and globs to the list of files that they mean. */
#ifndef BL_IO_READ_FILE_LIST_H
#define BL_IO_READ_FILE_LIST_H

#include "base/texts.h"

typedef struct bl_file_list {
    bl_texts paths;
    int *spec;         /* for each path, the position of the spec that named it */
    uint64_t identity; /* equal for the same files in the same order, however they are spelled */
} bl_file_list;

/* The files of a folder that --shards writes. */
#define BL_PART_NAME "part-%05d.h5"
#define BL_INDEX_NAME "index.h5"

/** Collective; only rank 0 looks at the file system. specs is NULL-terminated, and each must yield
 * a file. The list is in pool. */
bool bl_list_files(bl_pool *pool, const char *const *specs, bl_file_list *list);

#endif
