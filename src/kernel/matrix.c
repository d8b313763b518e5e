#include "kernel/matrix.h"

#include "kernel/simd.h"

#if defined(BL_SOFT_FMA)
#include "kernel/matrix_soft.h"

static void multiply(const bl_product *p)
{
    for (int64_t i = 0; i < p->rows; i++)
        for (int j = 0; j < p->columns; j++)
            p->out[i * p->columns + j] = p->start ? p->start[j] : 0;
    panel right;
    for (int column = 0; column < p->columns; column += BL_MATRIX_LANES) {
        for (int64_t first = 0; first < p->inner; first += RUN) {
            fill_panel(&right, p->right + first * p->columns + column, p->columns,
                       p->inner - first);
            for (int64_t i = 0; i < p->rows; i++)
                add_run(&right, p->left + i * p->row_step + first * p->inner_step, p->inner_step,
                        p->out + i * p->columns + column);
        }
    }
}
#else
/* The widest tile whose sums, one row of `right` and a broadcast fit the registers. */
enum { TILE_VECTORS = BL_REGISTERS / 8, TILE_ROWS = 6, NARROW_ROWS = 8 };

/* Inlined with constant sizes, so that the sums stay in registers. */
INLINE void multiply_tile(const bl_product *p, int row, int column, int rows, int vectors)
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

/* The last rows make one tile, since a row alone would wait for each of its sums. */
INLINE void multiply_strip(const bl_product *p, int column, int rows, int vectors)
{
    int row = 0;
    for (; row + rows <= p->rows; row += rows)
        multiply_tile(p, row, column, rows, vectors);
#pragma GCC unroll 8
    for (int last = 1; last < rows; last++)
        if (row + last == p->rows)
            multiply_tile(p, row, column, last, vectors);
}

static void multiply(const bl_product *product)
{
    const bl_product p = *product;
    int column = 0;
    for (; column + TILE_VECTORS * BL_F_LANES <= p.columns; column += TILE_VECTORS * BL_F_LANES)
        multiply_strip(&p, column, TILE_ROWS, TILE_VECTORS);
    for (; TILE_VECTORS > 2 && column + 2 * BL_F_LANES <= p.columns; column += 2 * BL_F_LANES)
        multiply_strip(&p, column, NARROW_ROWS, 2);
    if (column < p.columns)
        multiply_strip(&p, column, NARROW_ROWS, 1);
}
#endif

const struct bl_matrix_kernels BL_KERNELS(matrix) = {.multiply = multiply};
