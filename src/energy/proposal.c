#include "energy/proposal.h"

#include <string.h>

#include "base/normals.h"
#include "kernel/elementary.h"

enum { FRAME_STREAM = -1, COMPONENT_STREAM, NOISE_STREAM, FIRST_MOMENTUM_STREAM };

static const float first_log_sd = -0.5F, first_log_step = -2.3F;
static const float least_log = -5, most_log_sd = 1.5F, most_log_step = 0;

/* The first half are the first points. Each of the others is the point farthest from those before
 * it, so that a small, distant mode gets a component too. */
static void choose_means(int d, const float *points, int count, float *means)
{
    float nearest[BL_BLOCK_ROWS];
    int farthest = 0;
    for (int k = 0; k < BL_LEARNED_COMPONENTS; k++) {
        float *mean = means + k * d;
        memcpy(mean, points + (2 * k < BL_LEARNED_COMPONENTS ? k : farthest) * d,
               (size_t)d * sizeof *mean);
        farthest = 0;
        for (int i = 0; i < count; i++) {
            float distance = 0;
            for (int j = 0; j < d; j++)
                distance += (points[i * d + j] - mean[j]) * (points[i * d + j] - mean[j]);
            nearest[i] = k > 0 ? BL_MIN(nearest[i], distance) : distance;
            farthest = nearest[i] > nearest[farthest] ? i : farthest;
        }
    }
}

bl_proposal_layout bl_proposal_layout_of(int dimensions, bl_dynamics dynamics)
{
    const bl_network steering = bl_steering_network(dimensions);
    const int64_t network = dynamics.kind == BL_GENERALIZED ? bl_network_size(&steering) : 0;
    bl_proposal_layout layout = {.log_step = 2 * BL_LEARNED_COMPONENTS * dimensions};
    layout.lean = layout.log_step + dynamics.layers * dimensions;
    layout.kick = bl_matrix_padded((int)layout.lean + (dynamics.layers + 1) * dimensions);
    layout.drift = layout.kick + network;
    layout.size = layout.drift + network;
    return layout;
}

void bl_proposal_initialize(int dimensions, bl_dynamics dynamics, const float *points, int count,
                            bl_stream stream, float *parameters)
{
    const bl_proposal_layout layout = bl_proposal_layout_of(dimensions, dynamics);
    choose_means(dimensions, points, count, parameters);
    for (int64_t at = BL_LEARNED_COMPONENTS * dimensions; at < layout.lean; at++)
        parameters[at] = at < layout.log_step ? first_log_sd : first_log_step;
    for (int level = 0; level < dynamics.layers; level++) {
        for (int j = 0; j < dimensions; j++)
            parameters[layout.lean + level * dimensions + j] =
                1 - (float)level / (float)dynamics.layers;
    }
    if (dynamics.kind != BL_GENERALIZED)
        return;
    const bl_network steering = bl_steering_network(dimensions);
    bl_network_initialize(&steering, bl_substream(stream, 0), parameters + layout.kick);
    bl_network_initialize(&steering, bl_substream(stream, 1), parameters + layout.drift);
}

static void confine(float *from, const float *end, float least, float most)
{
    for (; from < end; from++)
        *from = BL_MAX(BL_MIN(*from, most), least);
}

void bl_proposal_confine(int dimensions, bl_dynamics dynamics, float *parameters)
{
    const bl_proposal_layout layout = bl_proposal_layout_of(dimensions, dynamics);
    float *log_step = parameters + layout.log_step, *lean = parameters + layout.lean;
    confine(parameters + BL_LEARNED_COMPONENTS * dimensions, log_step, least_log, most_log_sd);
    confine(log_step, lean, least_log, most_log_step);
    confine(lean, parameters + layout.kick, 0, 1);
}

static float *ones(bl_pool *pool, int64_t count)
{
    float *values = BL_NEW(pool, float, count);
    for (int64_t at = 0; values && at < count; at++)
        values[at] = 1;
    return values;
}

bool bl_proposal_for(bl_pool *pool, bl_energy_field *field, bl_dynamics dynamics, int count,
                     bl_proposal *proposal)
{
    const int d = field->dimensions, size = count * d;
    const bool steered = dynamics.kind == BL_GENERALIZED;
    *proposal = (bl_proposal){.field = field,
                              .dynamics = dynamics,
                              .layout = bl_proposal_layout_of(d, dynamics),
                              .count = count,
                              .step = BL_NEW(pool, float, dynamics.layers *d),
                              .level = BL_NEW(pool, bl_path_level, dynamics.layers + 1),
                              .noise = BL_NEW(pool, float, size),
                              .momentum = BL_NEW(pool, float, size),
                              .by_point = BL_NEW(pool, float, size),
                              .by_kick = BL_NEW(pool, float, size),
                              .by_kick_scale = BL_NEW(pool, float, size),
                              .by_drift = BL_NEW(pool, float, size),
                              .by_drift_scale = BL_NEW(pool, float, size)};
    float *unscaled = ones(pool, size);
    for (int index = 0; proposal->level && index <= dynamics.layers; index++) {
        bl_path_level *level = &proposal->level[index];
        *level = (bl_path_level){.point = BL_NEW(pool, float, size),
                                 .force = BL_NEW(pool, float, size),
                                 .mixture_force = BL_NEW(pool, float, size),
                                 .blend = BL_NEW(pool, float, size),
                                 .kick_scale = steered ? BL_NEW(pool, float, size) : unscaled,
                                 .entering = BL_NEW(pool, float, size),
                                 .midway = BL_NEW(pool, float, size),
                                 .drift_scale = steered ? BL_NEW(pool, float, size) : unscaled};
        level->kick = steered ? BL_NEW(pool, float, size) : level->blend;
        level->drift = steered ? BL_NEW(pool, float, size) : level->midway;
    }
    return bl_gaussians_for(pool, d, BL_COMPONENTS, &proposal->mixture) &&
           (!steered || (bl_steering_for(pool, d, &proposal->kicks) &&
                         bl_steering_for(pool, d, &proposal->drifts)));
}

void bl_proposal_use(const bl_context *ctx, bl_proposal *proposal, const float *parameters)
{
    const int d = proposal->field->dimensions;
    const bl_proposal_layout layout = proposal->layout;
    bl_gaussians_set(ctx, &proposal->mixture, parameters);
    ctx->kernels->elementary->exp32(parameters + layout.log_step, proposal->dynamics.layers * d,
                                    proposal->step);
    proposal->lean = parameters + layout.lean;
    bl_pass_use(&proposal->kicks.pass, parameters + layout.kick);
    bl_pass_use(&proposal->drifts.pass, parameters + layout.drift);
}

static size_t level_bytes(const bl_proposal *p)
{
    return (size_t)p->count * (size_t)p->field->dimensions * sizeof(float);
}

/* Of the paths at one level. */
typedef struct heights {
    float energy[BL_BLOCK_ROWS], mixture[BL_BLOCK_ROWS];
} heights;

static void find_forces(const bl_context *ctx, bl_proposal *p, int index, heights *found)
{
    const int d = p->field->dimensions, layers = p->dynamics.layers;
    const bl_path_level *level = &p->level[index];
    const float *lean = p->lean + index * d;
    bl_field_energy(ctx, p->field, level->point, p->frame, p->count, found->energy, level->force);
    bl_gaussians_density(ctx, &p->mixture, level->point, p->count, found->mixture,
                         level->mixture_force);
    for (int i = 0; i < p->count; i++) {
        for (int j = 0, at = i * d; j < d; j++, at++)
            level->blend[at] =
                level->force[at] + lean[j] * (level->mixture_force[at] - level->force[at]);
    }
    if (p->dynamics.kind != BL_GENERALIZED || layers == 0)
        return;
    memcpy(level->kick, level->blend, level_bytes(p));
    bl_steer(ctx, &p->kicks, bl_kick_bearings(p, index, p->count), level->kick_scale, level->kick,
             index == 0 || index == layers ? 1 : 2, p->log_weight);
}

static void draw_starts(const bl_context *ctx, bl_proposal *p, bl_stream stream, bool stratified)
{
    const int d = p->field->dimensions;
    const bl_stream choices = bl_substream(stream, COMPONENT_STREAM);
    bl_draw_frames(&p->field->frames, bl_substream(stream, FRAME_STREAM), stratified, p->count,
                   p->frame);
    bl_fill_normals(ctx, bl_substream(stream, NOISE_STREAM), p->noise, p->count * d);
    for (int i = 0; i < p->count; i++) {
        const int k = stratified ? i * BL_COMPONENTS / p->count
                                 : (int)bl_random_below(choices, i, 0, BL_COMPONENTS);
        p->component[i] = (uint8_t)k;
        p->log_weight[i] = 0;
        bl_gaussians_place(&p->mixture, k, p->noise + i * d, p->level[0].point + i * d);
    }
}

/* to = from scale + share step push, for every path. */
static void advance(const bl_proposal *p, int layer, float share, const float *from,
                    const float *scale, const float *push, float *restrict to)
{
    const int d = p->field->dimensions;
    const float *step = p->step + layer * d;
    for (int i = 0; i < p->count; i++) {
        for (int j = 0, at = i * d; j < d; j++, at++)
            to[at] = from[at] * scale[at] + step[j] * share * push[at];
    }
}

static void weigh_momenta(bl_proposal *p, float sign)
{
    const int d = p->field->dimensions;
    for (int i = 0; i < p->count; i++)
        p->log_weight[i] += sign * bl_half_square(p->momentum + i * d, d);
}

static void run_layer(const bl_context *ctx, bl_proposal *p, int layer, heights *found)
{
    const bl_path_level *from = &p->level[layer], *to = from + 1;
    memcpy(from->entering, p->momentum, level_bytes(p));
    advance(p, layer, 0.5F, from->entering, from->kick_scale, from->kick, from->midway);
    if (p->dynamics.kind == BL_GENERALIZED) {
        memcpy(from->drift, from->midway, level_bytes(p));
        bl_steer(ctx, &p->drifts, bl_drift_bearings(p, layer, p->count), from->drift_scale,
                 from->drift, 1, p->log_weight);
    }
    advance(p, layer, 1, from->point, from->drift_scale, from->drift, to->point);
    find_forces(ctx, p, layer + 1, found);
    advance(p, layer, 0.5F, from->midway, to->kick_scale, to->kick, p->momentum);
}

/* The weight takes up the kinetic energy that each momentum gains or loses in its life. */
const float *bl_proposal_draw(const bl_context *ctx, bl_proposal *proposal, bl_stream stream,
                              bool stratified)
{
    bl_proposal *p = proposal;
    const bool fresh = p->dynamics.kind == BL_LANGEVIN;
    heights found;
    draw_starts(ctx, p, stream, stratified);
    find_forces(ctx, p, 0, &found);
    for (int i = 0; i < p->count; i++)
        p->log_weight[i] -= found.mixture[i];
    for (int layer = 0; layer < p->dynamics.layers; layer++) {
        if (fresh || layer == 0) {
            bl_fill_normals(ctx, bl_substream(stream, FIRST_MOMENTUM_STREAM + layer), p->momentum,
                            p->count * p->field->dimensions);
            weigh_momenta(p, 1);
        }
        run_layer(ctx, p, layer, &found);
        if (fresh || layer + 1 == p->dynamics.layers)
            weigh_momenta(p, -1);
    }
    for (int i = 0; i < p->count; i++)
        p->log_weight[i] += found.energy[i];
    return p->level[p->dynamics.layers].point;
}
