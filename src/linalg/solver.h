/* Dense linear systems, whose matrix and factors are block-cyclic on a grid of the context's ranks,
 * for ScaLAPACK. LAPACK stands in where the grid is rank 0 alone: for a single block, in a build
 * without ScaLAPACK, and on threads, so that OpenBLAS has one caller however many they are.
 *
 * ScaLAPACK rounds differently on every grid and CPU. So a solution is refined in twice the
 * precision, until the difference is far below float64, and then rounded to about 40 bits of its
 * largest entry. That gives the same bits everywhere for condition numbers up to about 1e12, which
 * callers ensure with a ridge or a check. All collective, with equal arguments on all ranks. */
#ifndef BL_LINALG_SOLVER_H
#define BL_LINALG_SOLVER_H

#include "linalg/matrix.h"

typedef enum bl_matrix_kind { BL_MATRIX_GENERAL, BL_MATRIX_POSITIVE_DEFINITE } bl_matrix_kind;

typedef struct bl_solver {
    bl_pool pool;
    bl_matrix_kind kind;
    bl_matrix matrix; /* each rank fills its part, of both triangles, before bl_solver_factor */

    bool open;
    int blas_threads; /* to restore */
    int system, grid; /* BLACS handles: negative under LAPACK, and the grid on ranks outside it */
    double *factor;   /* this rank's blocks */
    int *pivots;
} bl_solver;

/** Declare `bl_solver *name`, closed when the enclosing block is left. */
#define BL_SOLVER(name)                                                                            \
    __attribute__((cleanup(bl_solver_close))) bl_solver name##_solver = {0};                       \
    bl_solver *const name = &name##_solver

bool bl_solver_open(bl_context *ctx, int n, bl_matrix_kind kind, bl_solver *solver);
void bl_solver_close(bl_solver *solver);

/** Factorise solver->matrix, which must then stay as it is while solving. *regular is false if it
 * is singular, or not of the solver's kind. */
bool bl_solver_factor(bl_solver *solver, bool *regular);

/** x = matrix^-1 right, each of n entries. Fails if the matrix is too ill-conditioned to refine. */
bool bl_solver_solve(const bl_solver *solver, const double *right, double *x);

/** Factorise and solve, failing unless the matrix is regular. */
bool bl_solver_solve_once(bl_solver *solver, const double *right, double *x);

#endif
