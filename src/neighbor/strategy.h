/* The ways through a search. */
#ifndef BL_NEIGHBOR_STRATEGY_H
#define BL_NEIGHBOR_STRATEGY_H

#include "neighbor/engine.h"

typedef struct bl_search_plan {
    const bl_search *search;
    bool own_rows;   /* answer for every row of the base, instead of the queries */
    bool among_base; /* the queries are those rows of the base that have a place */
    bool small_base; /* every rank takes a copy of the base, and nothing else moves */
    int64_t all_queries;
    bl_kept_base *kept; /* may be NULL; the base's rows must be in its pool, unless it is filled */
    bl_rows base, queries; /* the latter only if the base does not stand in for them */
} bl_search_plan;

/** Collective. One list for each row answered for, at its place, in pool. It may reorder and
 * shorten the plan's rows. */
bool bl_search_once(bl_engine *engine, bl_pool *pool, const bl_search_plan *plan, bl_lists *lists);

#endif
