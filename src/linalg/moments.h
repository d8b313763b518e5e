/* The sum over all rows of weight * x x^T, for vectors x too long for a rank to hold the matrix.
 *
 * Each block of rows is rounded to fixed point, so the sum has the same bits on any ranks. It is
 * taken a panel of the lower triangle at a time, of which each rank keeps an even share. */
#ifndef BL_LINALG_MOMENTS_H
#define BL_LINALG_MOMENTS_H

#include "linalg/matrix.h"

/* Sums of the same n and scale may be added and subtracted, entry by entry. */
typedef struct bl_moments {
    int n;
    double scale;
    int64_t count; /* of the entries on this rank */
    int64_t *entries;
} bl_moments;

/** Local. Zeros, in pool. bound is at least the sum of the absolute terms of any entry. */
bool bl_moments_create(bl_pool *pool, int n, double bound, bl_moments *moments);

/* This rank's blocks of the layout. Each is asked for once for every panel. */
typedef struct bl_moment_rows {
    int64_t blocks;
    /** Writes the weights of those rows of the block that count, and gives their number. For each,
     * `values` then has the first `length` entries of x, where those past the end are 0. The length
     * is at most bl_dense_padded(n). */
    int (*fill)(void *user, int64_t block, int length, double *weights);
    const double *values;
    void *user;
} bl_moment_rows;

/** Collective. Replaces the entries. */
bool bl_moments_sum(bl_context *ctx, const bl_moment_rows *rows, const bl_moments *moments);

/** Collective. The matrix becomes the leading part of the sum, over divisor. */
bool bl_moments_unpack(const bl_moments *moments, double divisor, const bl_matrix *matrix);

#endif
