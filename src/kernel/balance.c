#include "kernel/balance.h"

#include "kernel/simd_eight.h"

/* Of `count` columns, at most a group. */
INLINE void group_moments(bl_cells cells, const double *weight, const double *origin, int column,
                          int count, double *sums)
{
    const bl_vd zero = vd_set(0), infinity = vd_set(INFINITY);
    const lanes centre = load(origin, false, column, count);
    const int64_t row_bytes = (int64_t)cells.columns * (cells.single ? 4 : 8);
    lanes total = {0}, first = {0}, second = {0};
    for (int64_t i = 0; i < cells.rows; i++) {
        const lanes values =
            load((const char *)cells.values + i * row_bytes, cells.single, column, count);
        for (int p = 0; p < PARTS; p++) {
            bl_vd gap = values.part[p] - centre.part[p];
            const bl_vd square = gap * gap;
            const bl_vd w = vd_if_less(square, infinity, vd_set(weight ? weight[i] : 1), zero);
            gap = vd_if_less(square, infinity, gap, zero);
            total.part[p] += w;
            first.part[p] += w * gap;
            second.part[p] += w * gap * gap;
        }
    }
    const lanes orders[BL_MOMENT_ORDERS] = {total, first, second};
    for (int64_t k = 0; k < BL_MOMENT_ORDERS; k++)
        memcpy(sums + k * cells.columns + column, &orders[k], (size_t)count * sizeof *sums);
}

static void moments(bl_cells cells, const double *weight, const double *origin, double *sums)
{
    int column = 0;
    for (; column + GROUP <= cells.columns; column += GROUP)
        group_moments(cells, weight, origin, column, GROUP, sums);
    if (column < cells.columns)
        group_moments(cells, weight, origin, column, cells.columns - column, sums);
}

const bl_balance_kernels BL_KERNELS(balance) = {.moments = moments};
