/* Products of small float32 matrices: those of one block of rows, which fit the cache unpacked. */
#ifndef BL_KERNEL_MATRIX_H
#define BL_KERNEL_MATRIX_H

#include <stdint.h>

#include "kernel/kernels.h"

enum { BL_MATRIX_LANES = 16 };

static inline int bl_matrix_padded(int columns)
{
    return (columns + BL_MATRIX_LANES - 1) / BL_MATRIX_LANES * BL_MATRIX_LANES;
}

/* out[i][j] = start[j] + the sum over k of left[i][k] right[k][j]. */
typedef struct bl_product {
    int rows, inner;
    int columns; /* a multiple of BL_MATRIX_LANES */

    /* left[i][k] is at i * row_step + k * inner_step, so swapping the steps transposes it. */
    const float *left;
    int64_t row_step, inner_step;

    const float *right; /* inner x columns, row-major */
    const float *start; /* one row, or NULL for zeros */
    float *out;         /* rows x columns, row-major */
} bl_product;

typedef struct bl_matrix_kernels {
    /** Each output is one chain of fused multiply-adds, in ascending order of k. */
    void (*multiply)(const bl_product *product);
} bl_matrix_kernels;

#endif
