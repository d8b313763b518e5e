/* Passes over the columns of row-major cells. Values that are not finite are skipped. */
#ifndef BL_KERNEL_COLUMNS_H
#define BL_KERNEL_COLUMNS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/kernels.h"

typedef struct bl_cells {
    const void *values;
    bool single; /* float32, not float64 */
    int64_t rows;
    int columns;
} bl_cells;

/* Values of some columns as whole numbers from 0 to `top`: (value - low) * gain. NaN gives 0. */
enum { BL_LEVELLED_COLUMNS = 64 };
typedef struct bl_levels {
    int columns, top;
    int column[BL_LEVELLED_COLUMNS];
    double low[BL_LEVELLED_COLUMNS], gain[BL_LEVELLED_COLUMNS];
} bl_levels;

typedef struct bl_columns_kernels {
    bool (*all_finite)(bl_cells cells);
    /* Updates each column's sum, count, minimum and maximum. */
    void (*add_values)(bl_cells cells, double *sum, double *count, double *min, double *max);
    /* sum += ((value - mean) * unit)^2 */
    void (*add_squares)(bl_cells cells, const double *mean, const double *unit, double *sum);
    /* running[row + 1] = running[row] + the row's levels */
    void (*run_levels)(bl_cells cells, const bl_levels *levels,
                       int32_t (*running)[BL_LEVELLED_COLUMNS]);
} bl_columns_kernels;

#endif
