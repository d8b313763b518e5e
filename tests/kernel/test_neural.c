#include <math.h>

#include "check.h"
#include "kernel/neural.h"

enum { ROWS = 5, COLUMNS = 48, COUNT = ROWS * COLUMNS };

static void fill(float *values, uint64_t seed, double size)
{
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(size * next_value(&seed));
}

static double ramp(double x)
{
    return x * (1 + x / sqrt(x * x + 0.5)) / 2;
}

static void check_ramp(const bl_kernels *set, const bl_kernels *portable)
{
    float x[COUNT], values[2][COUNT], slopes[2][COUNT];
    fill(x, 1, 3);
    for (int s = 0; s < 2; s++) {
        fill(values[s], 1, 3);
        (s ? portable : set)->neural->activate(values[s], COUNT, slopes[s]);
    }
    for (int i = 0; i < COUNT; i++) {
        CHECK(fabs(values[0][i] - ramp(x[i])) < 1e-6);
        CHECK(fabs(slopes[0][i] - (ramp(x[i] + 1e-5) - ramp(x[i] - 1e-5)) / 2e-5) < 1e-6);
        CHECK(values[0][i] == values[1][i] && slopes[0][i] == slopes[1][i]);
    }
}

static void check_scaled_column_sums(const bl_kernels *set)
{
    float x[COUNT], values[COUNT], factors[COUNT], sums[COLUMNS];
    fill(x, 2, 1);
    fill(values, 2, 1);
    fill(factors, 3, 1);
    set->neural->scale(values, COUNT, factors);
    set->neural->sum_columns(values, ROWS, COLUMNS, sums);
    for (int j = 0; j < COLUMNS; j++) {
        float sum = 0;
        for (int i = j; i < COUNT; i += COLUMNS)
            sum += x[i] * factors[i];
        CHECK(sums[j] == sum);
    }
}

static void check_fixed_point(const bl_kernels *set)
{
    float terms[COUNT];
    int64_t sums[COUNT];
    fill(terms, 4, 3);
    terms[0] = NAN;
    terms[1] = INFINITY;
    for (int i = 0; i < COUNT; i++)
        sums[i] = i;
    set->neural->accumulate(terms, COUNT, 2, 0x1p50F, sums);
    for (int i = 0; i < COUNT; i++)
        CHECK(sums[i] == i + (int64_t)(fminf(fmaxf(terms[i], -2), 2) * 0x1p50F));
}

static void check_adam(const bl_kernels *set, const bl_kernels *portable)
{
    const bl_adam_step step = {0.5F, 0.75F, 0.1F, 1e-8F, 0.9F, 0.25F, 0.01};
    float start[COUNT], state[2][4][COUNT] = {0};
    int64_t gradient[COUNT];
    fill(start, 5, 1);
    for (int i = 0; i < COUNT; i++)
        gradient[i] = i - COUNT / 2;
    for (int s = 0; s < 2; s++) {
        fill(state[s][0], 5, 1);
        const bl_adam_arrays arrays = {state[s][0], state[s][1], state[s][2], state[s][3]};
        (s ? portable : set)->neural->adam(&step, gradient, COUNT, &arrays);
    }
    for (int i = 0; i < COUNT; i++) {
        /* From a state of zeros, the mean and the root of the square are both half the gradient. */
        float expected = 0.9F * start[i] - 0.1F * (float)((gradient[i] > 0) - (gradient[i] < 0));
        CHECK(fabsf(state[0][0][i] - expected) < 1e-5F);
        CHECK(fabsf(state[0][1][i] - expected / 4) < 1e-5F);
        for (int a = 0; a < 4; a++)
            CHECK(state[0][a][i] == state[1][a][i]);
    }
}

static void test_all(const bl_kernels *set, const bl_kernels *portable)
{
    check_ramp(set, portable);
    check_scaled_column_sums(set);
    check_fixed_point(set);
    check_adam(set, portable);
}

int main(void)
{
    return check_every_set(test_all);
}
