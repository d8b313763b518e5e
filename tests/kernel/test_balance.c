#include <math.h>

#include "kernel/balance.h"
#include "kernel/check.h"

enum { ROWS = 50, MOST_COLUMNS = 19 };

static void check_moments(const bl_kernels *set, bl_cells cells, const double *values,
                          const double *weight, const double *origin)
{
    double sums[BL_MOMENT_ORDERS * MOST_COLUMNS];
    set->balance->moments(cells, weight, origin, sums);
    for (int j = 0; j < cells.columns; j++) {
        double expected[BL_MOMENT_ORDERS] = {0};
        for (int i = 0; i < ROWS; i++) {
            const double gap = values[i * cells.columns + j] - origin[j];
            double term = weight ? weight[i] : 1;
            for (int k = 0; k < BL_MOMENT_ORDERS && isfinite(gap); k++, term *= gap)
                expected[k] += term;
        }
        for (int k = 0; k < BL_MOMENT_ORDERS; k++)
            CHECK(sums[k * cells.columns + j] == expected[k]);
    }
}

static void test(const bl_kernels *set, const bl_kernels *portable)
{
    double wide[ROWS * MOST_COLUMNS], weight[ROWS], origin[MOST_COLUMNS];
    float narrow[ROWS * MOST_COLUMNS];
    uint64_t state = 1;
    (void)portable;
    for (int i = 0; i < ROWS * MOST_COLUMNS; i++) {
        narrow[i] = i % 23 == 0 ? NAN : (float)next_value(&state);
        wide[i] = narrow[i] = i % 31 == 0 ? -INFINITY : narrow[i];
        weight[i % ROWS] = next_value(&state);
        origin[i % MOST_COLUMNS] = next_value(&state);
    }
    for (int columns = 1; columns <= MOST_COLUMNS; columns++) {
        check_moments(set, (bl_cells){narrow, true, ROWS, columns}, wide, weight, origin);
        check_moments(set, (bl_cells){wide, false, ROWS, columns}, wide, NULL, origin);
    }
}

int main(void)
{
    return check_every_set(test);
}
