/* A square matrix, dealt block-cyclically to a grid of the context's first ranks. All local unless
 * marked collective. */
#ifndef BL_LINALG_MATRIX_H
#define BL_LINALG_MATRIX_H

#include "base/pool.h"

enum { BL_MATRIX_BLOCK = 64 };

/* The rows, or the columns, that a rank has a part of. */
typedef struct bl_matrix_axis {
    int ranks;  /* of the grid, along this axis */
    int count;  /* 0 on a rank outside the grid */
    int *index; /* of each in the whole matrix, ascending */
} bl_matrix_axis;

typedef struct bl_matrix {
    bl_context *ctx;
    int n;
    bl_matrix_axis rows, columns;
    double *values; /* rows.count x columns.count, row-major */
} bl_matrix;

/** Zeros, in pool, on a grid of at most so many ranks, which are numbered along its rows. */
bool bl_matrix_create(bl_pool *pool, int n, int ranks, bl_matrix *matrix);

static inline int bl_matrix_ranks(const bl_matrix *matrix)
{
    return matrix->rows.ranks * matrix->columns.ranks;
}

/** The rank that holds an entry. */
int bl_matrix_owner(const bl_matrix *matrix, int row, int column);

/** Where this rank holds an entry; NULL if it does not. The rest of its block's row follows it. */
double *bl_matrix_entry(const bl_matrix *matrix, int row, int column);

/** Take this rank's part of a row-major n x n matrix, which is small enough for each to have. */
void bl_matrix_fill(const bl_matrix *matrix, const double *whole);

/** matrix += factor * x x^T. */
void bl_matrix_add_square(const bl_matrix *matrix, double factor, const double *x);

/** Collective. All n entries, on every rank. */
bool bl_matrix_get_diagonal(const bl_matrix *matrix, double *diagonal);

/** The diagonal becomes these n entries plus the ridge. */
void bl_matrix_set_diagonal(const bl_matrix *matrix, const double *diagonal, double ridge);

#endif
