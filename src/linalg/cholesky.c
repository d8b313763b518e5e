#include "linalg/cholesky.h"

#include <math.h>
#include <stdint.h>

enum { LANES = 8 };

/* Independent partial sums let the compiler use vectors without reordering anything. */
double bl_dot(const double *a, const double *b, int n)
{
    double lane[LANES] = {0};
    int i = 0;
    for (; i + LANES <= n; i += LANES)
        for (int l = 0; l < LANES; l++)
            lane[l] += a[i + l] * b[i + l];
    double sum = 0;
    for (; i < n; i++)
        sum += a[i] * b[i];
    for (int l = 0; l < LANES; l++)
        sum += lane[l];
    return sum;
}

void bl_add_multiple(double *restrict y, double factor, const double *restrict x, int n)
{
    for (int i = 0; i < n; i++)
        y[i] += factor * x[i];
}

bool bl_cholesky_factor(double *matrix, int n)
{
    for (int i = 0; i < n; i++) {
        double *row = matrix + (int64_t)i * n;
        for (int j = 0; j < i; j++) {
            const double *above = matrix + (int64_t)j * n;
            row[j] = (row[j] - bl_dot(row, above, j)) / above[j];
        }
        double pivot = row[i] - bl_dot(row, row, i);
        if (!(pivot > 0) || isinf(pivot))
            return false;
        row[i] = sqrt(pivot);
    }
    return true;
}
