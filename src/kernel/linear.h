/* The steps of a linear model around its matrix products. A tile is BL_TILE_ROWS rows of a table;
 * transposed, it has that many values for each input, so that one lane serves one row. */
#ifndef BL_KERNEL_LINEAR_H
#define BL_KERNEL_LINEAR_H

#include <stdint.h>

#include "kernel/kernels.h"

enum { BL_TILE_ROWS = 256 };

/* (x - centre) * scale in float64, rounded to float32 and held within +-limit. */
typedef struct bl_scaling {
    int columns;
    const double *centre, *scale;
    float limit;
} bl_scaling;

/* Labels and folds are whole numbers. Rows past the end of a table have weight 0. */
typedef struct bl_tile_targets {
    float label[BL_TILE_ROWS], weight[BL_TILE_ROWS], fold[BL_TILE_ROWS];
} bl_tile_targets;

typedef struct bl_linear_kernels {
    /** Row i of the row-major values goes to out + i * stride. */
    void (*scale8)(const bl_scaling *scaling, const uint8_t *values, int64_t rows, float *out,
                   int64_t stride);
    void (*scale32)(const bl_scaling *scaling, const float *values, int64_t rows, float *out,
                    int64_t stride);
    void (*scale64)(const bl_scaling *scaling, const double *values, int64_t rows, float *out,
                    int64_t stride);

    /** In each row of a tile, put half the squares of the first `columns` values at `offset`. */
    void (*square)(float *tile, int64_t stride, int columns, int offset);

    /** Transpose the first `columns` of a tile, rounded up to a multiple of 4. */
    void (*transpose)(const float *tile, int64_t stride, int columns, float *out);

    /** The weighted log loss of a transposed tile of logits, without the rows of fold `skip`. One
     * output is the log-odds of class 1. Each logit is replaced by the loss's derivative. */
    double (*log_loss)(float *logits, int outputs, const bl_tile_targets *targets, int skip);
} bl_linear_kernels;

#endif
