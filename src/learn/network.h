/* A fully connected network, and its passes over one block of rows. All local.
 *
 * The parameters are one array: for each layer a matrix with a row of weights per input and then a
 * row of biases. Every row of parameters and of activations is padded with zeros to
 * bl_matrix_padded(width). The first and the last layer are linear, and the others end in the ramp
 * of kernel/neural.h. With a linear layer in front, weight decay penalises the rank of the map from
 * the inputs, so the network learns to ignore directions that carry only noise. */
#ifndef BL_LEARN_NETWORK_H
#define BL_LEARN_NETWORK_H

#include "base/pool.h"
#include "base/random.h"
#include "comm/layout.h"
#include "kernel/matrix.h"

enum { BL_MAX_LAYERS = 8 };

typedef struct bl_network {
    int layers;
    int32_t width[BL_MAX_LAYERS + 1];  /* of the input, and of each layer's output */
    int64_t offset[BL_MAX_LAYERS + 1]; /* of each layer's parameters; the last is their count */
} bl_network;

/** widths has layers + 1 positive entries; all but the first and last are multiples of 16. */
bl_network bl_network_of(const int32_t *widths, int layers);

static inline int64_t bl_network_size(const bl_network *network)
{
    return network->offset[network->layers];
}

/** The last layer's biases. */
float *bl_network_output_bias(const bl_network *network, float *parameters);

/** Seeded parameters to start training from, which give outputs of 0. */
void bl_network_initialize(const bl_network *network, bl_stream stream, float *parameters);

/* The activations of up to BL_BLOCK_ROWS rows. */
typedef struct bl_pass {
    bl_network network;
    int input_stride, output_stride;
    float *input, *output; /* row-major; the caller fills the one and reads the other */

    const float *parameters;
    float *values[BL_MAX_LAYERS + 1], *slopes[BL_MAX_LAYERS], *transposed[BL_MAX_LAYERS];
    bool transposed_ready[BL_MAX_LAYERS];
} bl_pass;

/** The arrays are in pool. */
bool bl_pass_for(bl_pool *pool, const bl_network *network, bl_pass *pass);

/** Borrow these parameters. Call it again whenever they have changed. */
void bl_pass_use(bl_pass *pass, const float *parameters);

/** From pass->input to pass->output. A row's output does not depend on the other rows. */
void bl_forward(const bl_context *ctx, bl_pass *pass, int rows);

/** After bl_forward, with pass->output replaced by a loss's derivatives, padded with zeros. Writes
 * the gradient by the parameters, summed over the rows, and the one by each row's input (laid out
 * as pass->input). Either may be NULL. */
void bl_backward(const bl_context *ctx, bl_pass *pass, int rows, float *gradient,
                 float *input_gradient);

#endif
