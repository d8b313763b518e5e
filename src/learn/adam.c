#include "learn/adam.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "stats/sum.h"

static const double momentum = 0.9, memory = 0.99, epsilon = 1e-8;
static const double largest_entry = 1024;

bool bl_adam_for(bl_pool *pool, int64_t size, int64_t terms, bl_adam *adam)
{
    *adam = (bl_adam){.size = size,
                      .arrays = {BL_NEW(pool, float, size), BL_NEW(pool, float, size),
                                 BL_NEW(pool, float, size), BL_NEW(pool, float, size)},
                      .gradient = BL_NEW(pool, int64_t, size),
                      .scale = bl_fixed_point_scale(largest_entry * (double)terms)};
    return bl_ok(pool->ctx);
}

void bl_adam_add(const bl_context *ctx, bl_adam *adam, const float *gradient)
{
    ctx->kernels->neural->accumulate(gradient, adam->size, (float)largest_entry, (float)adam->scale,
                                     adam->gradient);
}

bool bl_adam_update(bl_context *ctx, bl_adam *adam, bl_adam_settings settings)
{
    if (!bl_total(ctx, adam->gradient, adam->size))
        return false;
    /* Each running mean starts as a plain one, which leaves no bias towards 0 to correct. */
    double newest = 1 / (double)++adam->steps;
    const bl_adam_step step = {.momentum = (float)fmin(momentum, 1 - newest),
                               .memory = (float)fmin(memory, 1 - newest),
                               .rate = (float)settings.rate,
                               .epsilon = (float)epsilon,
                               .shrink = (float)(1 - settings.rate * settings.decay),
                               .blend = (float)fmax(1 / settings.average_span, newest),
                               .unscale = 1 / adam->scale};
    ctx->kernels->neural->adam(&step, adam->gradient, adam->size, &adam->arrays);
    memset(adam->gradient, 0, (size_t)adam->size * sizeof *adam->gradient);
    return true;
}

void bl_adam_describe(bl_state *state, bl_adam *adam)
{
    float *const arrays[] = {adam->arrays.parameters, adam->arrays.average, adam->arrays.mean,
                             adam->arrays.square};
    BL_STATE(state, adam->steps);
    for (int i = 0; i < BL_COUNT(arrays); i++)
        bl_state_shared(state, arrays[i], adam->size, sizeof(float));
}
