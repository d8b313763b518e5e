#include <math.h>
#include <string.h>

#include "learn/adam.h"
#include "learn/network.h"
#include "support/harness.h"

enum { ROWS = 9, INPUTS = 5, OUTPUTS = 3 };

/* Half the sum of the squared outputs, whose derivatives are the outputs themselves. */
static double squared_outputs(bl_context *ctx, bl_pass *pass)
{
    bl_forward(ctx, pass, ROWS);
    double sum = 0;
    for (int i = 0; i < ROWS * pass->output_stride; i++)
        sum += (double)pass->output[i] * (double)pass->output[i] / 2;
    return sum;
}

static void assert_slope(bl_context *ctx, bl_pass *pass, float *variable, double slope)
{
    const float kept = *variable, step = 0x1p-7F;
    *variable = kept + step;
    double above = squared_outputs(ctx, pass);
    *variable = kept - step;
    double below = squared_outputs(ctx, pass);
    *variable = kept;
    assert_near(slope, (above - below) / (2 * (double)step), 2e-3 * (1 + fabs(slope)));
}

static uint64_t differentiate(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_network network = bl_network_of((const int32_t[]){INPUTS, 16, 32, 16, OUTPUTS}, 4);
    const int64_t size = bl_network_size(&network);
    const bl_stream stream = bl_stream_for(0, "test");
    bl_pass pass;
    assert_ok(ctx, bl_pass_for(pool, &network, &pass));
    float *parameters = BL_NEW(pool, float, size), *gradient = BL_NEW(pool, float, size);
    float *by_input = BL_NEW(pool, float, (int64_t)ROWS *pass.input_stride);
    bl_network_initialize(&network, stream, parameters);
    for (int64_t i = network.offset[3]; i < size; i++)
        parameters[i] = i % 16 < OUTPUTS ? (float)bl_random_normal(stream, i, 1) / 4 : 0;
    for (int i = 0; i < ROWS * pass.input_stride; i++)
        pass.input[i] = (float)bl_random_normal(stream, i, 2);

    bl_pass_use(&pass, parameters);
    bl_forward(ctx, &pass, ROWS);
    bl_backward(ctx, &pass, ROWS, gradient, by_input);
    for (int64_t i = 0; i < size; i++)
        assert_slope(ctx, &pass, &parameters[i], gradient[i]);
    for (int i = 0; i < ROWS * pass.input_stride; i++)
        assert_slope(ctx, &pass, &pass.input[i], by_input[i]);
    return digest_bytes(gradient, (size_t)size * sizeof *gradient);
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    on_every_kernel_set(differentiate, NULL);
}

/* Term t pulls parameter i towards (i + t) / 10. */
static uint64_t descend(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    enum { SIZE = 16, TERMS = 5 };
    bl_adam adam;
    assert_ok(ctx, bl_adam_for(pool, SIZE, TERMS, &adam));
    for (int step = 0; step < 200; step++) {
        for (int t = ctx->rank; t < TERMS; t += ctx->ranks) {
            float gradient[SIZE];
            for (int i = 0; i < SIZE; i++)
                gradient[i] = adam.arrays.parameters[i] - (float)(i + t) / 10;
            bl_adam_add(ctx, &adam, gradient);
        }
        assert_ok(ctx, bl_adam_update(ctx, &adam, (bl_adam_settings){0.05, 0, 20}));
    }
    for (int i = 0; i < SIZE; i++)
        assert_near(adam.arrays.average[i], (i + 2) / 10.0, 0.01);
    return digest_bytes(adam.arrays.average, SIZE * sizeof(float));
}

static void adam_finds_the_minimum_of_terms_spread_over_ranks(void **state)
{
    (void)state;
    on_every_rank_count(descend, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(adam_finds_the_minimum_of_terms_spread_over_ranks)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
