/* Neighbours for methods whose outcome must not depend on the order of the rows. */
#ifndef BL_RESAMPLE_TIES_H
#define BL_RESAMPLE_TIES_H

#include "resample/step.h"

/** Local. A search by the step's metric, in which the seed orders different rows at one distance.
 */
bl_search bl_step_search(const bl_step *step, bl_points base, bl_points queries, int k);

/** Collective. bl_find_neighbors, except that each query makes a draw of its own among identical
 * rows. Otherwise the same few of them would vote for all. Base and queries are rows of the step's
 * table. The lists are in pool. */
bool bl_find_drawn_neighbors(const bl_step *step, bl_pool *pool, bl_search search,
                             bl_neighbors *found);

#endif
