/* A search from start to end: at once, or in stages with a checkpoint after each. */
#ifndef BL_NEIGHBOR_STAGES_H
#define BL_NEIGHBOR_STAGES_H

#include "neighbor/engine.h"

typedef struct bl_search_plan {
    const bl_search *search;
    bool own_rows; /* answer for every row of the base, instead of the queries */
    bool small_base;
    bl_rows base, queries;
} bl_search_plan;

/** Collective. One list for each row answered for, at its place, in pool. It may reorder and
 * shorten the plan's rows. */
bool bl_run_search(bl_engine *engine, bl_pool *pool, const bl_search_plan *plan, bl_lists *lists);

#endif
