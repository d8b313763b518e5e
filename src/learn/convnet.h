/* A convolutional network: its layers, and where their parameters and values lie. Its passes are in
 * convnet_pass.h. All local.
 *
 * The parameters are one array: for each layer a matrix of weights and then a row of biases. Both
 * are padded with zeros, whose gradient is 0. Channels are padded to a multiple of 16, so other
 * counts waste time, except in the input and in a convolution's output of fewer than 8. */
#ifndef BL_LEARN_CONVNET_H
#define BL_LEARN_CONVNET_H

#include <stdbool.h>

#include "base/random.h"

enum { BL_CONVNET_MAX_LAYERS = 32, BL_WINDOW = 9 /* pixels under a convolution */ };

typedef struct bl_dimensions {
    int32_t height, width, channels;
} bl_dimensions;

static inline int64_t bl_volume(bl_dimensions shape)
{
    return (int64_t)shape.height * shape.width * shape.channels;
}

typedef enum bl_layer_kind {
    BL_CONVOLUTION, /* 3 x 3, with zeros beyond the edges; needs out.channels */
    BL_MAX_POOLING, /* 2 x 2; odd sizes round up */
    BL_UPSAMPLING,  /* needs out.height and out.width: each twice the input's, or one less */
    BL_DENSE,       /* needs all of out */
    BL_COPY         /* between layouts; bl_convnet_of adds these itself */
} bl_layer_kind;

typedef struct bl_layer {
    bl_layer_kind kind;
    bl_dimensions out;
    bool activated; /* a convolution or dense layer ends in the ramp of kernel/convolution.h */
} bl_layer;

/* The layout of a step's input or output. Around a convolution, images have a border of zeros. */
typedef struct bl_convnet_level {
    bl_dimensions shape;
    int64_t pixel, line, image; /* steps, in floats */
    int64_t origin;             /* of the first pixel; 0 if there is no border */
    bool activated;             /* its values came from the activation, or are copies of such */
} bl_convnet_level;

/* A layer or a copy, from one level to the next. */
typedef struct bl_convnet_step {
    bl_layer_kind kind;
    int64_t weights, biases, end; /* offsets into the parameters */
    int64_t rows, columns;        /* of the weights */

    /* The weights have a row for each input and a column for each output. But a convolution with
     * few outputs is stored as its transpose would be, so that its columns fill the vectors. */
    bool reversed;
} bl_convnet_step;

enum { BL_CONVNET_MAX_STEPS = 2 * BL_CONVNET_MAX_LAYERS + 1 };

typedef struct bl_convnet {
    int layers, steps;
    bl_dimensions input, output;
    int64_t size; /* of the parameters; a multiple of 16 */
    int step_of[BL_CONVNET_MAX_LAYERS];
    bl_convnet_step step[BL_CONVNET_MAX_STEPS];
    bl_convnet_level level[BL_CONVNET_MAX_STEPS + 1];
} bl_convnet;

/** There are 1 to BL_CONVNET_MAX_LAYERS layers, and all shapes are positive and below 2^30 in size.
 * The caller checks that for layers from a file. */
bl_convnet bl_convnet_of(bl_dimensions input, const bl_layer *layers, int count);

/** The index of a weight among the parameters. In a dense layer, input and output count plain
 * (height, width, channel) values. In a convolution, input counts those of the 3 x 3 window, and
 * output is a channel. */
int64_t bl_convnet_weight(const bl_convnet *net, int layer, int64_t input, int64_t output);

/** The step of a layer. An output's bias is at its `biases` + output. */
static inline const bl_convnet_step *bl_convnet_layer(const bl_convnet *net, int layer)
{
    return &net->step[net->step_of[layer]];
}

/** Seeded weights that keep the scale of the input from layer to layer, and biases of 0. */
void bl_convnet_initialize(const bl_convnet *net, bl_stream stream, float *parameters);

/** The multiplications in one image's forward pass. A backward pass has twice as many. */
double bl_convnet_products(const bl_convnet *net);

#endif
