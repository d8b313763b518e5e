#include "learn/network.h"

#include <math.h>
#include <string.h>

#include "kernel/neural.h"

static int stride_of(const bl_network *network, int level)
{
    return bl_matrix_padded(network->width[level]);
}

static int64_t bias_offset(const bl_network *network, int layer)
{
    return network->offset[layer + 1] - stride_of(network, layer + 1);
}

static bool has_ramp(const bl_network *network, int layer)
{
    return layer > 0 && layer + 1 < network->layers;
}

bl_network bl_network_of(const int32_t *widths, int layers)
{
    bl_network network = {.layers = layers};
    memcpy(network.width, widths, (size_t)(layers + 1) * sizeof *widths);
    for (int l = 0; l < layers; l++)
        network.offset[l + 1] =
            network.offset[l] + ((int64_t)widths[l] + 1) * stride_of(&network, l + 1);
    return network;
}

float *bl_network_output_bias(const bl_network *network, float *parameters)
{
    return parameters + bias_offset(network, network->layers - 1);
}

void bl_network_initialize(const bl_network *network, bl_stream stream, float *parameters)
{
    memset(parameters, 0, (size_t)bl_network_size(network) * sizeof *parameters);
    for (int l = 0; l + 1 < network->layers; l++) {
        const int64_t in = network->width[l], out = network->width[l + 1];
        float *weights = parameters + network->offset[l];
        if (l == 0 && in <= out) {
            for (int64_t i = 0; i < in; i++)
                weights[i * out + i] = 1;
            continue;
        }
        double reach = sqrt(2.0 / (double)in);
        for (int64_t i = 0; i < in * out; i++)
            weights[i] = (float)(reach * (2 * bl_random_uniform(stream, i, l) - 1));
        for (int64_t i = in * out; has_ramp(network, l) && i < (in + 1) * out; i++)
            weights[i] = (float)(2 * bl_random_uniform(stream, i, l) - 1);
    }
}

bool bl_pass_for(bl_pool *pool, const bl_network *network, bl_pass *pass)
{
    const int layers = network->layers;
    *pass = (bl_pass){.network = *network,
                      .input_stride = stride_of(network, 0),
                      .output_stride = stride_of(network, layers)};
    for (int l = 0; l <= layers; l++) {
        int64_t stride = stride_of(network, l);
        pass->values[l] = BL_NEW(pool, float, BL_BLOCK_ROWS *stride);
        if (l < layers)
            pass->transposed[l] = BL_NEW(pool, float, network->width[l + 1] * stride);
        if (has_ramp(network, l - 1))
            pass->slopes[l] = BL_NEW(pool, float, BL_BLOCK_ROWS *stride);
    }
    pass->input = pass->values[0];
    pass->output = pass->values[layers];
    return bl_ok(pool->ctx);
}

void bl_pass_use(bl_pass *pass, const float *parameters)
{
    pass->parameters = parameters;
    memset(pass->transposed_ready, 0, sizeof pass->transposed_ready);
}

void bl_forward(const bl_context *ctx, bl_pass *pass, int rows)
{
    const bl_network *network = &pass->network;
    for (int l = 0; l < network->layers; l++) {
        const bl_product product = {.rows = rows,
                                    .inner = network->width[l],
                                    .columns = stride_of(network, l + 1),
                                    .left = pass->values[l],
                                    .row_step = stride_of(network, l),
                                    .inner_step = 1,
                                    .right = pass->parameters + network->offset[l],
                                    .start = pass->parameters + bias_offset(network, l),
                                    .out = pass->values[l + 1]};
        ctx->kernels->matrix->multiply(&product);
        if (has_ramp(network, l))
            ctx->kernels->neural->activate(product.out, (int64_t)rows * product.columns,
                                           pass->slopes[l + 1]);
    }
}

static const float *transposed_weights(bl_pass *pass, int layer)
{
    const bl_network *network = &pass->network;
    float *transposed = pass->transposed[layer];
    if (!pass->transposed_ready[layer]) {
        const float *weights = pass->parameters + network->offset[layer];
        const int64_t in = stride_of(network, layer), out = stride_of(network, layer + 1);
        for (int j = 0; j < network->width[layer + 1]; j++) {
            for (int i = 0; i < network->width[layer]; i++)
                transposed[j * in + i] = weights[i * out + j];
        }
        pass->transposed_ready[layer] = true;
    }
    return transposed;
}

/* A layer's activations are replaced by their derivatives once its weights have their gradient. */
void bl_backward(const bl_context *ctx, bl_pass *pass, int rows, float *gradient,
                 float *input_gradient)
{
    const bl_network *network = &pass->network;
    const bl_kernels *kernels = ctx->kernels;
    for (int l = network->layers - 1; l >= 0; l--) {
        const int in = stride_of(network, l), out = stride_of(network, l + 1);
        float *derivatives = pass->values[l + 1];
        if (gradient) {
            kernels->neural->sum_columns(derivatives, rows, out,
                                         gradient + bias_offset(network, l));
            kernels->matrix->multiply(&(bl_product){.rows = network->width[l],
                                                    .inner = rows,
                                                    .columns = out,
                                                    .left = pass->values[l],
                                                    .row_step = 1,
                                                    .inner_step = in,
                                                    .right = derivatives,
                                                    .out = gradient + network->offset[l]});
        }
        float *below = l > 0 ? pass->values[l] : input_gradient;
        if (!below)
            return;
        kernels->matrix->multiply(&(bl_product){.rows = rows,
                                                .inner = network->width[l + 1],
                                                .columns = in,
                                                .left = derivatives,
                                                .row_step = out,
                                                .inner_step = 1,
                                                .right = transposed_weights(pass, l),
                                                .out = below});
        if (has_ramp(network, l - 1))
            kernels->neural->scale(below, (int64_t)rows * in, pass->slopes[l]);
    }
}
