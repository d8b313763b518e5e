#include "kernel/dense.h"

#include <stdbool.h>

#include "kernel/simd.h"

enum {
    TILE_ROWS = BL_REGISTERS / 4,
    TILE_VECTORS = 2,
    TILE_COLUMNS = TILE_VECTORS * BL_D_LANES,
    CHAINS = BL_DENSE_STEP / BL_D_LANES
};

/* A tile that overhangs the last row works that row out again, and does not store it. */
INLINE void fill_tile(const bl_dense_job *job, int row, int column, bool distances,
                      bl_vd sum[TILE_ROWS][TILE_VECTORS])
{
    const double *a[TILE_ROWS];
    for (int r = 0; r < TILE_ROWS; r++) {
        a[r] = job->a + (row + r < job->rows ? row + r : job->rows - 1) * job->a_row_step;
        for (int v = 0; v < TILE_VECTORS; v++)
            sum[r][v] = vd_set(0);
    }
    for (int k = 0; k < job->depth; k++) {
        const double *b = job->b + k * job->b_stride + column;
#pragma GCC unroll 8
        for (int r = 0; r < TILE_ROWS; r++) {
            bl_vd x = vd_set(a[r][k * job->a_depth_step]);
            for (int64_t v = 0; v < TILE_VECTORS; v++) {
                bl_vd y = vd_load(b + v * BL_D_LANES);
                sum[r][v] = distances ? vd_fma(x - y, x - y, sum[r][v]) : vd_fma(x, y, sum[r][v]);
            }
        }
    }
}

INLINE void run_tiles(const bl_dense_job *job, bool distances, bl_vd factor, bl_vd lowest)
{
    for (int column = 0; column < job->columns; column += TILE_COLUMNS)
        for (int row = 0; row < job->rows; row += TILE_ROWS) {
            bl_vd sum[TILE_ROWS][TILE_VECTORS];
            fill_tile(job, row, column, distances, sum);
#pragma GCC unroll 8
            for (int r = 0; r < TILE_ROWS; r++)
                for (int64_t v = 0; v < TILE_VECTORS && row + r < job->rows; v++) {
                    bl_vd value = sum[r][v];
                    if (distances)
                        value = vd_if_less(value * factor, lowest, lowest, value * factor);
                    vd_store(job->out + (row + r) * job->out_stride + column + v * BL_D_LANES,
                             value);
                }
        }
}

static void multiply(const bl_dense_job *job)
{
    run_tiles(job, false, vd_set(0), vd_set(0));
}

static void distances(const bl_dense_job *job, double factor, double lowest)
{
    run_tiles(job, true, vd_set(factor), vd_set(lowest));
}

/* sum += a * (high + low), with what rounding loses from the product and the sum put in error. */
INLINE void add_product(bl_vd a, bl_vd high, bl_vd low, bl_vd *sum, bl_vd *error)
{
    bl_vd product = a * high;
    bl_vd next = *sum + product;
    bl_vd taken = next - *sum;
    bl_vd lost = (*sum - (next - taken)) + (product - taken);
    *error = *error + (lost + vd_fma(a, low, vd_fma(a, high, -product)));
    *sum = next;
}

static void precise_dot(const double *row, const double *high, const double *low, int count,
                        double parts[2])
{
    bl_vd sum[CHAINS], error[CHAINS];
    for (int c = 0; c < CHAINS; c++)
        sum[c] = error[c] = vd_set(0);
    int whole = count / BL_DENSE_STEP * BL_DENSE_STEP;
    for (int64_t i = 0; i < whole; i += BL_DENSE_STEP)
        for (int64_t c = 0, at = i; c < CHAINS; c++, at += BL_D_LANES)
            add_product(vd_load(row + at), vd_load(high + at), vd_load(low + at), &sum[c],
                        &error[c]);

    /* The lanes and the last terms go through one more chain, the same in every lane. */
    double sums[BL_DENSE_STEP], errors[BL_DENSE_STEP];
    memcpy(sums, sum, sizeof sums);
    memcpy(errors, error, sizeof errors);
    bl_vd total = vd_set(0), total_error = vd_set(0);
    for (int lane = 0; lane < BL_DENSE_STEP; lane++)
        add_product(vd_set(1), vd_set(sums[lane]), vd_set(errors[lane]), &total, &total_error);
    for (int i = whole; i < count; i++)
        add_product(vd_set(row[i]), vd_set(high[i]), vd_set(low[i]), &total, &total_error);
    vd_store(sums, total);
    vd_store(errors, total_error);
    parts[0] = sums[0];
    parts[1] = errors[0];
}

static void add_rounded(int64_t *restrict sums, const double *restrict terms, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        sums[i] += (int64_t)(terms[i] + copysign(0.5, terms[i]));
}

const struct bl_dense_kernels BL_KERNELS(dense) = {.multiply = multiply,
                                                   .distances = distances,
                                                   .precise_dot = precise_dot,
                                                   .add_rounded = add_rounded};
