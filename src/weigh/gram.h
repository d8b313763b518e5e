/* Second moments of a basis over a table. */
#ifndef BL_WEIGH_GRAM_H
#define BL_WEIGH_GRAM_H

#include "weigh/basis.h"

/* The sum over rows of weight * values * values^T, in fixed point: its lower triangle, by rows. */
typedef struct bl_gram {
    int64_t count;
    int64_t *entries;
    double scale;
} bl_gram;

/** Collective. Room, in pool, for sums with weights no larger than the table's own. */
bool bl_gram_create(bl_pool *pool, const bl_basis *basis, const bl_table *table, bl_gram *gram);

/** Collective. weights has one entry per row; rows where it is 0 cost nothing. */
bool bl_gram_sum(const bl_basis *basis, const bl_table *table, const double *weights,
                 bl_gram *gram);

/** Local. The leading n x n part of the sum, over divisor, as a full matrix. */
void bl_gram_unpack(const bl_gram *gram, int n, double divisor, double *matrix);

#endif
