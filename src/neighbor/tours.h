/* The ranks that a query visits, and what they do for it. Each function is collective, and improves
 * the lists at the queries' places. */
#ifndef BL_NEIGHBOR_TOURS_H
#define BL_NEIGHBOR_TOURS_H

#include "neighbor/index.h"
#include "neighbor/tiers.h"

/* A base that is ready to be searched. */
typedef struct bl_base {
    bl_index index;
    bl_tier *tier; /* the outermost; NULL unless the rows have moved to their regions */
    bool partial;  /* there are no regions, and other ranks hold other rows */
} bl_base;

/** For empty lists. Each query searches its own region, and then those that its ball reaches; with
 * at_home, that is a region of this rank. May reorder the queries otherwise. */
bool bl_tour_base(bl_engine *engine, const bl_base *base, bl_rows queries, bool at_home,
                  bl_lists lists);

/** The queries are a run of the index's batches, and visit all other ranks. Two ranks each take
 * half of the pairs between their runs, and a pair serves both rows. */
bool bl_tour_in_pairs(bl_engine *engine, const bl_index *index, bl_rows run, bl_lists lists);

/** Local. About how many ranks each of these queries would search, which are at home here. */
double bl_ranks_toured(bl_engine *engine, const bl_base *base, bl_rows queries, bl_lists lists);

#endif
