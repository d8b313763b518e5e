#include "energy/chains.h"

#include <string.h>

#include "base/normals.h"
#include "kernel/elementary.h"

enum { MOMENTUM_STREAM, STEP_STREAM, ACCEPT_STREAM };

static const float wanted_acceptance = 0.7F, tuning_rate = 0.3F;

/* Longer steps would carry a chain around the Gaussian and back. */
static const float longest_step = 0.8F;

static bl_positions positions_for(bl_pool *pool, int count, int dimensions)
{
    return (bl_positions){BL_NEW(pool, float, count *dimensions), BL_NEW(pool, float, count),
                          BL_NEW(pool, float, count *dimensions), BL_NEW(pool, float, count),
                          BL_NEW(pool, float, count *dimensions)};
}

bool bl_chains_for(bl_pool *pool, bl_energy_field *field, int count, bl_chains *chains)
{
    const int d = field->dimensions;
    *chains = (bl_chains){field,
                          NULL,
                          count,
                          positions_for(pool, count, d),
                          positions_for(pool, count, d),
                          BL_NEW(pool, float, count *d)};
    return bl_ok(pool->ctx);
}

static void measure(const bl_context *ctx, bl_chains *chains, const bl_positions *at)
{
    bl_field_energy(ctx, chains->field, at->points, chains->frame, chains->count, at->energy,
                    at->force);
    if (chains->start)
        bl_gaussians_density(ctx, chains->start, at->points, chains->count, at->start,
                             at->start_force);
}

void bl_chains_start(bl_chains *chains, const float *points, const uint8_t *frame)
{
    const size_t count = (size_t)chains->count;
    memcpy(chains->now.points, points, count * (size_t)chains->field->dimensions * sizeof *points);
    memcpy(chains->frame, frame, count);
}

void bl_chains_settle(const bl_context *ctx, bl_chains *chains)
{
    measure(ctx, chains, &chains->now);
}

void bl_metropolis(const bl_context *ctx, const float *log_ratio, int count, bl_stream stream,
                   bool *accepted)
{
    float ratio[BL_BLOCK_ROWS];
    ctx->kernels->elementary->exp32(log_ratio, count, ratio);
    for (int i = 0; i < count; i++)
        accepted[i] = bl_random_uniform(stream, i, 0) < (double)ratio[i];
}

/* The log density of chain i's position and momentum together. */
static float joint(const bl_chains *chains, const bl_positions *at, float share, int i)
{
    const int d = chains->field->dimensions;
    return share * at->energy[i] + (1 - share) * at->start[i] -
           bl_half_square(chains->momentum + i * d, d);
}

static void half_kick(bl_chains *chains, const bl_positions *at, float share, const float *step)
{
    const int d = chains->field->dimensions;
    for (int i = 0; i < chains->count; i++) {
        const float half = step[i] / 2;
        for (int k = i * d; k < (i + 1) * d; k++)
            chains->momentum[k] += half * (share * at->force[k] + (1 - share) * at->start_force[k]);
    }
}

static void leapfrog(const bl_context *ctx, bl_chains *chains, bl_move move, const float *step)
{
    const int d = chains->field->dimensions;
    const bl_positions *from = &chains->now, *to = &chains->tried;
    for (int leap = 0; leap < move.leaps; leap++, from = to) {
        half_kick(chains, from, move.share, step);
        for (int i = 0; i < chains->count; i++) {
            for (int k = i * d; k < (i + 1) * d; k++)
                to->points[k] = from->points[k] + step[i] * chains->momentum[k];
        }
        measure(ctx, chains, to);
        half_kick(chains, to, move.share, step);
    }
}

float bl_chains_move(const bl_context *ctx, bl_chains *chains, bl_move move, bl_stream stream)
{
    const int d = chains->field->dimensions, count = chains->count;
    const bl_positions *now = &chains->now, *tried = &chains->tried;
    const bl_stream steps = bl_substream(stream, STEP_STREAM);
    float step[BL_BLOCK_ROWS] = {0}, log_ratio[BL_BLOCK_ROWS] = {0};
    bl_fill_normals(ctx, bl_substream(stream, MOMENTUM_STREAM), chains->momentum, count * d);
    for (int i = 0; i < count; i++) {
        step[i] = move.step * (float)(0.5 + bl_random_uniform(steps, i, 0));
        log_ratio[i] = -joint(chains, now, move.share, i);
    }
    leapfrog(ctx, chains, move, step);
    for (int i = 0; i < count; i++)
        log_ratio[i] += joint(chains, tried, move.share, i);

    bool accepted[BL_BLOCK_ROWS];
    bl_metropolis(ctx, log_ratio, count, bl_substream(stream, ACCEPT_STREAM), accepted);
    int moved = 0;
    for (int i = 0; i < count; i++) {
        if (!accepted[i])
            continue;
        memcpy(now->points + i * d, tried->points + i * d, (size_t)d * sizeof(float));
        memcpy(now->force + i * d, tried->force + i * d, (size_t)d * sizeof(float));
        memcpy(now->start_force + i * d, tried->start_force + i * d, (size_t)d * sizeof(float));
        now->energy[i] = tried->energy[i];
        now->start[i] = tried->start[i];
        moved++;
    }
    float tuned = move.step * (1 + tuning_rate * ((float)moved / (float)count - wanted_acceptance));
    return BL_MIN(tuned, longest_step);
}
