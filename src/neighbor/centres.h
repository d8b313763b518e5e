/* The centres of groups of points, with the same bits on any number of ranks. */
#ifndef BL_NEIGHBOR_CENTRES_H
#define BL_NEIGHBOR_CENTRES_H

#include "neighbor/search.h"
#include "stats/moments.h"

/** Collective. Two lists with an entry per column, in pool: the powers of two that take the points'
 * values to just below 2^62, first without their gross outliers and then with them. NULL on
 * failure. */
int *bl_centre_exponents(bl_context *ctx, bl_pool *pool, bl_points points,
                         const bl_moments *moments);

/** Collective. Moves each centre that has members to their mean, or their commonest category (the
 * smallest of equals). group names a centre for each point; centres holds this rank's rows. */
bool bl_move_centres(bl_context *ctx, bl_points points, const int *exponents, const int64_t *group,
                     bl_layout layout, double *centres);

#endif
