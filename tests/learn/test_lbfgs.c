#include <math.h>

#include "learn/lbfgs.h"
#include "support/harness.h"

static bool rosenbrock(void *user, const double *x, double *value, double *gradient)
{
    const double valley = x[1] - x[0] * x[0];
    ++*(int *)user;
    *value = 100 * valley * valley + (1 - x[0]) * (1 - x[0]);
    gradient[0] = -400 * valley * x[0] - 2 * (1 - x[0]);
    gradient[1] = 200 * valley;
    return true;
}

/* Undefined left of 0, and least at 0.01. */
static bool barrier(void *user, const double *x, double *value, double *gradient)
{
    (void)user;
    *value = 100 * x[0] - log(x[0]);
    gradient[0] = 100 - 1 / x[0];
    return true;
}

/* Straight for hundreds of first steps, and least at 500. */
static bool long_slope(void *user, const double *x, double *value, double *gradient)
{
    (void)user;
    gradient[0] = fmax(fmin(x[0] - 500, 1), -1);
    *value = gradient[0] * (x[0] - 500 - gradient[0] / 2);
    return true;
}

static uint64_t minimize(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)pool, (void)argument;
    int calls = 0;
    double x[2] = {-1.2, 1};
    assert_ok(ctx, bl_minimize(ctx, &(bl_minimization){2, 1e-9, 1000}, rosenbrock, &calls, x));
    assert_near(x[0], 1, 1e-7);
    assert_near(x[1], 1, 1e-7);
    assert_in_range(calls, 1, 100);

    calls = 0;
    x[0] = -1.2;
    assert_ok(ctx, bl_minimize(ctx, &(bl_minimization){2, 1e-9, 7}, rosenbrock, &calls, x));
    assert_int_equal(calls, 7);

    x[0] = 0.5;
    assert_ok(ctx, bl_minimize(ctx, &(bl_minimization){1, 1e-9, 200}, barrier, NULL, x));
    assert_near(x[0], 0.01, 1e-9);

    x[0] = 0;
    assert_ok(ctx, bl_minimize(ctx, &(bl_minimization){1, 1e-9, 60}, long_slope, NULL, x));
    assert_near(x[0], 500, 1e-6);
    return 0;
}

static void test_minima_of_hard_shapes(void **state)
{
    (void)state;
    on_two_ranks(minimize, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_minima_of_hard_shapes)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
