#include "linalg/plane.h"

#include <math.h>

#include "base/random.h"

enum { ITERATIONS = 100 };

static const double FARTHEST = 5;

static void standardize(double *column, int64_t rows, int stride)
{
    double mean = 0, squares = 0, finite = 0;
    for (int64_t i = 0; i < rows; i++) {
        const double value = column[i * stride], gap = value - mean;
        if (isfinite(value)) {
            mean += gap / ++finite;
            squares += gap * (value - mean);
        }
    }
    const double sd = sqrt(squares / finite);
    for (int64_t i = 0; i < rows; i++) {
        const double score = (column[i * stride] - mean) / sd;
        column[i * stride] = isfinite(score) ? BL_MAX(-FARTHEST, BL_MIN(score, FARTHEST)) : 0;
    }
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    for (int j = 0; j < count; j++)
        sum += a[j] * b[j];
    return sum;
}

/* Power iteration. Gives the largest eigenvalue, and takes that component out of the matrix. */
static double take_component(double *matrix, int n, int draw, double *vector, double *product)
{
    double value = 0;
    for (int j = 0; j < n; j++)
        vector[j] = bl_random_uniform(bl_stream_for(0, "plane.start"), j, draw);
    for (int step = 0; step < ITERATIONS; step++) {
        for (int j = 0; j < n; j++)
            product[j] = dot(matrix + j * n, vector, n);
        value = sqrt(dot(product, product, n));
        for (int j = 0; j < n; j++)
            vector[j] = value > 0 ? product[j] / value : 0;
    }
    for (int cell = 0; cell < n * n; cell++)
        matrix[cell] -= value * vector[cell / n] * vector[cell % n];
    return value;
}

bool bl_principal_plane(bl_pool *pool, double *values, int64_t rows, int columns, bl_plane *plane)
{
    BL_SCRATCH(scratch, pool->ctx);
    double *scatter = BL_NEW(scratch, double, (int64_t)columns *columns);
    double *vector = BL_NEW(scratch, double, columns), *product = BL_NEW(scratch, double, columns);
    plane->at = bl_alloc(pool, rows, sizeof *plane->at);
    if (!scatter || !vector || !product || !plane->at)
        return false;
    for (int j = 0; j < columns; j++)
        standardize(values + j, rows, columns);
    double total = 0;
    for (const double *row = values; row < values + rows * columns; row += columns) {
        total += dot(row, row, columns);
        for (int j = 0; j < columns; j++)
            for (int k = 0; k < columns; k++)
                scatter[j * columns + k] += row[j] * row[k];
    }
    for (int axis = 0; axis < 2; axis++) {
        plane->explained[axis] = take_component(scatter, columns, axis, vector, product) / total;
        for (int64_t i = 0; i < rows; i++)
            plane->at[i][axis] = dot(values + i * columns, vector, columns);
    }
    return true;
}
