/* Sending queries to other ranks' indexes and merging the answers. */
#ifndef BL_NEIGHBOR_VISITS_H
#define BL_NEIGHBOR_VISITS_H

#include "neighbor/index.h"
#include "neighbor/regions.h"

typedef enum bl_tour_kind {
    BL_TOUR_HOME,    /* each query, with an empty list, to its home */
    BL_TOUR_REACHED, /* to the other ranks that its ball reaches */
    BL_TOUR_ALL,     /* to all other ranks */
    /* The queries are a run of the index's blocks, and visit all other ranks. Two ranks each take
     * half of the pairs between their runs, and a pair serves both rows. */
    BL_TOUR_PAIRED
} bl_tour_kind;

typedef struct bl_tour {
    bl_tour_kind kind;
    const bl_index *index;
    const bl_regions *regions; /* for BL_TOUR_REACHED */
    bl_rows queries;
    bl_lists lists;
    const int *home; /* per query, ascending; NULL means this rank */
} bl_tour;

/** Collective. Improves the lists at the queries' places. */
bool bl_make_tour(bl_engine *engine, const bl_tour *tour);

#endif
