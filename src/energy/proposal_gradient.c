/* The derivatives of the sampler's loss, taken back through its layers. */
#include <string.h>

#include "energy/proposal.h"

typedef struct reversal {
    const bl_context *ctx;
    bl_proposal *p;
    int paths, d;
    float *gradient;
} reversal;

/* Through a half kick of a layer, from the derivative by the momentum after it, in p->momentum,
 * to that by the momentum `before`. The kick's scale also counts in the loss as a Jacobian. */
static void reverse_kick(const reversal *r, int layer, const bl_path_level *level,
                         const float *before)
{
    const bl_proposal *p = r->p;
    const float *step = p->step + layer * r->d;
    float *by_log_step = r->gradient + p->layout.log_step + layer * r->d;
    for (int i = 0; i < r->paths; i++) {
        for (int j = 0, at = i * r->d; j < r->d; j++, at++) {
            const float by_kick = step[j] / 2 * p->momentum[at];
            by_log_step[j] += by_kick * level->kick[at];
            p->by_kick[at] += by_kick;
            p->momentum[at] *= level->kick_scale[at];
            p->by_kick_scale[at] += p->momentum[at] * before[at] - 1;
        }
    }
}

static void reverse_drift(const reversal *r, int layer)
{
    bl_proposal *p = r->p;
    const bl_path_level *level = &p->level[layer];
    const float *step = p->step + layer * r->d;
    float *by_log_step = r->gradient + p->layout.log_step + layer * r->d;
    for (int i = 0; i < r->paths; i++) {
        for (int j = 0, at = i * r->d; j < r->d; j++, at++) {
            p->by_drift[at] = step[j] * p->by_point[at];
            by_log_step[j] += p->by_drift[at] * level->drift[at];
            p->momentum[at] += p->by_drift[at];
            p->by_point[at] *= level->drift_scale[at];
            p->by_drift_scale[at] = p->by_point[at] * level->point[at] - 1;
        }
    }
    if (p->dynamics.kind == BL_GENERALIZED)
        bl_steer_back(r->ctx, &p->drifts, bl_drift_bearings(p, layer, r->paths), p->by_drift_scale,
                      p->by_drift, r->gradient + p->layout.drift, p->momentum, NULL);
}

/* Once the kicks on both sides of a level are known: from them to its points and parameters. */
static void reverse_forces(const reversal *r, int index)
{
    bl_proposal *p = r->p;
    const bl_path_level *level = &p->level[index];
    const float *lean = p->lean + index * r->d;
    float *by_lean = r->gradient + p->layout.lean + index * r->d;
    float *by_force = p->by_kick, *by_mixture_force = p->by_kick_scale;
    if (p->dynamics.kind == BL_GENERALIZED)
        bl_steer_back(r->ctx, &p->kicks, bl_kick_bearings(p, index, r->paths), p->by_kick_scale,
                      p->by_kick, r->gradient + p->layout.kick, p->by_kick, p->by_point);
    for (int i = 0; i < r->paths; i++) {
        for (int j = 0, at = i * r->d; j < r->d; j++, at++) {
            by_lean[j] += p->by_kick[at] * (level->mixture_force[at] - level->force[at]);
            by_mixture_force[at] = lean[j] * p->by_kick[at];
            by_force[at] -= by_mixture_force[at];
        }
    }
    bl_field_add_curvature(r->ctx, p->field, level->point, p->frame, level->force, by_force,
                           r->paths, p->by_point);
    bl_gaussians_add_curvature(r->ctx, &p->mixture, level->point, by_mixture_force, r->paths,
                               p->by_point, r->gradient);
    memset(p->by_kick, 0, (size_t)(r->paths * r->d) * sizeof(float));
    memset(p->by_kick_scale, 0, (size_t)(r->paths * r->d) * sizeof(float));
}

/* A momentum that no layer takes over counts in the loss by its kinetic energy. */
static void reverse_layer(const reversal *r, int layer)
{
    const bl_proposal *p = r->p;
    const bl_path_level *from = &p->level[layer], *to = from + 1;
    const float *step = p->step + layer * r->d;
    const bool left_over = p->dynamics.kind == BL_LANGEVIN || layer + 1 == p->dynamics.layers;
    for (int i = 0; left_over && i < r->paths; i++) {
        for (int j = 0, at = i * r->d; j < r->d; j++, at++)
            p->momentum[at] = from->midway[at] * to->kick_scale[at] + step[j] / 2 * to->kick[at];
    }
    reverse_kick(r, layer, to, from->midway);
    reverse_forces(r, layer + 1);
    reverse_drift(r, layer);
    reverse_kick(r, layer, from, from->entering);
}

void bl_proposal_gradient(const bl_context *ctx, bl_proposal *proposal, float *gradient)
{
    bl_proposal *p = proposal;
    const int d = p->field->dimensions, layers = p->dynamics.layers;
    const int paths = p->count / BL_COMPONENTS * BL_LEARNED_COMPONENTS;
    const reversal r = {ctx, p, paths, d, gradient};
    memset(gradient, 0, (size_t)p->layout.size * sizeof *gradient);
    for (int at = 0; at < paths * d; at++)
        p->by_point[at] = -p->level[layers].force[at];
    for (int layer = layers - 1; layer >= 0; layer--)
        reverse_layer(&r, layer);
    if (layers > 0)
        reverse_forces(&r, 0);

    float *by_log_sd = gradient + BL_LEARNED_COMPONENTS * d;
    for (int i = 0; i < paths; i++) {
        for (int at = i * d, own = p->component[i] * d; at < (i + 1) * d; at++, own++) {
            const float by_start = p->by_point[at] + p->level[0].mixture_force[at];
            gradient[own] += by_start;
            by_log_sd[own] += by_start * p->mixture.sd[own] * p->noise[at];
        }
    }
    for (int64_t at = 0; at < p->layout.size; at++)
        gradient[at] /= (float)paths;
}
