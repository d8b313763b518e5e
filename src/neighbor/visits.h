/* Sending queries to other ranks' indexes and merging the answers. */
#ifndef BL_NEIGHBOR_VISITS_H
#define BL_NEIGHBOR_VISITS_H

#include "neighbor/index.h"
#include "neighbor/regions.h"

typedef enum bl_visit_kind {
    BL_VISIT_HOME,    /* each query, with an empty list, to its home */
    BL_VISIT_REACHED, /* to the other ranks that its ball reaches */
    BL_VISIT_ALL,     /* to all other ranks */
    /* The queries are a run of the index's blocks, and visit all other ranks. Two ranks each take
     * half of the pairs between their runs, and a pair serves both rows. */
    BL_VISIT_PAIRED
} bl_visit_kind;

typedef struct bl_visit_plan {
    bl_visit_kind kind;
    const bl_index *index;
    const bl_regions *regions; /* for BL_VISIT_REACHED */
    bl_rows queries;
    bl_lists lists;
    const int *home; /* per query, ascending; NULL means this rank */
} bl_visit_plan;

/** Collective. Improves the lists at the queries' places. */
bool bl_run_visits(bl_engine *engine, const bl_visit_plan *plan);

#endif
