/* The inverse of a small matrix and how far it is from singular, in a fixed order on one rank. */
#ifndef BL_LINALG_INVERSE_H
#define BL_LINALG_INVERSE_H

#include "base/pool.h"

typedef struct bl_inverse {
    double *matrix;           /* n x n, row-major; meaningless if smallest is 0 */
    double smallest, largest; /* singular values, by power iteration */
    double *weakest;          /* the vector that the matrix shrinks most, with largest entry +-1 */
} bl_inverse;

/** Local. matrix is n x n, row-major and not all zero; the arrays are in pool. */
bool bl_invert(bl_pool *pool, const double *matrix, int n, bl_inverse *inverse);

/** Local. y = matrix x, and y = matrix^T x, for an n x n matrix. */
void bl_apply(const double *matrix, int n, const double *x, double *y);
void bl_apply_transposed(const double *matrix, int n, const double *x, double *y);

#endif
