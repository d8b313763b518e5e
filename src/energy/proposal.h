/* The learned sampler of Adversarial Dynamics Embedding (Dai et al. 2019): a draw from a mixture,
 * and then layers of one leapfrog step each under the energy. The steps keep volume, so the density
 * of a whole path is that of its first point and its momenta. All local.
 *
 * The parameters are one array of rows as long as a point: the learned components' means, the logs
 * of their standard deviations, and the logs of each layer's step sizes. */
#ifndef BL_ENERGY_PROPOSAL_H
#define BL_ENERGY_PROPOSAL_H

#include "energy/field.h"
#include "energy/mixture.h"

enum { BL_MAX_DYNAMICS_LAYERS = 64 };

typedef struct bl_dynamics {
    int layers;
    bool hamiltonian; /* a layer hands on its momentum; else each draws its own (Langevin) */
} bl_dynamics;

typedef struct bl_proposal {
    bl_energy_field *field; /* borrowed */
    bl_dynamics dynamics;
    int count; /* paths drawn at a time */
    bl_gaussians mixture;
    float *step; /* layers x dimensions */

    /* Of the last draw. */
    uint8_t component[BL_BLOCK_ROWS];
    float log_weight[BL_BLOCK_ROWS]; /* the mean of exp(log_weight) estimates Z */
    float *points, *force;           /* before the first layer, and after each */
    float *midway;                   /* each layer's momentum at its drift */
    float *noise, *mixture_slope, *momentum;
    float *by_point, *by_force; /* derivatives of the loss */
} bl_proposal;

static inline int bl_proposal_rows(bl_dynamics dynamics)
{
    return 2 * BL_LEARNED_COMPONENTS + dynamics.layers;
}

/** Parameters to start from, with components around some of these points of the data, of which
 * there are from BL_LEARNED_COMPONENTS to BL_BLOCK_ROWS. */
void bl_proposal_initialize(int dimensions, bl_dynamics dynamics, const float *points, int count,
                            float *parameters);

/** Holds the widths and steps within the range that float32 resolves. */
void bl_proposal_confine(int dimensions, bl_dynamics dynamics, float *parameters);

/** The arrays are in pool. count is a multiple of BL_COMPONENTS, at most BL_BLOCK_ROWS. */
bool bl_proposal_for(bl_pool *pool, bl_energy_field *field, bl_dynamics dynamics, int count,
                     bl_proposal *proposal);

/** The parameters are copied. */
void bl_proposal_use(const bl_context *ctx, bl_proposal *proposal, const float *parameters);

/** Draws the paths, and returns their ends, borrowed until the next draw. Stratified paths take
 * the components in turn; others are independent. */
const float *bl_proposal_draw(const bl_context *ctx, bl_proposal *proposal, bl_stream stream,
                              bool stratified);

/** After a stratified draw. The sampler's loss is the mean of -log_weight over the paths from
 * learned components, which come first. Writes its gradient along those paths; the parameters'
 * other effect, on the mixture's density at a fixed point, has mean 0. */
void bl_proposal_gradient(const bl_context *ctx, bl_proposal *proposal, float *gradient);

#endif
