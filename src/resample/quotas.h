/* How many rows each part of a grid is to give, for one class to follow the reference.
 *
 * The whole grid is a cell, which is halved again and again. A cell's quota is divided between its
 * halves as the reference's rows are. Ranks exchange the counts of cells, and never rows. */
#ifndef BL_RESAMPLE_QUOTAS_H
#define BL_RESAMPLE_QUOTAS_H

#include "resample/grid.h"

/* A cell that is halved no further. */
typedef struct bl_quota {
    int64_t from, to; /* among the class's sorted points on this rank */
    int64_t rows, wanted;
} bl_quota;

typedef struct bl_quotas {
    bl_quota *cells; /* the same ones on every rank; a bounded number */
    int64_t count, capacity;
    int64_t repeats;
    int64_t uncovered; /* rows of the reference in sizeable cells that the class has none in */
} bl_quotas;

/** Collective. Shares out `wanted` rows of a class that has some in the grid; in pool. */
bool bl_find_quotas(bl_pool *pool, const bl_grid *grid, const bl_gridded *reference,
                    const bl_gridded *members, int64_t wanted, bl_stream stream, bl_quotas *quotas);

/** Collective. How often each of the points, which members were sorted from, is taken; in pool. The
 * counts in a cell differ by at most 1. */
int64_t *bl_fill_quotas(bl_pool *pool, const bl_grid *grid, bl_points points,
                        const bl_gridded *members, const bl_quotas *quotas, bl_stream stream);

#endif
