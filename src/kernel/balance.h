/* Weighted moments of the columns of row-major cells. */
#ifndef BL_KERNEL_BALANCE_H
#define BL_KERNEL_BALANCE_H

#include "kernel/columns.h"

enum { BL_MOMENT_ORDERS = 3 };

typedef struct bl_balance_kernels {
    /** sums[k * columns + j] = the sum of weight * (value - origin[j])^k over the finite values of
     * column j, in the order of the rows, for k = 0, 1, 2. weight may be NULL for all 1. */
    void (*moments)(bl_cells cells, const double *weight, const double *origin, double *sums);
} bl_balance_kernels;

#endif
