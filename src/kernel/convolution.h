/* The hot loops of convolutional networks. Images are stored pixel by pixel, with a pixel's
 * channels side by side. */
#ifndef BL_KERNEL_CONVOLUTION_H
#define BL_KERNEL_CONVOLUTION_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/kernels.h"

/* The activation is a leaky ramp: x if that is positive, and otherwise x times this. */
#define BL_LEAK 0.0625F

/* What becomes of a sum as it is stored. */
typedef enum bl_ending {
    BL_AS_IT_IS,
    BL_ACTIVATED,
    BL_TIMES_SLOPE /* of the activation, where it gave the value that the sum replaces */
} bl_ending;

static inline float bl_ended(bl_ending ending, float sum, float replaced)
{
    const float sign = ending == BL_ACTIVATED ? sum : replaced;
    return ending == BL_AS_IT_IS || 0 < sign ? sum : sum * BL_LEAK;
}

/* Where rows or runs begin: at[i], or i * step if there is no table. */
typedef struct bl_offsets {
    const int64_t *at;
    int64_t step;
} bl_offsets;

static inline int64_t bl_offset(bl_offsets offsets, int64_t i)
{
    return offsets.at ? offsets.at[i] : i * offsets.step;
}

/* A matrix product whose operands are read where they lie, so that it can be a convolution or one
 * of its derivatives. Output (i, j) is the sum, over runs r and over k below `length`, of
 *
 *     left[left_rows(i) + left_runs(r) + k * left_step] * right[right_runs(r) + k * right_step + j]
 */
typedef struct bl_window_product {
    int64_t rows;
    int64_t runs, length; /* 1 or more */
    int64_t columns;      /* a multiple of BL_MATRIX_LANES */

    const float *left;
    bl_offsets left_rows, left_runs;
    int64_t left_step;

    const float *right;
    bl_offsets right_runs;
    int64_t right_step;

    float *out;
    bl_offsets out_rows;
    bool continues;     /* the sums begin with what out holds, */
    const float *start; /* or else with this row, or with zeros if it is NULL */
    bl_ending ending;
} bl_window_product;

/* One image. */
typedef struct bl_pixels {
    float *values;
    int64_t height, width;
    int64_t line, pixel; /* the steps down and to the right */
} bl_pixels;

typedef struct bl_convolution_kernels {
    /** Each output is one chain of fused multiply-adds, in ascending order of r and then of k. */
    void (*multiply)(const bl_window_product *product);

    /** The greatest of each 2 x 2 pixels, or of those that exist. choices has `channels` entries
     * for each small pixel, and receives the first place, 0 to 3, at which that was found. */
    void (*pool)(bl_pixels large, bl_pixels small, int64_t channels, float *choices);

    /** Its transpose: the small pixels go to their places, and the others become 0. */
    void (*unpool)(bl_pixels large, bl_pixels small, int64_t channels, const float *choices);

    /** Large pixel (y, x) becomes small pixel (y >> shift, x >> shift). shift is 0 or 1. */
    void (*repeat)(bl_pixels large, bl_pixels small, int64_t channels, int shift);

    /** Its transpose: each small pixel becomes the sum of its large ones. */
    void (*collect)(bl_pixels large, bl_pixels small, int64_t channels, int shift);

    /** Adds rows that are `step` apart to sums, from the first to the last. */
    void (*add_rows)(const float *values, int64_t rows, int64_t step, int64_t columns, float *sums);

    /** Replaces activated values by the derivatives times the activation's slope there. */
    void (*times_slope)(float *values, const float *derivatives, int64_t count);

    /** out[j * out_step + i] = values[i * step + j]. */
    void (*transpose)(const float *values, int64_t rows, int64_t columns, int64_t step, float *out,
                      int64_t out_step);
} bl_convolution_kernels;

#endif
