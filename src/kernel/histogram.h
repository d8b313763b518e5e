/* The loops over rows that grow a tree. Sums are integers, so their order cannot matter. */
#ifndef BL_KERNEL_HISTOGRAM_H
#define BL_KERNEL_HISTOGRAM_H

#include <stdint.h>

#include "kernel/kernels.h"

/* Two fixed-point numbers that are summed together, such as a gradient and its curvature. */
typedef int64_t bl_pair __attribute__((vector_size(16)));

typedef struct bl_binned {
    const uint8_t *bins; /* row-major */
    int columns;
    const int32_t *first_bin; /* per column: where its bins start in a histogram */
} bl_binned;

typedef struct bl_histogram_kernels {
    /** Adds pairs[row] of each listed row to that row's bin in every column. */
    void (*add)(const bl_binned *table, const int32_t *rows, int64_t count, const bl_pair *pairs,
                bl_pair *histogram);

    /** Moves the rows with goes_right[bins[row]] == 1 behind those with 0, keeping their order, and
     * returns the number of the latter. spare has room for count rows. */
    int64_t (*partition)(const uint8_t *bins, const uint8_t *goes_right, int32_t *rows,
                         int64_t count, int32_t *spare);
} bl_histogram_kernels;

#endif
