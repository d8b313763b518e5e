/* Neighbours among rows whose columns are all categorical, by the value difference metric: two
 * categories are as far apart as their class shares, summed over the classes, and the squares of
 * these distances add over the columns. */
#ifndef BL_RESAMPLE_NOMINAL_H
#define BL_RESAMPLE_NOMINAL_H

#include "neighbor/search.h"

/** Collective. As bl_find_neighbors, but the metric is ignored. The queries must be among the base,
 * whose whole table gives the class shares. */
bool bl_find_nominal_neighbors(bl_context *ctx, bl_pool *pool, const bl_search *search,
                               bl_neighbors *found);

#endif
