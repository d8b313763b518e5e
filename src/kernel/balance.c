#include "kernel/balance.h"

#include "kernel/simd.h"

/* Inlined with a constant `single`. */
__attribute__((always_inline)) static inline void vector_moments(bl_cells cells, bool single,
                                                                 const double *weight,
                                                                 const double *origin, int column,
                                                                 double *sums)
{
    const bl_vd zero = vd_set(0), infinity = vd_set(INFINITY), centre = vd_load(origin + column);
    bl_vd total = zero, first = zero, second = zero;
    for (int64_t i = 0; i < cells.rows; i++) {
        const int64_t at = i * cells.columns + column;
        bl_vd gap = (single ? vd_widen((const float *)cells.values + at)
                            : vd_load((const double *)cells.values + at)) -
                    centre;
        const bl_vd square = gap * gap;
        const bl_vd w = vd_if_less(square, infinity, vd_set(weight ? weight[i] : 1), zero);
        gap = vd_if_less(square, infinity, gap, zero);
        total += w;
        first += w * gap;
        second += w * gap * gap;
    }
    vd_store(sums + column, total);
    vd_store(sums + cells.columns + column, first);
    vd_store(sums + 2 * (int64_t)cells.columns + column, second);
}

static void scalar_moments(bl_cells cells, const double *weight, const double *origin, int column,
                           double *sums)
{
    double total = 0, first = 0, second = 0;
    for (int64_t i = 0; i < cells.rows; i++) {
        const int64_t at = i * cells.columns + column;
        const double gap = (cells.single ? (double)((const float *)cells.values)[at]
                                         : ((const double *)cells.values)[at]) -
                           origin[column];
        if (gap * gap < INFINITY) {
            const double w = weight ? weight[i] : 1;
            total += w;
            first += w * gap;
            second += w * gap * gap;
        }
    }
    sums[column] = total;
    sums[cells.columns + column] = first;
    sums[2 * (int64_t)cells.columns + column] = second;
}

static void moments(bl_cells cells, const double *weight, const double *origin, double *sums)
{
    int column = 0;
    for (; column + BL_D_LANES <= cells.columns; column += BL_D_LANES) {
        if (cells.single)
            vector_moments(cells, true, weight, origin, column, sums);
        else
            vector_moments(cells, false, weight, origin, column, sums);
    }
    for (; column < cells.columns; column++)
        scalar_moments(cells, weight, origin, column, sums);
}

const bl_balance_kernels BL_KERNELS(balance) = {.moments = moments};
