#include "linalg/cholesky.h"

#include <math.h>
#include <stdint.h>

#include "linalg/vector.h"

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
