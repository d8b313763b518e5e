/* Dense float64 loops for kernel methods and linear solves. */
#ifndef BL_KERNEL_DENSE_H
#define BL_KERNEL_DENSE_H

#include <stdint.h>

#include "kernel/kernels.h"

enum { BL_DENSE_STEP = 16 };

static inline int bl_dense_padded(int count)
{
    return (count + BL_DENSE_STEP - 1) / BL_DENSE_STEP * BL_DENSE_STEP;
}

/* out (rows x columns) from a (rows x depth) and b (depth x columns). Each entry is one chain of
 * fused multiply-adds along the depth. Swapping a's two steps transposes it. */
typedef struct bl_dense_job {
    int rows, depth;
    int columns; /* a multiple of BL_DENSE_STEP */
    const double *a;
    int64_t a_row_step, a_depth_step;
    const double *b;
    int64_t b_stride;
    double *out;
    int64_t out_stride;
} bl_dense_job;

typedef struct bl_dense_kernels {
    /** out = a b. */
    void (*multiply)(const bl_dense_job *job);
    /** out = max(lowest, factor * squared distance from a's row to b's column). */
    void (*distances)(const bl_dense_job *job, double factor, double lowest);
    /** row . (high + low) in twice the precision, as the sum of two parts. */
    void (*precise_dot)(const double *row, const double *high, const double *low, int count,
                        double parts[2]);
    /** sums[i] += terms[i], rounded half away from zero. The terms must fit. */
    void (*add_rounded)(int64_t *restrict sums, const double *restrict terms, int64_t count);
} bl_dense_kernels;

#endif
