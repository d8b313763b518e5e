#include <math.h>

#include "base/normals.h"
#include "support/harness.h"

static uint64_t draw_normals(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    enum { COUNT = 100001, FEW = 301 };
    float *values = BL_NEW(pool, float, COUNT), few[FEW];
    bl_fill_normals(ctx, (bl_stream){9}, values, COUNT);
    bl_fill_normals(ctx, (bl_stream){9}, few, FEW);
    assert_memory_equal(values, few, sizeof few);
    double product = 0;
    for (int i = 1; i < COUNT; i++)
        product += values[i] * values[i - 1];
    assert_near(product / COUNT, 0, 0.015);
    for (int edge = -3; edge <= 3; edge++) {
        const double share = erfc(-edge / sqrt(2)) / 2;
        double below = 0;
        for (int i = 0; i < COUNT; i++)
            below += values[i] < (float)edge;
        assert_near(below / COUNT, share, 4 * sqrt(share * (1 - share) / COUNT));
    }
    return digest_bytes(values, COUNT * sizeof *values);
}

static void bulk_normals_are_normal(void **state)
{
    (void)state;
    on_every_kernel_set(draw_normals, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(bulk_normals_are_normal)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
