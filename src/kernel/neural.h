/* The elementwise steps of training a network. Counts are multiples of BL_MATRIX_LANES. */
#ifndef BL_KERNEL_NEURAL_H
#define BL_KERNEL_NEURAL_H

#include <stdint.h>

#include "kernel/kernels.h"

typedef struct bl_adam_step {
    float momentum, memory; /* the shares of mean and square that are kept */
    float rate, epsilon;
    float shrink;   /* multiplies the parameters: decoupled weight decay */
    float blend;    /* the share of the new parameters in their running average */
    double unscale; /* from fixed point to gradients */
} bl_adam_step;

typedef struct bl_adam_arrays {
    float *parameters, *average;
    float *mean, *square; /* of the gradient */
} bl_adam_arrays;

typedef struct bl_neural_kernels {
    /** In place, x (1 + x / sqrt(x^2 + 1/2)) / 2: a smooth ramp like GELU, from operations that
     * IEEE 754 fixes exactly. slopes receives the derivative. */
    void (*activate)(float *values, int64_t count, float *slopes);

    /** values[i] *= factors[i]. */
    void (*scale)(float *values, int64_t count, const float *factors);

    /** The sum of each column of a row-major matrix, from the first row to the last. */
    void (*sum_columns)(const float *values, int rows, int columns, float *sums);

    /** Adds terms, clamped to +-limit, times unit and truncated, to sums. NaN counts as -limit. */
    void (*accumulate)(const float *terms, int64_t count, float limit, float unit, int64_t *sums);

    void (*adam)(const bl_adam_step *step, const int64_t *gradient, int64_t count,
                 const bl_adam_arrays *arrays);
} bl_neural_kernels;

#endif
