/* Small symmetric matrices, factored on one rank in a fixed order, so that every rank and every CPU
 * gets the same bits. Matrices are row-major, n x n. All local. */
#ifndef BL_LINALG_CHOLESKY_H
#define BL_LINALG_CHOLESKY_H

#include <stdbool.h>

/** Overwrite the lower triangle of matrix with L, where matrix = L L^T; the upper one is neither
 * read nor written. False, with no failure recorded, if it is not positive definite. */
bool bl_cholesky_factor(double *matrix, int n);

#endif
