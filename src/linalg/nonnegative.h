/* Least squares with x >= 0, by block principal pivoting on refined solves. */
#ifndef BL_LINALG_NONNEGATIVE_H
#define BL_LINALG_NONNEGATIVE_H

#include "linalg/solver.h"

/** Local. a^T a for an n x n matrix, in pool; NULL on failure. */
double *bl_normal_matrix(bl_pool *pool, const double *a, int n);

/** Collective. Minimise x^T (normal + ridge I) x / 2 - right . x over x >= 0, with a solver of the
 * positive definite kind. On entry, the positive entries of x are the guess at those that stay so.
 */
bool bl_solve_nonnegative(bl_solver *solver, const double *normal, double ridge,
                          const double *right, double *x);

#endif
