#include "linalg/matrix.h"

#include <math.h>

#include "comm/collective.h"

enum { BLOCK = BL_MATRIX_BLOCK };

static int place_of(const bl_matrix_axis *axis, int index)
{
    return index / BLOCK % axis->ranks;
}

static int64_t position_of(const bl_matrix_axis *axis, int index)
{
    return index / BLOCK / axis->ranks * BLOCK + index % BLOCK;
}

/* No index falls to a negative place. */
static bool list_axis(bl_pool *pool, int n, int place, bl_matrix_axis *axis)
{
    axis->index = BL_NEW(pool, int, n / axis->ranks + BLOCK);
    for (int i = 0; axis->index && i < n; i++)
        if (place_of(axis, i) == place)
            axis->index[axis->count++] = i;
    return axis->index != NULL;
}

/* The grid is as square as the ranks allow, with a block at least for each. */
bool bl_matrix_create(bl_pool *pool, int n, int ranks, bl_matrix *matrix)
{
    const int blocks = (int)bl_divide_up(n, BLOCK), rank = pool->ctx->rank;
    const int across = BL_MIN((int)sqrt(ranks), blocks), down = BL_MIN(ranks / across, blocks);
    const bool inside = rank < down * across;
    *matrix = (bl_matrix){pool->ctx, n, .rows.ranks = down, .columns.ranks = across};
    if (!list_axis(pool, n, inside ? rank / across : -1, &matrix->rows) ||
        !list_axis(pool, n, inside ? rank % across : -1, &matrix->columns))
        return false;
    matrix->values = BL_NEW(pool, double, (int64_t)matrix->rows.count * matrix->columns.count);
    return matrix->values != NULL;
}

int bl_matrix_owner(const bl_matrix *matrix, int row, int column)
{
    return place_of(&matrix->rows, row) * matrix->columns.ranks +
           place_of(&matrix->columns, column);
}

double *bl_matrix_entry(const bl_matrix *matrix, int row, int column)
{
    if (bl_matrix_owner(matrix, row, column) != matrix->ctx->rank)
        return NULL;
    return matrix->values + position_of(&matrix->rows, row) * matrix->columns.count +
           position_of(&matrix->columns, column);
}

void bl_matrix_fill(const bl_matrix *matrix, const double *whole)
{
    double *value = matrix->values;
    for (int i = 0; i < matrix->rows.count; i++)
        for (int j = 0; j < matrix->columns.count; j++)
            *value++ = whole[(int64_t)matrix->rows.index[i] * matrix->n + matrix->columns.index[j]];
}

void bl_matrix_add_square(const bl_matrix *matrix, double factor, const double *x)
{
    double *value = matrix->values;
    for (int i = 0; i < matrix->rows.count; i++) {
        const double multiple = factor * x[matrix->rows.index[i]];
        for (int j = 0; j < matrix->columns.count; j++)
            *value++ += multiple * x[matrix->columns.index[j]];
    }
}

bool bl_matrix_get_diagonal(const bl_matrix *matrix, double *diagonal)
{
    for (int i = 0; i < matrix->n; i++) {
        const double *entry = bl_matrix_entry(matrix, i, i);
        diagonal[i] = entry ? *entry : 0;
    }
    return bl_allreduce(matrix->ctx, diagonal, matrix->n * (int64_t)sizeof *diagonal, BL_OR_BYTES);
}

void bl_matrix_set_diagonal(const bl_matrix *matrix, const double *diagonal, double ridge)
{
    for (int i = 0; i < matrix->n; i++) {
        double *entry = bl_matrix_entry(matrix, i, i);
        if (entry)
            *entry = diagonal[i] + ridge;
    }
}
