#include <math.h>
#include <string.h>

#include "kernel/convolution.h"
#include "learn/convnet_pass.h"
#include "support/harness.h"

enum { MOST_VALUES = 1 << 15 };

typedef struct design {
    bl_dimensions input;
    int images, count;
    bl_layer layers[10];
} design;

// clang-format off
#define CONVOLUTION(channels, activated) {BL_CONVOLUTION, {0, 0, channels}, activated}
#define DENSE(height, width, channels, activated) {BL_DENSE, {height, width, channels}, activated}
#define UPSAMPLING(height, width) {BL_UPSAMPLING, {height, width}}
#define POOLING {BL_MAX_POOLING}

static const design designs[] = {
    {{7, 5, 1}, 3, 6, {CONVOLUTION(32, true), POOLING, CONVOLUTION(16, true), POOLING,
                       DENSE(1, 1, 20, true), DENSE(1, 1, 3, false)}},
    {{1, 1, 6}, 2, 5, {DENSE(2, 3, 16, true), UPSAMPLING(3, 6), CONVOLUTION(16, true),
                       UPSAMPLING(6, 11), CONVOLUTION(3, false)}},
    {{3, 4, 3}, 2, 5, {CONVOLUTION(112, true), CONVOLUTION(1, true), CONVOLUTION(2, true),
                       CONVOLUTION(9, false), DENSE(2, 2, 3, true)}},
    {{5, 1, 3}, 4, 6, {POOLING, DENSE(3, 3, 5, true), CONVOLUTION(20, true), POOLING, POOLING,
                       UPSAMPLING(2, 1)}},
    {{1, 1, 333}, 7, 2, {DENSE(1, 1, 17, true), DENSE(1, 1, 130, false)}},
    {{1, 1, 2}, 300, 2, {DENSE(1, 1, 4, true), DENSE(1, 1, 1, false)}},
    {{34, 35, 1}, 5, 3, {CONVOLUTION(16, true), POOLING, CONVOLUTION(1, false)}}};
// clang-format on

static double convolved(const bl_convnet *net, int l, const double *parameters, const double *in,
                        bl_dimensions from, int y, int x, int channel)
{
    double sum = parameters[bl_convnet_layer(net, l)->biases + channel];
    for (int i = 0; i < BL_WINDOW * from.channels; i++) {
        const int k = i / from.channels, line = y + k / 3 - 1, column = x + k % 3 - 1;
        if (line >= 0 && line < from.height && column >= 0 && column < from.width)
            sum += in[(line * from.width + column) * from.channels + i % from.channels] *
                   parameters[bl_convnet_weight(net, l, i, channel)];
    }
    return sum;
}

static double plain_value(const bl_convnet *net, bl_layer layer, int l, const double *parameters,
                          const double *in, int o)
{
    const bl_dimensions from = net->level[net->step_of[l]].shape;
    const bl_dimensions to = net->level[net->step_of[l] + 1].shape;
    const int c = o % to.channels, x = o / to.channels % to.width, y = o / to.channels / to.width;
    if (layer.kind == BL_CONVOLUTION)
        return convolved(net, l, parameters, in, from, y, x, c);
    if (layer.kind == BL_UPSAMPLING)
        return in[(y / 2 * from.width + x / 2) * from.channels + c];
    if (layer.kind == BL_DENSE) {
        double sum = parameters[bl_convnet_layer(net, l)->biases + o];
        for (int i = 0; i < bl_volume(from); i++)
            sum += in[i] * parameters[bl_convnet_weight(net, l, i, o)];
        return sum;
    }
    double most = -INFINITY;
    for (int line = 2 * y; line < BL_MIN(2 * y + 2, from.height); line++) {
        for (int column = 2 * x; column < BL_MIN(2 * x + 2, from.width); column++)
            most = fmax(most, in[(line * from.width + column) * from.channels + c]);
    }
    return most;
}

typedef struct trial {
    const design *design;
    bl_convnet_pass pass;
    int64_t inputs, outputs; /* of all images */
    float *parameters, *by_output, *output, *gradient, *by_input;
    double *room[2];
} trial;

/* The outputs times by_output, in float64 and by the definitions. `point` is the parameters and
 * then the inputs. */
static double plain_loss(const trial *t, const double *point, bool compare)
{
    const bl_convnet *net = &t->pass.net;
    double loss = 0;
    for (int64_t image = 0, at = 0; image < t->design->images; image++) {
        const double *in = point + net->size + image * bl_volume(net->input);
        for (int l = 0; l < net->layers; l++) {
            const bl_layer layer = t->design->layers[l];
            double *out = t->room[l % 2];
            for (int o = 0; o < bl_volume(net->level[net->step_of[l] + 1].shape); o++) {
                const double value = plain_value(net, layer, l, point, in, o);
                out[o] = layer.activated && value < 0 ? value * BL_LEAK : value;
            }
            in = out;
        }
        for (int o = 0; o < bl_volume(net->output); o++, at++) {
            loss += in[o] * t->by_output[at];
            if (compare)
                assert_near(t->output[at], in[o], 1e-4);
        }
    }
    return loss;
}

static float *normals(bl_pool *pool, int64_t count, int draw)
{
    float *values = BL_NEW(pool, float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)bl_random_normal(bl_stream_for(0, "values"), i, draw);
    return values;
}

/* The second of two rounds, which would show what the first had left behind. */
static trial run(bl_context *ctx, bl_pool *pool, const design *d)
{
    const bl_convnet net = bl_convnet_of(d->input, d->layers, d->count);
    trial t = {d, .inputs = d->images * bl_volume(net.input),
               .outputs = d->images * bl_volume(net.output)};
    assert_ok(ctx, bl_convnet_pass_for(pool, &net, d->images + 1, &t.pass));
    t.parameters = BL_NEW(pool, float, net.size);
    t.gradient = normals(pool, net.size, 0);
    t.by_input = normals(pool, t.inputs, 1);
    t.by_output = normals(pool, t.outputs, 2);
    memcpy(t.pass.input, normals(pool, t.inputs, 3), (size_t)t.inputs * sizeof(float));
    for (int round = 0; round < 2; round++) {
        bl_convnet_initialize(&net, bl_stream_for(round, "start"), t.parameters);
        for (int l = 0; l < net.layers; l++) {
            if (bl_convnet_layer(&net, l)->rows > 0)
                t.parameters[bl_convnet_layer(&net, l)->biases] = 0.5F;
        }
        bl_convnet_use(&t.pass, t.parameters);
        bl_convnet_forward(ctx, &t.pass, d->images);
        t.output = bl_copy(pool, t.pass.output, t.outputs, sizeof(float));
        bl_convnet_backward(ctx, &t.pass, d->images, t.by_output, t.gradient, t.by_input);
    }
    return t;
}

/* Along a random direction among some variables, padding included. */
static void assert_slope(const trial *t, bl_pool *pool, const double *point, int64_t first,
                         int64_t count, const float *gradient)
{
    const double step = 1e-9;
    const float *direction = normals(pool, count, 4);
    double *moved = bl_copy(pool, point, t->pass.net.size + t->inputs, sizeof *point);
    double slope = 0, square = 0;
    for (int64_t i = 0; i < count; i++) {
        moved[first + i] += step * direction[i];
        slope += (double)gradient[i] * direction[i];
        square += (double)gradient[i] * gradient[i];
    }
    assert_true(square > 0);
    assert_near(slope, (plain_loss(t, moved, false) - plain_loss(t, point, false)) / step,
                1e-3 * sqrt(square));
}

static uint64_t check_by_definition(bl_context *ctx, bl_pool *pool, const void *argument)
{
    trial t = run(ctx, pool, argument);
    const bl_convnet *net = &t.pass.net;
    double *point = BL_NEW(pool, double, net->size + t.inputs);
    for (int64_t i = 0; i < net->size + t.inputs; i++)
        point[i] = i < net->size ? t.parameters[i] : t.pass.input[i - net->size];
    for (int i = 0; i < 2; i++)
        t.room[i] = BL_NEW(pool, double, MOST_VALUES);
    plain_loss(&t, point, true);
    for (const bl_convnet_step *s = net->step; s < net->step + net->steps; s++) {
        if (s->rows == 0)
            continue;
        assert_slope(&t, pool, point, s->weights, s->biases - s->weights, t.gradient + s->weights);
        assert_slope(&t, pool, point, s->biases, s->end - s->biases, t.gradient + s->biases);
    }
    assert_slope(&t, pool, point, net->size, t.inputs, t.by_input);
    return 0;
}

static uint64_t digest_passes(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const design *d = argument;
    if (ctx->kernels == bl_kernels_available(0) && ctx->rank == 0)
        check_by_definition(ctx, pool, d);
    trial t = run(ctx, pool, d);
    const size_t gradient_bytes = (size_t)t.pass.net.size * sizeof(float);

    float *again = BL_NEW(pool, float, t.pass.net.size);
    bl_convnet_forward(ctx, &t.pass, d->images);
    bl_convnet_backward(ctx, &t.pass, d->images, t.by_output, again, NULL);
    assert_memory_equal(again, t.gradient, gradient_bytes);

    const int64_t in = t.inputs / d->images, out = t.outputs / d->images;
    memcpy(t.pass.input, t.pass.input + t.inputs - in, (size_t)in * sizeof(float));
    bl_convnet_forward(ctx, &t.pass, 1);
    assert_memory_equal(t.pass.output, t.output + t.outputs - out, (size_t)out * sizeof(float));

    return digest_bytes(t.gradient, gradient_bytes) ^
           digest_bytes(t.output, (size_t)t.outputs * sizeof(float)) ^
           digest_bytes(t.by_input, (size_t)t.inputs * sizeof(float));
}

static void passes_match_their_definition_with_equal_bits(void **state)
{
    (void)state;
    for (int i = 0; i < BL_COUNT(designs); i++)
        on_every_kernel_set(digest_passes, &designs[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_match_their_definition_with_equal_bits)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
