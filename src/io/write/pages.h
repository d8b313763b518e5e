/* Writing one file from many ranks, with one writer for each page at a time.
 *
 * An NFS client sends back whole pages, so of two nodes that write parts of one page, the later
 * undoes the other's work. A rank therefore writes only the pages that lie within its own range of
 * the file. It holds back the rest, its edges, and one rank for each page writes those afterwards.
 * The file must have its full size before any of this. */
#ifndef BL_IO_WRITE_PAGES_H
#define BL_IO_WRITE_PAGES_H

#include "base/pool.h"

/* The largest page of any node; Arm and POWER clusters use it. */
enum { BL_PAGE_BYTES = 64 << 10 };

/* What a rank holds back. Starts as {pool}. */
typedef struct bl_edges {
    bl_pool *pool;
    struct bl_edge *items;
    int64_t count, capacity;
} bl_edges;

/* Bytes of a file that no other rank writes. */
typedef struct bl_own_range {
    bl_edges *edges; /* NULL on at most one rank for each file, which holds back nothing */
    int number;      /* of the file, among those that share the edges */
    int64_t begin, end;
} bl_own_range;

/** Local. bl_write_at, within range. */
bool bl_write_own(int file, bl_own_range range, const void *bytes, int64_t size, int64_t offset);

/** The path of a file, in pool; NULL on failure. */
typedef const char *bl_path_fn(bl_pool *pool, const void *user, int number);

/** Collective, once this rank has closed the files. Write all ranks' edges, and with flush put them
 * on the disk. The files are whole after the next collective. Messages call them `name`. */
bool bl_write_edges(const bl_edges *edges, bl_path_fn *path_of, const void *user, const char *name,
                    bool flush);

#endif
