/* The coordinates in which an energy is learned. Each column is standardised and warped, and then
 * all are whitened together, so that the rows become points with mean 0 and unit covariance. */
#ifndef BL_ENERGY_SPACE_H
#define BL_ENERGY_SPACE_H

#include "base/random.h"
#include "energy/warp.h"
#include "table/table.h"

/* One column. All doubles, since it is stored as a row of a matrix. */
typedef struct bl_energy_axis {
    double mean, sd;
    bl_warp warp;
    double warped_mean;
    double lowest, highest; /* in the table */
    double discrete;        /* 1 if it is constant or all whole numbers, else 0 */
} bl_energy_axis;

typedef struct bl_energy_space {
    int columns;
    const bl_energy_axis *axis;
    const double *factor; /* the lower Cholesky factor of the warped columns' covariance */
} bl_energy_space;

/** Collective. Per column, in pool: how many values are not whole numbers. NULL on failure. */
int64_t *bl_count_fractions(bl_context *ctx, bl_pool *pool, const bl_table *table);

/** Collective. The first step of a fit: the axes, not yet warped, and the table with uniform noise
 * of width 1 on its discrete columns, which have no density otherwise. Both are in pool. */
bl_energy_axis *bl_axes_of(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_stream noise,
                           bl_table *smoothed);

/** Local. Gives a table such noise, with its new values in pool. */
bool bl_dequantize(bl_pool *pool, const bl_energy_axis *axis, bl_stream noise, bl_table *table);

/** Collective. The second step, from a few thousand shuffled rows of the smoothed table. The space
 * borrows the axes, and its factor is in pool. */
bool bl_space_fit(bl_context *ctx, bl_pool *pool, const bl_table *sample, bl_energy_axis *axis,
                  bl_energy_space *space);

/** Local. The points of count rows from `row` on. Unless it is NULL, log_jacobian receives what
 * turns a log density of each point into one of its row. */
bool bl_space_encode(bl_context *ctx, const bl_energy_space *space, const bl_table *table,
                     int64_t row, int64_t count, float *points, double *log_jacobian);

/** Local. The row of one point. Discrete columns are rounded, and held to their range. */
void bl_space_decode(const bl_energy_space *space, const float *point, double *row);

#endif
