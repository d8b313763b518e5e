#include "kernel/matrix.h"

#include "kernel/simd.h"

/* The widest tile whose sums, one row of `right` and a broadcast fit the registers. */
enum { TILE_VECTORS = BL_REGISTERS / 8, TILE_ROWS = 4, NARROW_ROWS = 8 };

/* Inlined with constant sizes, so that the sums stay in registers. */
__attribute__((always_inline)) static inline void multiply_tile(const bl_product *p, int row,
                                                                int column, int rows, int vectors)
{
    bl_vf sums[NARROW_ROWS][TILE_VECTORS];
#pragma GCC unroll 4
    for (int64_t v = 0; v < vectors; v++) {
        bl_vf start = p->start ? vf_load(p->start + column + v * BL_F_LANES) : vf_set(0);
#pragma GCC unroll 8
        for (int i = 0; i < rows; i++)
            sums[i][v] = start;
    }

    const int64_t columns = p->columns;
    const float *left = p->left + row * p->row_step;
    const float *right = p->right + column;
    for (int64_t k = 0; k < p->inner; k++) {
#pragma GCC unroll 8
        for (int i = 0; i < rows; i++) {
            bl_vf factor = vf_set(left[i * p->row_step + k * p->inner_step]);
#pragma GCC unroll 4
            for (int64_t v = 0; v < vectors; v++)
                sums[i][v] =
                    vf_fma(factor, vf_load(right + k * columns + v * BL_F_LANES), sums[i][v]);
        }
    }

    float *out = p->out + row * columns + column;
#pragma GCC unroll 8
    for (int i = 0; i < rows; i++) {
#pragma GCC unroll 4
        for (int64_t v = 0; v < vectors; v++)
            vf_store(out + i * columns + v * BL_F_LANES, sums[i][v]);
    }
}

__attribute__((always_inline)) static inline void multiply_strip(const bl_product *p, int column,
                                                                 int rows, int vectors)
{
    int row = 0;
    for (; row + rows <= p->rows; row += rows)
        multiply_tile(p, row, column, rows, vectors);
    for (; row < p->rows; row++)
        multiply_tile(p, row, column, 1, vectors);
}

static void multiply(const bl_product *product)
{
    const bl_product p = *product;
    const int wide = TILE_VECTORS * BL_F_LANES;
    int column = 0;
    for (; column + wide <= p.columns; column += wide)
        multiply_strip(&p, column, TILE_ROWS, TILE_VECTORS);
    for (; column < p.columns; column += BL_F_LANES)
        multiply_strip(&p, column, NARROW_ROWS, 1);
}

const struct bl_matrix_kernels BL_KERNELS(matrix) = {.multiply = multiply};
