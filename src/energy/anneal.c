#include "energy/anneal.h"

#include <math.h>

#include "base/elementary.h"
#include "base/normals.h"
#include "comm/collective.h"
#include "energy/chains.h"
#include "stats/sum.h"

enum {
    SLOTS = 2 * BL_COMPONENTS,
    LEAPS = 3,
    SETTLING_BLOCKS = 4,
    FEWEST_LEVELS = 64,
    MOST_LEVELS = 2048
};

static const float first_step = 0.5F;

/* Settled means an error this small, and a change within three errors. */
static const double error_per_root_dimension = 0.015;

/* Returns the last step. The levels lie closer at the start, where the weights vary most. */
static float anneal_block(const bl_context *ctx, bl_chains *chains, int levels, bl_stream stream,
                          double *log_weight)
{
    const int d = chains->field->dimensions;
    const bl_positions *now = &chains->now;
    bl_fill_normals(ctx, bl_substream(stream, 0), now->points, chains->count * d);
    for (int i = 0; i < chains->count; i++)
        bl_gaussians_place(chains->start, i % SLOTS, now->points + i * d, now->points + i * d);
    bl_draw_frames(&chains->field->frames, bl_substream(stream, levels + 1), true, chains->count,
                   chains->frame);
    bl_chains_settle(ctx, chains);
    bl_move move = {.step = first_step, .leaps = LEAPS};
    for (int level = 1; level <= levels; level++) {
        const float part = (float)level / (float)levels, share = part * part;
        for (int i = 0; i < chains->count; i++)
            log_weight[i] +=
                ((double)share - (double)move.share) * (double)(now->energy[i] - now->start[i]);
        move.share = share;
        move.step = bl_chains_move(ctx, chains, move, bl_substream(stream, level));
    }
    return move.step;
}

static bool average_weights(bl_context *ctx, const double *log_weight, int64_t own, int64_t all,
                            bl_normalizer *found)
{
    double largest = -INFINITY, total[2];
    for (int64_t i = 0; i < own; i++)
        largest = log_weight[i] > largest ? log_weight[i] : largest;
    if (!bl_allreduce(ctx, &largest, 1, BL_MAX_DOUBLE))
        return false;
    bl_sum sums[2] = {{0}};
    for (int64_t i = 0; i < own; i++) {
        double weight = bl_exp(log_weight[i] - largest);
        bl_sum_add_each(sums, (const double[]){weight, weight * weight}, 2);
    }
    if (!bl_sum_reduce(ctx, sums, 2, total))
        return false;
    found->log_z = largest + bl_log(total[0] / (double)all);
    found->error = sqrt(fabs(total[1] / (total[0] * total[0]) - 1 / (double)all));
    return true;
}

bool bl_anneal(bl_context *ctx, const bl_density *density, bl_annealing annealing,
               bl_normalizer *found)
{
    BL_SCRATCH(scratch, ctx);
    double *log_weight =
        BL_NEW(scratch, double, bl_divide_up(annealing.blocks, ctx->ranks) * BL_BLOCK_ROWS);
    const int d = density->space.columns;
    bl_energy_field field;
    bl_gaussians start;
    bl_chains chains;
    if (!log_weight || !bl_field_for(scratch, d, density->base, density->network, &field) ||
        !bl_gaussians_for(scratch, d, SLOTS, &start) ||
        !bl_chains_for(scratch, &field, BL_BLOCK_ROWS, &chains))
        return false;
    bl_gaussians_set(ctx, &start, density->sampler);
    chains.start = &start;
    int64_t own = 0;
    bl_sum steps = {0};
    for (int block = ctx->rank; block < annealing.blocks; block += ctx->ranks) {
        float step = anneal_block(ctx, &chains, annealing.levels,
                                  bl_substream(annealing.stream, block), log_weight + own);
        bl_sum_add(&steps, (double)step / annealing.blocks);
        own += BL_BLOCK_ROWS;
        if (!bl_go_on(ctx))
            return false;
    }
    found->levels = annealing.levels;
    return bl_sum_reduce(ctx, &steps, 1, &found->step) &&
           average_weights(ctx, log_weight, own, annealing.blocks * BL_BLOCK_ROWS, found);
}

bool bl_anneal_until_settled(bl_context *ctx, const bl_density *density, bl_stream stream,
                             bl_normalizer *found)
{
    const double allowed = error_per_root_dimension * sqrt(density->space.columns);
    double previous = NAN;
    for (int levels = FEWEST_LEVELS; levels <= MOST_LEVELS; levels *= 2) {
        const bl_annealing annealing = {SETTLING_BLOCKS, levels, bl_substream(stream, levels)};
        if (!bl_anneal(ctx, density, annealing, found))
            return false;
        if (found->error <= allowed && fabs(found->log_z - previous) <= 3 * allowed)
            return true;
        previous = found->log_z;
        bl_progress(ctx, levels, MOST_LEVELS);
    }
    bl_warn(ctx,
            "log Z had not settled after %d levels of annealing (standard error %.2g); it errs "
            "low, so the log-likelihood may be too high",
            MOST_LEVELS, found->error);
    return true;
}
