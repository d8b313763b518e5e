#include "learn/convnet.h"

#include <math.h>
#include <string.h>

#include "kernel/matrix.h"

enum { FEW_CHANNELS = 8 };

typedef enum layout { PLAIN, BORDERED, FOR_DENSE } layout;

/* Neighbouring lines and images share their border. The images of a dense layer are an odd number
 * of cache lines apart, or they would compete for a few places in the cache. */
static bl_convnet_level level_of(bl_dimensions shape, int64_t pixel, layout kind, bool activated)
{
    const int border = kind == BORDERED;
    bl_convnet_level level = {shape, pixel, (shape.width + border) * pixel, .activated = activated};
    level.image = (shape.height + border) * level.line;
    level.origin = border * (level.line + pixel);
    if (kind == FOR_DENSE)
        level.image = bl_matrix_padded((int)level.image) | BL_MATRIX_LANES;
    return level;
}

static void add_step(bl_convnet *net, bl_convnet_step step, int64_t biases, bl_convnet_level out)
{
    step.weights = net->size;
    step.biases = step.weights + step.rows * step.columns;
    step.end = net->size = step.biases + bl_matrix_padded((int)biases);
    net->step[net->steps++] = step;
    net->level[net->steps] = out;
}

static void add_copy(bl_convnet *net, layout kind)
{
    const bl_convnet_level in = net->level[net->steps];
    add_step(net, (bl_convnet_step){BL_COPY}, 0,
             level_of(in.shape, in.shape.channels, kind, in.activated));
}

static void add_convolution(bl_convnet *net, bl_layer layer)
{
    if (net->level[net->steps].origin == 0)
        add_copy(net, BORDERED);
    const bl_convnet_level in = net->level[net->steps];
    const bl_dimensions out = {in.shape.height, in.shape.width, layer.out.channels};
    const bool reversed = out.channels < FEW_CHANNELS && in.pixel % BL_MATRIX_LANES == 0;
    const int64_t pixel = reversed ? out.channels : bl_matrix_padded(out.channels);
    add_step(net,
             (bl_convnet_step){BL_CONVOLUTION, .rows = BL_WINDOW * (reversed ? pixel : in.pixel),
                               .columns = reversed ? in.pixel : pixel, .reversed = reversed},
             pixel, level_of(out, pixel, BORDERED, layer.activated));
}

static void add_dense(bl_convnet *net, bl_layer layer)
{
    if (net->steps == 0 || net->level[net->steps].origin > 0)
        add_copy(net, FOR_DENSE);
    const bl_convnet_level in = net->level[net->steps];
    const int64_t columns = bl_matrix_padded((int)bl_volume(layer.out));
    add_step(net,
             (bl_convnet_step){BL_DENSE, .rows = in.shape.height * in.line, .columns = columns},
             columns, level_of(layer.out, layer.out.channels, FOR_DENSE, layer.activated));
}

static void add_resizing(bl_convnet *net, bl_layer layer, layout kind)
{
    const bl_convnet_level in = net->level[net->steps];
    bl_dimensions out = {layer.out.height, layer.out.width, in.shape.channels};
    if (layer.kind == BL_MAX_POOLING)
        out = (bl_dimensions){(in.shape.height + 1) / 2, (in.shape.width + 1) / 2, out.channels};
    add_step(net, (bl_convnet_step){layer.kind}, 0,
             level_of(out, kind == PLAIN ? out.channels : in.pixel, kind, in.activated));
}

bl_convnet bl_convnet_of(bl_dimensions input, const bl_layer *layers, int count)
{
    bl_convnet net = {.layers = count, .input = input};
    net.level[0] = level_of(input, input.channels, PLAIN, false);
    for (int l = 0; l < count; l++) {
        if (layers[l].kind == BL_CONVOLUTION)
            add_convolution(&net, layers[l]);
        else if (layers[l].kind == BL_DENSE)
            add_dense(&net, layers[l]);
        else if (l + 1 == count)
            add_resizing(&net, layers[l], PLAIN);
        else
            add_resizing(&net, layers[l],
                         layers[l + 1].kind == BL_CONVOLUTION ? BORDERED : FOR_DENSE);
        net.step_of[l] = net.steps - 1;
    }
    if (net.step[net.steps - 1].rows > 0)
        add_copy(&net, PLAIN);
    net.output = net.level[net.steps].shape;
    return net;
}

int64_t bl_convnet_weight(const bl_convnet *net, int layer, int64_t input, int64_t output)
{
    const bl_convnet_step *step = bl_convnet_layer(net, layer);
    const bl_convnet_level *in = &net->level[net->step_of[layer]], *out = in + 1;
    const int64_t pixel = input / in->shape.channels, channel = input % in->shape.channels;
    if (step->reversed)
        return step->weights + ((BL_WINDOW - 1 - pixel) * out->pixel + output) * step->columns +
               channel;
    return step->weights + (pixel * in->pixel + channel) * step->columns + output;
}

void bl_convnet_initialize(const bl_convnet *net, bl_stream stream, float *parameters)
{
    memset(parameters, 0, (size_t)net->size * sizeof *parameters);
    for (int l = 0; l < net->layers; l++) {
        const bl_convnet_step *step = bl_convnet_layer(net, l);
        const bl_convnet_level *in = &net->level[net->step_of[l]], *out = in + 1;
        const bool dense = step->kind == BL_DENSE;
        const int64_t inputs =
            dense ? bl_volume(in->shape) : (int64_t)BL_WINDOW * in->shape.channels;
        const int64_t outputs = dense ? bl_volume(out->shape) : out->shape.channels;
        const double reach = sqrt((out->activated ? 6.0 : 3.0) / (double)inputs);
        for (int64_t i = 0; step->rows > 0 && i < inputs; i++) {
            float *weights = parameters + bl_convnet_weight(net, l, i, 0);
            for (int64_t o = 0; o < outputs; o++)
                weights[step->reversed ? o * step->columns : o] =
                    (float)(reach * (2 * bl_random_uniform(stream, i * outputs + o, l) - 1));
        }
    }
}

double bl_convnet_products(const bl_convnet *net)
{
    double products = 0;
    for (int s = 0; s < net->steps; s++) {
        const bl_dimensions in = net->level[s].shape;
        products += (double)(net->step[s].rows * net->step[s].columns) *
                    (net->step[s].kind == BL_DENSE ? 1 : (double)in.height * in.width);
    }
    return products;
}
