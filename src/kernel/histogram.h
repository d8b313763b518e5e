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

/* A cut's score is the sum over its sides of gradient^2 / (curvature + ridge). */
typedef struct bl_cut_search {
    bl_pair total;
    double ridge, least_curvature; /* of each side */
    double score;
} bl_cut_search;

typedef struct bl_histogram_kernels {
    /** Adds pairs[row] of each listed row to that row's bin in every column. */
    void (*add)(const bl_binned *table, const int32_t *rows, int64_t count, const bl_pair *pairs,
                bl_pair *histogram);

    void (*subtract)(bl_pair *from, const bl_pair *sums, int64_t count);

    /** Of the cuts that send the first 1 to count bins left, finds the first with the
     * highest score. If that beats search->score, raises it and returns those bins' number, else 0.
     * Unless allowed is NULL, only cuts after the bins that it marks count. At most 256 bins. */
    int (*best_cut)(bl_cut_search *search, const bl_pair *sums, int count, const uint8_t *allowed);
} bl_histogram_kernels;

#endif
