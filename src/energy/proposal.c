#include "energy/proposal.h"

#include <string.h>

#include "base/normals.h"
#include "kernel/elementary.h"

enum { COMPONENT_STREAM, NOISE_STREAM, FIRST_MOMENTUM_STREAM };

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

void bl_proposal_initialize(int dimensions, bl_dynamics dynamics, const float *points, int count,
                            float *parameters)
{
    const int learned = BL_LEARNED_COMPONENTS * dimensions;
    choose_means(dimensions, points, count, parameters);
    for (int at = learned; at < bl_proposal_rows(dynamics) * dimensions; at++)
        parameters[at] = at < 2 * learned ? first_log_sd : first_log_step;
}

void bl_proposal_confine(int dimensions, bl_dynamics dynamics, float *parameters)
{
    const int learned = BL_LEARNED_COMPONENTS * dimensions;
    for (int at = learned; at < bl_proposal_rows(dynamics) * dimensions; at++) {
        const float most = at < 2 * learned ? most_log_sd : most_log_step;
        parameters[at] = BL_MAX(BL_MIN(parameters[at], most), least_log);
    }
}

bool bl_proposal_for(bl_pool *pool, bl_energy_field *field, bl_dynamics dynamics, int count,
                     bl_proposal *proposal)
{
    const int64_t size = count * field->dimensions, layers = dynamics.layers;
    *proposal = (bl_proposal){.field = field,
                              .dynamics = dynamics,
                              .count = count,
                              .step = BL_NEW(pool, float, layers * field->dimensions),
                              .points = BL_NEW(pool, float, (layers + 1) * size),
                              .force = BL_NEW(pool, float, (layers + 1) * size),
                              .midway = BL_NEW(pool, float, layers *size),
                              .noise = BL_NEW(pool, float, size),
                              .mixture_slope = BL_NEW(pool, float, size),
                              .momentum = BL_NEW(pool, float, size),
                              .by_point = BL_NEW(pool, float, size),
                              .by_force = BL_NEW(pool, float, size)};
    return bl_gaussians_for(pool, field->dimensions, BL_COMPONENTS, &proposal->mixture);
}

void bl_proposal_use(const bl_context *ctx, bl_proposal *proposal, const float *parameters)
{
    const int d = proposal->field->dimensions, learned = BL_LEARNED_COMPONENTS * d;
    bl_gaussians_set(ctx, &proposal->mixture, parameters, parameters + learned);
    ctx->kernels->elementary->exp32(parameters + 2 * learned, proposal->dynamics.layers * d,
                                    proposal->step);
}

/* Where the points or forces after this many layers begin. */
static int64_t level(const bl_proposal *p, int layers)
{
    return (int64_t)layers * p->count * p->field->dimensions;
}

static void find_force(const bl_context *ctx, bl_proposal *p, int layers, float *energy)
{
    bl_field_energy(ctx, p->field, p->points + level(p, layers), p->count, energy,
                    p->force + level(p, layers));
}

static void draw_starts(const bl_context *ctx, bl_proposal *p, bl_stream stream, bool stratified)
{
    const int d = p->field->dimensions;
    const bl_stream choices = bl_substream(stream, COMPONENT_STREAM);
    bl_fill_normals(ctx, bl_substream(stream, NOISE_STREAM), p->noise, level(p, 1));
    for (int i = 0; i < p->count; i++) {
        const int k = stratified ? i * BL_COMPONENTS / p->count
                                 : (int)bl_random_below(choices, i, 0, BL_COMPONENTS);
        p->component[i] = (uint8_t)k;
        bl_gaussians_place(&p->mixture, k, p->noise + i * d, p->points + i * d);
    }
    bl_gaussians_density(ctx, &p->mixture, p->points, p->count, p->log_weight, p->mixture_slope);
    for (int i = 0; i < p->count; i++)
        p->log_weight[i] = -p->log_weight[i];
}

/* The weight takes up the kinetic energy that the layer gains or loses. */
static void run_layer(const bl_context *ctx, bl_proposal *p, int layer, float *energy)
{
    const int d = p->field->dimensions;
    const int64_t before = level(p, layer), after = level(p, layer + 1);
    const float *step = p->step + layer * d;
    float *midway = p->midway + before;
    for (int i = 0; i < p->count; i++) {
        p->log_weight[i] += bl_half_square(p->momentum + i * d, d);
        for (int j = 0, at = i * d; j < d; j++, at++) {
            midway[at] = p->momentum[at] + step[j] / 2 * p->force[before + at];
            p->points[after + at] = p->points[before + at] + step[j] * midway[at];
        }
    }
    find_force(ctx, p, layer + 1, energy);
    for (int i = 0; i < p->count; i++) {
        for (int j = 0, at = i * d; j < d; j++, at++)
            p->momentum[at] = midway[at] + step[j] / 2 * p->force[after + at];
        p->log_weight[i] -= bl_half_square(p->momentum + i * d, d);
    }
}

const float *bl_proposal_draw(const bl_context *ctx, bl_proposal *proposal, bl_stream stream,
                              bool stratified)
{
    const bl_dynamics dynamics = proposal->dynamics;
    float energy[BL_BLOCK_ROWS];
    draw_starts(ctx, proposal, stream, stratified);
    find_force(ctx, proposal, 0, energy);
    for (int layer = 0; layer < dynamics.layers; layer++) {
        if (layer == 0 || !dynamics.hamiltonian)
            bl_fill_normals(ctx, bl_substream(stream, FIRST_MOMENTUM_STREAM + layer),
                            proposal->momentum, level(proposal, 1));
        run_layer(ctx, proposal, layer, energy);
    }
    for (int i = 0; i < proposal->count; i++)
        proposal->log_weight[i] += energy[i];
    return proposal->points + level(proposal, dynamics.layers);
}

/* Takes the derivatives back through one layer. p->momentum holds the one by the momentum that the
 * next layer took over, unless this layer's own is left over and so counts in the loss. */
static void reverse_layer(const bl_context *ctx, bl_proposal *p, int layer, int paths,
                          float *by_log_step)
{
    const int d = p->field->dimensions;
    const int64_t before = level(p, layer), after = level(p, layer + 1);
    const bool left_over = !p->dynamics.hamiltonian || layer + 1 == p->dynamics.layers;
    const float *step = p->step + layer * d, *midway = p->midway + before;
    float *by_momentum = p->momentum;
    for (int i = 0; i < paths; i++) {
        for (int j = 0, at = i * d; j < d; j++, at++) {
            if (left_over)
                by_momentum[at] = midway[at] + step[j] / 2 * p->force[after + at];
            p->by_force[at] += step[j] / 2 * by_momentum[at];
        }
    }
    bl_field_add_curvature(ctx, p->field, p->points + after, p->force + after, p->by_force, paths,
                           p->by_point);
    for (int i = 0; i < paths; i++) {
        for (int j = 0, at = i * d; j < d; j++, at++) {
            const float by_midway = by_momentum[at] + step[j] * p->by_point[at];
            by_log_step[j] +=
                step[j] * (by_momentum[at] * p->force[after + at] / 2 +
                           p->by_point[at] * midway[at] + by_midway * p->force[before + at] / 2);
            by_momentum[at] = by_midway;
            p->by_force[at] = step[j] / 2 * by_midway;
        }
    }
}

void bl_proposal_gradient(const bl_context *ctx, bl_proposal *proposal, float *gradient)
{
    bl_proposal *p = proposal;
    const int d = p->field->dimensions, layers = p->dynamics.layers;
    const int learned = BL_LEARNED_COMPONENTS * d, size = bl_proposal_rows(p->dynamics) * d;
    const int paths = p->count / BL_COMPONENTS * BL_LEARNED_COMPONENTS;
    memset(gradient, 0, (size_t)size * sizeof *gradient);
    for (int at = 0; at < paths * d; at++) {
        p->by_point[at] = -p->force[level(p, layers) + at];
        p->by_force[at] = 0;
    }
    for (int layer = layers - 1; layer >= 0; layer--)
        reverse_layer(ctx, p, layer, paths, gradient + 2 * learned + layer * d);
    if (layers > 0)
        bl_field_add_curvature(ctx, p->field, p->points, p->force, p->by_force, paths, p->by_point);

    for (int i = 0; i < paths; i++) {
        for (int at = i * d, own = p->component[i] * d; at < (i + 1) * d; at++, own++) {
            const float by_start = p->by_point[at] + p->mixture_slope[at];
            gradient[own] += by_start;
            gradient[learned + own] += by_start * p->mixture.sd[own] * p->noise[at];
        }
    }
    for (int at = 0; at < size; at++)
        gradient[at] /= (float)paths;
}
