/* Sending queries to other ranks, and merging the answers. */
#ifndef BL_NEIGHBOR_VISITS_H
#define BL_NEIGHBOR_VISITS_H

#include "neighbor/engine.h"

typedef struct bl_visit {
    int64_t query; /* its position */
    int host;
    bool marked; /* the host then sees the complement of the query's id */
} bl_visit;

typedef struct bl_visits {
    bl_pool *pool;
    bl_visit *entries;
    int64_t count, capacity;
} bl_visits;

/** Local. Room for `more` entries. */
bool bl_reserve_visits(bl_visits *visits, int64_t more);

typedef struct bl_visit_plan {
    bl_rows queries;
    bl_lists lists;
    int64_t listed_at_once; /* queries */
    /** Local. Adds the visits of `count` queries, from `first` on. */
    bool (*list)(const struct bl_visit_plan *plan, int64_t first, int64_t count, bl_visits *visits);
    /** All ranks call it equally often. Improves the visitors' lists, which hold only a bound. It
     * may reorder the visitors. */
    bool (*serve)(const struct bl_visit_plan *plan, bl_rows visitors, bl_lists lists);
} bl_visit_plan;

/** Collective. Improves the lists at the queries' places. */
bool bl_run_visits(bl_engine *engine, const bl_visit_plan *plan);

#endif
