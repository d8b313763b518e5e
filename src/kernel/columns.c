/* Plain loops, which the compiler vectorises across columns. */
#include "kernel/columns.h"

#include <math.h>

static inline double cell(bl_cells cells, int64_t at)
{
    return cells.single ? (double)((const float *)cells.values)[at]
                        : ((const double *)cells.values)[at];
}

static inline bool is_finite(double value)
{
    return fabs(value) < (double)INFINITY;
}

/* Comparing float32 as it is keeps this as fast as memory. */
static bool all_finite(bl_cells cells)
{
    const int64_t count = cells.rows * cells.columns;
    int missing = 0;
    for (int64_t at = 0; cells.single && at < count; at++)
        missing |= !(fabsf(((const float *)cells.values)[at]) < INFINITY);
    for (int64_t at = 0; !cells.single && at < count; at++)
        missing |= !is_finite(((const double *)cells.values)[at]);
    return !missing;
}

static void add_values(bl_cells cells, double *restrict sum, double *restrict count,
                       double *restrict min, double *restrict max)
{
    for (int64_t row = 0; row < cells.rows; row++) {
        for (int c = 0; c < cells.columns; c++) {
            double value = cell(cells, row * cells.columns + c);
            bool usable = is_finite(value);
            double low = usable ? value : (double)INFINITY;
            double high = usable ? value : -(double)INFINITY;
            sum[c] += usable ? value : 0.0;
            count[c] += usable ? 1.0 : 0.0;
            min[c] = low < min[c] ? low : min[c];
            max[c] = high > max[c] ? high : max[c];
        }
    }
}

static void add_squares(bl_cells cells, const double *restrict mean, const double *restrict unit,
                        double *restrict sum)
{
    for (int64_t row = 0; row < cells.rows; row++) {
        for (int c = 0; c < cells.columns; c++) {
            double offset = (cell(cells, row * cells.columns + c) - mean[c]) * unit[c];
            sum[c] += is_finite(offset) ? offset * offset : 0.0;
        }
    }
}

static void run_levels(bl_cells cells, const bl_levels *restrict levels,
                       int32_t (*restrict running)[BL_LEVELLED_COLUMNS])
{
    const double top = levels->top;
    for (int64_t row = 0; row < cells.rows; row++) {
        for (int c = 0; c < levels->columns; c++) {
            const double value = cell(cells, row * cells.columns + levels->column[c]);
            const double level = (value - levels->low[c]) * levels->gain[c];
            const double above = level > 0 ? level : 0;
            running[row + 1][c] = running[row][c] + (int32_t)(above < top ? above : top);
        }
    }
}

const bl_columns_kernels BL_KERNELS(columns) = {all_finite, add_values, add_squares, run_levels};
