/* What the parts of an approximate search share. Its nodes are the rows of the base, which are
 * called members, and those queries that are none of them. */
#ifndef BL_NEIGHBOR_APPROXIMATE_TASK_H
#define BL_NEIGHBOR_APPROXIMATE_TASK_H

#include "base/random.h"
#include "kernel/gaps.h"
#include "neighbor/space.h"

typedef struct bl_search_task {
    bl_context *ctx;
    const bl_search *search;
    bl_space space;
    bl_stream stream;

    bl_rows base, queries;
    const int64_t *place; /* per query: where it is in the base, or -1; NULL if none is there */
    bl_rows strangers;    /* the queries that are not in the base */
    bl_layout base_layout, query_layout, stranger_layout;
} bl_search_task;

#endif
