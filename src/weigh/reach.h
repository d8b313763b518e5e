/* Target rows that the source cannot reach. A model whose ratios must average 1 would hand their
 * share to whichever source rows its basis sees least, so kernel methods fit without them. */
#ifndef BL_WEIGH_REACH_H
#define BL_WEIGH_REACH_H

#include "weigh/basis.h"

/* The ratio of a cell beyond which it counts as out of reach. */
enum { BL_UNREACHED_RATIO = 1000 };

/** Collective. Each row belongs to the cell of its nearest centre. Per target row, in pool: 1 if
 * the source has next to no rows in its cell. NULL on failure. */
uint8_t *bl_find_unreached(bl_pool *pool, const bl_basis *basis, const bl_table *source,
                           const bl_table *target);

#endif
