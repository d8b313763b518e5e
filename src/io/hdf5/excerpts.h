/* Reading what all ranks need of a file only once. Rank 0 rehearses the reading and notes the pages
 * that HDF5 asks for. Every rank then gets those excerpts, and opens the file itself only if it
 * needs another page. So a rehearsal that misses something costs time, and changes no result. */
#ifndef BL_IO_HDF5_EXCERPTS_H
#define BL_IO_HDF5_EXCERPTS_H

#include "io/hdf5/h5.h"

/* All zero bits is none. Members are private. */
typedef struct bl_excerpts {
    struct bl_excerpt *pages;
    int64_t count, capacity;
    bl_pool *noting; /* during the rehearsal */
} bl_excerpts;

/** Local. Reads files through bl_open_excerpted. Only a lack of memory counts as its failure. */
typedef void bl_rehearsal(bl_pool *scratch, const bl_excerpts *excerpts, const void *user);

/** Collective. The excerpts are in pool, and are a few megabytes at most. */
bool bl_share_excerpts(bl_pool *pool, bl_rehearsal *rehearse, const void *user,
                       bl_excerpts *excerpts);

/** Local. bl_h5_open. The excerpts must stay in place while the file is open. */
hid_t bl_open_excerpted(bl_context *ctx, const bl_excerpts *excerpts, const char *path);

#endif
