/* The bins on which `match` compares classes. They follow the reference class's quantiles, and are
 * finest in its tails. */
#ifndef BL_RESAMPLE_GRID_H
#define BL_RESAMPLE_GRID_H

#include "base/random.h"
#include "stats/sort.h"
#include "table/points.h"

enum { BL_GRID_BITS = 10, BL_GRID_BINS = 1 << BL_GRID_BITS };

typedef struct bl_grid_axis {
    int column;
    bool categorical;
    int bins;
    double *start;      /* per bin: its lowest value, or its category's code */
    double end;         /* the reference's highest value */
    uint16_t *bin;      /* per row */
    int64_t *reference; /* per bin of numbers: the reference's rows */
    uint64_t *key_part; /* per bin */
} bl_grid_axis;

/* A row's key has its categories in the highest bits. Below them the numeric columns take turns, so
 * the rows whose keys start alike lie in one box, and each further bit halves that box. */
typedef struct bl_grid {
    bl_grid_axis *axes;
    int axis_count;
    int bits, numeric_bits, numeric_axes;
    uint8_t *outside; /* per row: beyond the reference's range in some column */
} bl_grid;

/** Collective. Bins each column of every row of the reference's table; in pool. */
bool bl_grid_for(bl_pool *pool, bl_points reference, bl_stream stream, bl_grid *grid);

/* This rank's points of one class that are not outside, by key. An id is a place among them all. */
typedef struct bl_gridded {
    bl_keyed *sorted;
    int64_t count, total;
} bl_gridded;

/** Collective; in pool. */
bool bl_grid_sort(bl_pool *pool, const bl_grid *grid, bl_points points, bl_gridded *out);

#endif
