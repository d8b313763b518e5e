/* The learned sampler of Adversarial Dynamics Embedding (Dai et al. 2019): a draw from a mixture,
 * and then layers of one leapfrog step each. Their Jacobians are known, and so is the density of a
 * whole path. All local.
 *
 * Steps under the energy alone conserve it, so they could not change a path's weight. The force
 * therefore leans on the mixture's at first, and on the energy's more and more. */
#ifndef BL_ENERGY_PROPOSAL_H
#define BL_ENERGY_PROPOSAL_H

#include "energy/field.h"
#include "energy/mixture.h"
#include "energy/steering.h"

enum { BL_MAX_DYNAMICS_LAYERS = 64 };

/* Models store these numbers. */
typedef enum bl_dynamics_kind {
    BL_LANGEVIN,    /* each layer draws its own momentum */
    BL_HAMILTONIAN, /* a layer hands on its momentum */
    BL_GENERALIZED  /* likewise, and networks scale and shift its updates */
} bl_dynamics_kind;

typedef struct bl_dynamics {
    int layers;
    bl_dynamics_kind kind;
} bl_dynamics;

/* Where the parts of the sampler's parameters begin. The first is rows as long as a point: the
 * learned components' means, and the logs of their standard deviations. A level lies before the
 * first layer, and one after each. */
typedef struct bl_proposal_layout {
    int64_t log_step;    /* a row for each layer */
    int64_t lean;        /* a row for each level: the mixture's share in the force */
    int64_t kick, drift; /* the steering networks of generalised layers */
    int64_t size;
} bl_proposal_layout;

bl_proposal_layout bl_proposal_layout_of(int dimensions, bl_dynamics dynamics);

/* What the paths met at one level, and in the layer that follows it. */
typedef struct bl_path_level {
    float *point;
    float *force, *mixture_force, *blend; /* the last is of those two */
    float *kick, *kick_scale;             /* the blend, once it is steered */
    float *entering, *midway;             /* the momentum before and after the first kick */
    float *drift, *drift_scale;           /* midway, once it is steered */
} bl_path_level;

typedef struct bl_proposal {
    bl_energy_field *field; /* borrowed */
    bl_dynamics dynamics;
    bl_proposal_layout layout;
    int count; /* paths drawn at a time */
    bl_gaussians mixture;
    float *step;       /* layers x dimensions */
    const float *lean; /* borrowed */
    bl_steering kicks, drifts;

    /* Of the last draw. */
    uint8_t frame[BL_BLOCK_ROWS], component[BL_BLOCK_ROWS];
    float log_weight[BL_BLOCK_ROWS]; /* the mean of exp(log_weight) estimates Z */
    bl_path_level *level;
    float *noise, *momentum;
    float *by_point, *by_kick, *by_kick_scale, *by_drift, *by_drift_scale; /* of the loss */
} bl_proposal;

/** Parameters to start from, with components around some of these points of the data, of which
 * there are from BL_LEARNED_COMPONENTS to BL_BLOCK_ROWS. */
void bl_proposal_initialize(int dimensions, bl_dynamics dynamics, const float *points, int count,
                            bl_stream stream, float *parameters);

/** Holds the widths and steps within the range that float32 resolves. */
void bl_proposal_confine(int dimensions, bl_dynamics dynamics, float *parameters);

/** The arrays are in pool. count is a multiple of BL_COMPONENTS, at most BL_BLOCK_ROWS. */
bool bl_proposal_for(bl_pool *pool, bl_energy_field *field, bl_dynamics dynamics, int count,
                     bl_proposal *proposal);

/** Borrow these parameters. Call it again whenever they have changed. */
void bl_proposal_use(const bl_context *ctx, bl_proposal *proposal, const float *parameters);

/** Draws the paths, and returns their ends, borrowed until the next draw. Stratified paths take
 * the components in turn; others are independent. */
const float *bl_proposal_draw(const bl_context *ctx, bl_proposal *proposal, bl_stream stream,
                              bool stratified);

/** What the steering network of a level's kicks, or of a layer's drift, sees of the first paths. */
static inline bl_bearings bl_kick_bearings(const bl_proposal *p, int level, int paths)
{
    return (bl_bearings){paths, (float)level / (float)p->dynamics.layers, p->level[level].blend,
                         p->level[level].point};
}

static inline bl_bearings bl_drift_bearings(const bl_proposal *p, int layer, int paths)
{
    return (bl_bearings){paths, (float)layer / (float)p->dynamics.layers, p->level[layer].midway};
}

/** After a stratified draw. The sampler's loss is the mean of -log_weight over the paths from
 * learned components, which come first. Writes its gradient, but for the parameters' effect on the
 * mixture's density at a fixed first point, which has mean 0. */
void bl_proposal_gradient(const bl_context *ctx, bl_proposal *proposal, float *gradient);

#endif
