/* A search that must be able to save goes through its queries in slices, and can end after any. */
#ifndef BL_NEIGHBOR_SLICES_H
#define BL_NEIGHBOR_SLICES_H

#include "neighbor/engine.h"

enum { BL_SLICE_PARTS = 1024 };

/* The same parts of each rank's queries. */
typedef struct bl_slice {
    int from, to;
} bl_slice;

/** Local. The slice as a run of rows. */
static inline bl_rows bl_slice_of(bl_rows rows, bl_slice slice)
{
    int64_t first = rows.count * slice.from / BL_SLICE_PARTS;
    return bl_rows_part(rows, first, rows.count * slice.to / BL_SLICE_PARTS - first);
}

/** Collective. Completes the lists of one slice, and gives its queries. */
typedef bool bl_slice_fn(void *job, bl_slice slice, bl_rows *queries);

/** Collective. Without engine->loop, one slice takes all. With it, each finished slice gives its
 * lists this status, and the search ends early, but well, when it is time to save or to stop. */
bool bl_search_slices(bl_engine *engine, int64_t queries, bl_slice_fn *search, void *job,
                      bl_lists lists, bl_list_status status);

#endif
