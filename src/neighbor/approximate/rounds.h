/* The approximate search; docs/internals/approximate-search.md explains it. Its result, and whether
 * it gives one, depend on the rows, the goal and the seed alone. */
#ifndef BL_NEIGHBOR_APPROXIMATE_ROUNDS_H
#define BL_NEIGHBOR_APPROXIMATE_ROUNDS_H

#include "neighbor/approximate/effort.h"

/** Collective. place gives each query's place in the base or -1, and is NULL if their tables
 * differ. The lists are as bl_answer_queries gives them. They are left without entries if the goal
 * proves out of reach. */
bool bl_search_approximately(bl_context *ctx, bl_pool *pool, const bl_search *search,
                             const int64_t *place, bl_effort effort, bl_lists *lists);

#endif
