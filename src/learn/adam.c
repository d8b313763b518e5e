#include "learn/adam.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "stats/sum.h"

enum { ARRAYS = 4, EVERYONE = -1 };

static const double momentum = 0.9, memory = 0.99, epsilon = 1e-8;
static const double largest_entry = 1024;

bool bl_adam_for(bl_pool *pool, int64_t size, int64_t terms, bl_adam *adam)
{
    float *state = BL_NEW(pool, float, ARRAYS *size);
    if (!state)
        return false;
    *adam = (bl_adam){.size = size,
                      .arrays = {.parameters = state,
                                 .average = state + size,
                                 .mean = state + 2 * size,
                                 .square = state + 3 * size},
                      .gradient = BL_NEW(pool, int64_t, size),
                      .incoming = BL_NEW(pool, int64_t, size),
                      .scale = bl_fixed_point_scale(largest_entry * (double)terms),
                      .holder = EVERYONE};
    return bl_ok(pool->ctx);
}

void bl_adam_start_average(bl_adam *adam)
{
    memcpy(adam->arrays.average, adam->arrays.parameters, (size_t)adam->size * sizeof(float));
}

void bl_adam_add(const bl_context *ctx, bl_adam *adam, const float *gradient)
{
    ctx->kernels->neural->accumulate(gradient, adam->size, (float)largest_entry, (float)adam->scale,
                                     adam->gradient);
}

static void move_parameters(const bl_context *ctx, bl_adam *adam, bl_adam_settings settings)
{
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
}

bool bl_adam_update(bl_context *ctx, bl_adam *adam, bl_adam_settings settings)
{
    if (!bl_total(ctx, adam->gradient, adam->size))
        return false;
    move_parameters(ctx, adam, settings);
    return true;
}

static void pass_message(bl_context *ctx, void *bytes, int64_t size, int peer, bool outgoing)
{
    bl_message message = {bytes, size, peer, outgoing};
    bl_post(ctx, &message, 1);
    bl_finish(ctx, &message, 1, true);
}

void bl_adam_hand_over(bl_context *ctx, bl_adam *adam, const bl_workers *workers)
{
    bl_message messages[BL_MAX_WORKERS];
    const int from = adam->holder;
    int count = 0;
    for (int i = 0; from != EVERYONE && i < workers->count; i++) {
        const int to = workers->rank[i];
        if (to != from && (ctx->rank == to || ctx->rank == from))
            messages[count++] =
                (bl_message){adam->arrays.parameters,
                             (i == 0 ? ARRAYS : 1) * adam->size * (int64_t)sizeof(float),
                             ctx->rank == to ? from : to, ctx->rank == from};
    }
    bl_post(ctx, messages, count);
    bl_finish(ctx, messages, count, true);
    adam->holder = workers->rank[0];
}

void bl_adam_update_holder(bl_context *ctx, bl_adam *adam, const bl_workers *workers,
                           bl_adam_settings settings)
{
    const int64_t bytes = adam->size * (int64_t)sizeof *adam->gradient;
    for (int i = 1; i < workers->count; i++) {
        if (ctx->rank == workers->rank[i]) {
            pass_message(ctx, adam->gradient, bytes, adam->holder, true);
            memset(adam->gradient, 0, (size_t)bytes);
        } else if (ctx->rank == adam->holder) {
            pass_message(ctx, adam->incoming, bytes, workers->rank[i], false);
            for (int64_t at = 0, size = adam->size; at < size; at++)
                adam->gradient[at] += adam->incoming[at];
        }
    }
    if (ctx->rank == adam->holder)
        move_parameters(ctx, adam, settings);
    else
        adam->steps++;
}

bool bl_adam_share(bl_context *ctx, bl_adam *adam)
{
    const int holder = adam->holder;
    adam->holder = EVERYONE;
    return bl_broadcast(ctx, adam->arrays.parameters, ARRAYS * adam->size * (int64_t)sizeof(float),
                        holder);
}

void bl_adam_describe(bl_state *state, bl_adam *adam)
{
    float *const arrays[] = {adam->arrays.parameters, adam->arrays.average, adam->arrays.mean,
                             adam->arrays.square};
    BL_STATE(state, adam->steps);
    for (int i = 0; i < BL_COUNT(arrays); i++)
        bl_state_shared(state, arrays[i], adam->size, sizeof(float));
}
