/* Distributed nearest neighbours, ordered by (squared distance in float64, row id). They are exact
 * unless the search has a goal below 1. */
#ifndef BL_NEIGHBOR_SEARCH_H
#define BL_NEIGHBOR_SEARCH_H

#include "neighbor/space.h"
#include "table/cost.h"

enum { BL_MAX_NEIGHBORS = 1 << 16 };

/* k entries for each of this rank's queries, in the queries' order. */
typedef struct bl_neighbors {
    int64_t count;
    int k;
    int64_t *id;
    double *squared_distance;
} bl_neighbors;

/** Collective. The lists are in pool. Each call widens a table of bytes anew, so a caller that
 * searches one often does that itself, with bl_table_widen. */
bool bl_find_neighbors(bl_context *ctx, bl_pool *pool, const bl_search *search,
                       bl_neighbors *found);

/** Collective. The label in table, the search's base, of each entry of found, in pool; NULL on
 * failure. */
int32_t *bl_neighbor_labels(bl_pool *pool, const bl_table *table, const bl_neighbors *found);

/** Local. What finding the k nearest rows of base takes, for so many queries. goal may be NULL. */
bl_need bl_need_to_search(bl_rows_spread base, double queries, double k, const bl_goal *goal);

#endif
