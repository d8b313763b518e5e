/* Second moments of a basis over a table. */
#ifndef BL_WEIGH_GRAM_H
#define BL_WEIGH_GRAM_H

#include "linalg/moments.h"
#include "weigh/basis.h"

/** Collective. Room, in pool, for sums with weights no larger than the table's own. */
bool bl_gram_create(bl_pool *pool, const bl_basis *basis, const bl_table *table, bl_moments *gram);

/** Collective. weights has one entry per row; rows where it is 0 cost nothing. */
bool bl_gram_sum(const bl_basis *basis, const bl_table *table, const double *weights,
                 const bl_moments *gram);

#endif
