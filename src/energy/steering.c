#include "energy/steering.h"

#include <math.h>

#include "kernel/elementary.h"

enum { FRONT = 32, HIDDEN = 64 };

/* Forces are large beside points, and a layer should change little in one step of training. */
static const float vector_unit = 0.25F, log_scale_unit = 0.1F, shift_unit = 0.3F;

bl_network bl_steering_network(int dimensions)
{
    const int32_t widths[] = {2 * dimensions + 1, FRONT, HIDDEN, 2 * dimensions};
    return bl_network_of(widths, BL_COUNT(widths) - 1);
}

bool bl_steering_for(bl_pool *pool, int dimensions, bl_steering *steering)
{
    const bl_network network = bl_steering_network(dimensions);
    *steering = (bl_steering){dimensions, .spare = BL_NEW(pool, float, bl_network_size(&network))};
    return bl_pass_for(pool, &network, &steering->pass);
}

static void look(const bl_context *ctx, bl_steering *steering, bl_bearings bearings)
{
    const int d = steering->dimensions;
    for (int i = 0; i < bearings.count; i++) {
        float *input = steering->pass.input + i * steering->pass.input_stride;
        for (int j = 0; j < d; j++) {
            input[j] = vector_unit * bearings.vector[i * d + j];
            input[d + j] = bearings.point ? bearings.point[i * d + j] : 0;
        }
        input[2 * d] = 2 * bearings.progress - 1;
    }
    bl_forward(ctx, &steering->pass, bearings.count);
}

/* The log of a scale is u / (1 + |u|), so that no layer can throw a path to infinity. */
static float damping(float output)
{
    return 1 / (1 + fabsf(log_scale_unit * output));
}

void bl_steer(const bl_context *ctx, bl_steering *steering, bl_bearings bearings, float *scale,
              float *shifted, float uses, float *log_volume)
{
    const int d = steering->dimensions;
    look(ctx, steering, bearings);
    for (int i = 0; i < bearings.count; i++) {
        const float *output = steering->pass.output + i * steering->pass.output_stride;
        for (int j = 0, at = i * d; j < d; j++, at++) {
            scale[at] = log_scale_unit * output[j] * damping(output[j]);
            log_volume[i] += uses * scale[at];
            shifted[at] += shift_unit * output[d + j];
        }
    }
    ctx->kernels->elementary->exp32(scale, bearings.count * d, scale);
}

void bl_steer_back(const bl_context *ctx, bl_steering *steering, bl_bearings bearings,
                   const float *by_log_scale, const float *by_shift, float *by_parameters,
                   float *by_vector, float *by_point)
{
    const int d = steering->dimensions;
    bl_pass *pass = &steering->pass;
    look(ctx, steering, bearings);
    for (int i = 0; i < bearings.count; i++) {
        float *output = pass->output + i * pass->output_stride;
        for (int j = 0, at = i * d; j < d; j++, at++) {
            const float damped = damping(output[j]);
            output[j] = by_log_scale[at] * log_scale_unit * damped * damped;
            output[d + j] = by_shift[at] * shift_unit;
        }
        for (int j = 2 * d; j < pass->output_stride; j++)
            output[j] = 0;
    }
    bl_backward(ctx, pass, bearings.count, steering->spare, pass->input);
    for (int64_t at = 0; at < bl_network_size(&pass->network); at++)
        by_parameters[at] += steering->spare[at];
    for (int i = 0; i < bearings.count; i++) {
        const float *by_input = pass->input + i * pass->input_stride;
        for (int j = 0; j < d; j++) {
            by_vector[i * d + j] += vector_unit * by_input[j];
            if (bearings.point)
                by_point[i * d + j] += by_input[d + j];
        }
    }
}
