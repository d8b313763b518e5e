#include "linalg/inverse.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "linalg/vector.h"

enum { POWER_STEPS = 50 };

/* A pivot this small, against the largest singular value, is rounding error. */
static const double NO_PIVOT = 1e-13;

void bl_apply(const double *matrix, int n, const double *x, double *y)
{
    for (int64_t i = 0; i < n; i++)
        y[i] = bl_dot(matrix + i * n, x, n);
}

void bl_apply_transposed(const double *matrix, int n, const double *x, double *y)
{
    memset(y, 0, (size_t)n * sizeof *y);
    for (int64_t i = 0; i < n; i++)
        bl_add_multiple(y, x[i], matrix + i * n, n);
}

static double normalize(double *x, int n)
{
    double length = sqrt(bl_dot(x, x, n));
    for (int i = 0; i < n; i++)
        x[i] /= length;
    return length;
}

/* The largest singular value, with its left vector. */
static double power_iteration(const double *matrix, int n, double *left, double *right)
{
    bl_stream stream = bl_stream_for(0, "inverse.start");
    for (int i = 0; i < n; i++)
        left[i] = bl_random_normal(stream, i, 0);
    double value = 0;
    for (int step = 0; step < POWER_STEPS; step++) {
        bl_apply_transposed(matrix, n, left, right);
        normalize(right, n);
        bl_apply(matrix, n, right, left);
        value = normalize(left, n);
    }
    return value;
}

static void swap_strided(double *a, double *b, int64_t count, int64_t step)
{
    for (int64_t i = 0; i < count * step; i += step) {
        double kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

/* Gauss-Jordan in place. Returns n, or the first column that has no pivot: its upper entries then
 * say how the columns before it add up to it. */
static int eliminate(double *a, int n, double no_pivot, int *swapped)
{
    for (int64_t j = 0; j < n; j++) {
        int64_t best = j;
        for (int64_t i = j + 1; i < n; i++)
            if (fabs(a[i * n + j]) > fabs(a[best * n + j]))
                best = i;
        double pivot = a[best * n + j], *row = a + j * n;
        if (fabs(pivot) <= no_pivot)
            return (int)j;
        swapped[j] = (int)best;
        swap_strided(row, a + best * n, n, 1);
        row[j] = 1;
        for (int c = 0; c < n; c++)
            row[c] /= pivot;
        for (int64_t i = 0; i < n; i++) {
            double multiple = a[i * n + j];
            if (i == j || multiple == 0)
                continue;
            a[i * n + j] = 0;
            bl_add_multiple(a + i * n, -multiple, row, n);
        }
    }
    for (int j = n - 1; j >= 0; j--)
        swap_strided(a + j, a + swapped[j], n, n);
    return n;
}

bool bl_invert(bl_pool *pool, const double *matrix, int n, bl_inverse *inverse)
{
    BL_SCRATCH(scratch, pool->ctx);
    double *a = bl_copy(pool, matrix, (int64_t)n * n, sizeof *matrix);
    double *weakest = BL_NEW(pool, double, n), *work = BL_NEW(scratch, double, n);
    int *swapped = BL_NEW(scratch, int, n);
    if (!a || !weakest || !work || !swapped)
        return false;
    *inverse = (bl_inverse){.matrix = a, .weakest = weakest};
    inverse->largest = power_iteration(matrix, n, weakest, work);

    int rank = eliminate(a, n, NO_PIVOT * inverse->largest, swapped);
    if (rank == n)
        inverse->smallest = 1 / power_iteration(a, n, weakest, work);
    else
        for (int64_t i = 0; i < n; i++)
            weakest[i] = i < rank ? -a[i * n + rank] : (double)(i == rank);

    double peak = 0;
    for (int i = 0; i < n; i++)
        peak = fmax(peak, fabs(weakest[i]));
    for (int i = 0; i < n; i++)
        weakest[i] /= peak;
    return true;
}
