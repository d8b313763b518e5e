#include <math.h>

#include "check.h"
#include "kernel/dense.h"

enum { ROWS = 19, DEPTH = 37, COLUMNS = 3 * BL_DENSE_STEP, STRIDE = COLUMNS + 3 };

static double a[ROWS * DEPTH], b[DEPTH * STRIDE];

static double expected_entry(const bl_dense_job *job, int row, int column, int distances)
{
    double sum = 0;
    for (int64_t k = 0; k < job->depth; k++) {
        double x = a[row * job->a_row_step + k * job->a_depth_step], y = b[k * STRIDE + column];
        sum = distances ? fma(x - y, x - y, sum) : fma(x, y, sum);
    }
    return distances ? fmax(-0.5 * sum, -12) : sum;
}

static void check_product(const bl_kernels *set, bl_dense_job job, int distances)
{
    double out[(ROWS + 1) * STRIDE] = {0};
    job.out = out;
    if (distances)
        set->dense->distances(&job, -0.5, -12);
    else
        set->dense->multiply(&job);
    for (int row = 0; row <= ROWS; row++)
        for (int column = 0; column < STRIDE; column++)
            CHECK(out[row * STRIDE + column] == (row < job.rows && column < COLUMNS
                                                     ? expected_entry(&job, row, column, distances)
                                                     : 0));
}

/* Terms near 2^80 that cancel in pairs, and leave small integers that plain float64 would lose. */
static void check_precise_dot(const bl_kernels *set, const bl_kernels *portable, int count)
{
    double row[DEPTH] = {0}, high[DEPTH] = {0}, low[DEPTH] = {0}, exact = 0;
    for (int i = 0; i + 1 < count; i += 2) {
        row[i] = 0x1p40 + i + 1;
        high[i] = 0x1p40 - i - 1;
        low[i] = 0x1p-40;
        row[i + 1] = -0x1p40;
        high[i + 1] = 0x1p40;
        exact += (i + 1) * (i + 1) - 1 - (i + 1) * 0x1p-40;
    }
    double parts[2], expected[2];
    set->dense->precise_dot(row, high, low, count, parts);
    CHECK(fabs(parts[0] + parts[1] + exact) < 1e-6);
    set->dense->precise_dot(a, b, a + DEPTH, count, parts);
    portable->dense->precise_dot(a, b, a + DEPTH, count, expected);
    CHECK(parts[0] == expected[0] && parts[1] == expected[1]);
}

static void check_rounding(const bl_kernels *set)
{
    double terms[DEPTH];
    int64_t sums[DEPTH];
    for (int i = 0; i < DEPTH; i++) {
        terms[i] = ldexp(a[i], i % 2 ? i : 61 - i / 8);
        sums[i] = i;
    }
    set->dense->add_rounded(sums, terms, DEPTH - 1);
    for (int i = 0; i < DEPTH; i++)
        CHECK(sums[i] == i + (i < DEPTH - 1 ? llround(terms[i]) : 0));
}

static void test(const bl_kernels *set, const bl_kernels *portable)
{
    for (int rows = 0; rows <= ROWS; rows++)
        for (int kind = 0; kind < 4; kind++)
            check_product(set,
                          (bl_dense_job){.rows = rows,
                                         .depth = DEPTH - rows,
                                         .columns = COLUMNS,
                                         .a = a,
                                         .a_row_step = kind % 2 ? DEPTH : 1,
                                         .a_depth_step = kind % 2 ? 1 : ROWS,
                                         .b = b,
                                         .b_stride = STRIDE,
                                         .out_stride = STRIDE},
                          kind / 2);
    for (int count = 0; count <= DEPTH; count++)
        check_precise_dot(set, portable, count);
    check_rounding(set);
}

int main(void)
{
    uint64_t state = 1;
    for (int i = 0; i < ROWS * DEPTH; i++)
        a[i] = next_value(&state);
    for (int i = 0; i < DEPTH * STRIDE; i++)
        b[i] = next_value(&state);
    return check_every_set(test);
}
