/* The passes of a convolutional network over some images. All local. */
#ifndef BL_LEARN_CONVNET_PASS_H
#define BL_LEARN_CONVNET_PASS_H

#include "base/pool.h"
#include "learn/convnet.h"

typedef struct bl_convnet_pass {
    bl_convnet net;
    /* Image after image, as (height, width, channel) with no padding. The caller fills the one and
     * reads the other. */
    float *input, *output;

    const float *parameters;
    int group; /* so many images go through a run of steps together, to stay in the cache */
    struct bl_convnet_values *levels;
    struct bl_convnet_space *steps;
} bl_convnet_pass;

/** For up to `images` at a time. The arrays are in pool. */
bool bl_convnet_pass_for(bl_pool *pool, const bl_convnet *net, int images, bl_convnet_pass *pass);

/** Borrow these parameters. Call it again whenever they have changed. */
void bl_convnet_use(bl_convnet_pass *pass, const float *parameters);

/** From pass->input, which is kept, to pass->output. An image's output does not depend on the
 * others. */
void bl_convnet_forward(const bl_context *ctx, bl_convnet_pass *pass, int images);

/** Once after bl_convnet_forward. From a loss's derivatives by the output, writes its gradient by
 * the parameters, summed over the images, and the one by each input. Either may be NULL. It
 * overwrites pass->output, which may itself be by_output if the network does not end in the
 * activation. */
void bl_convnet_backward(const bl_context *ctx, bl_convnet_pass *pass, int images,
                         const float *by_output, float *gradient, float *by_input);

#endif
