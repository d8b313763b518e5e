/* Groups of identical rows, and of rows that short steps connect. */
#ifndef BL_NEIGHBOR_LINKAGE_H
#define BL_NEIGHBOR_LINKAGE_H

#include "neighbor/space.h"
#include "table/cost.h"

/** Collective. Rows within the radius of each other are in one group, and so are their groups.
 * Gives each row the id of the first in its group, in pool; NULL on failure. */
int64_t *bl_link_rows(bl_pool *pool, const bl_table *table, bl_metric metric, double radius);

/** Local. What that takes. */
bl_need bl_need_to_link(bl_rows_spread table, double radius);

#endif
