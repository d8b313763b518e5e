#include <math.h>

#include "kernel/check.h"
#include "kernel/columns.h"

enum { ROWS = 50, COLUMNS = 19, HOLE = 7 * COLUMNS + 17 };

static void check_against_plain_sums(const bl_columns_kernels *kernels, bl_cells cells,
                                     const double *values)
{
    double sum[COLUMNS] = {0}, count[COLUMNS] = {0}, min[COLUMNS] = {0}, max[COLUMNS] = {0};
    double squares[COLUMNS] = {0};
    CHECK(!kernels->all_finite(cells));
    CHECK(kernels->all_finite((bl_cells){cells.values, cells.single, HOLE / COLUMNS, COLUMNS}));
    kernels->add_values(cells, sum, count, min, max);
    kernels->add_squares(cells, values, values + COLUMNS, squares);
    for (int c = 0; c < COLUMNS; c++) {
        double total = 0.0, squared = 0.0, low = 0.0, high = 0.0;
        for (int at = c; at < ROWS * COLUMNS; at += COLUMNS) {
            if (at == HOLE)
                continue;
            double offset = (values[at] - values[c]) * values[COLUMNS + c];
            total += values[at];
            squared += offset * offset;
            low = fmin(low, values[at]);
            high = fmax(high, values[at]);
        }
        CHECK(sum[c] == total && squares[c] == squared && min[c] == low && max[c] == high);
        CHECK(count[c] == ROWS - (c == HOLE % COLUMNS));
    }
}

static void check_levels(const bl_columns_kernels *kernels, bl_cells cells, const double *values)
{
    bl_levels levels = {COLUMNS, 1000};
    int32_t running[ROWS + 1][BL_LEVELLED_COLUMNS] = {0};
    for (int c = 0; c < COLUMNS; c++) {
        levels.column[c] = COLUMNS - 1 - c;
        levels.low[c] = values[c];
        levels.gain[c] = 300.0 * c;
    }
    kernels->run_levels(cells, &levels, running);
    for (int row = 0; row < ROWS; row++) {
        for (int c = 0; c < COLUMNS; c++) {
            const double value = values[row * COLUMNS + levels.column[c]];
            const double level = fmin(fmax((value - levels.low[c]) * levels.gain[c], 0), 1000);
            CHECK(running[row + 1][c] - running[row][c] == (int32_t)level);
        }
    }
}

static void test(const bl_kernels *set, const bl_kernels *portable)
{
    (void)portable;
    float narrow[ROWS * COLUMNS];
    double wide[ROWS * COLUMNS];
    uint64_t state = 1;
    for (int at = 0; at < ROWS * COLUMNS; at++)
        wide[at] = narrow[at] = (float)next_value(&state);
    narrow[HOLE] = NAN;
    wide[HOLE] = -INFINITY;
    check_against_plain_sums(set->columns, (bl_cells){narrow, true, ROWS, COLUMNS}, wide);
    check_against_plain_sums(set->columns, (bl_cells){wide, false, ROWS, COLUMNS}, wide);
    check_levels(set->columns, (bl_cells){narrow, true, ROWS, COLUMNS}, wide);
    check_levels(set->columns, (bl_cells){wide, false, ROWS, COLUMNS}, wide);
}

int main(void)
{
    return check_every_set(test);
}
