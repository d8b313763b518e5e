/* One lane's part of a training step. Every estimator is a sampler: it raises the tilt at the data,
 * and lowers it at points of its own choosing. All local. */
#ifndef BL_ENERGY_CONTRAST_H
#define BL_ENERGY_CONTRAST_H

#include "energy/chains.h"
#include "energy/proposal.h"

enum { BL_CONTRAST_ROWS = 128, BL_CONDITIONAL_CHOICES = 8 };

/* The Langevin step that stands for score matching's infinitely short one. */
#define BL_SCORE_STEP 0.05F

/* The Metropolis moves of a chain in one step. */
typedef struct bl_moves {
    int count, leaps;
} bl_moves;

/* What a lane of training remembers between steps. */
typedef struct bl_walkers {
    float *points; /* BL_CONTRAST_ROWS places in the space */
    float *step;   /* of their moves; 0 before the first */
} bl_walkers;

typedef struct bl_contrast {
    const float *data;    /* BL_CONTRAST_ROWS points */
    const uint8_t *frame; /* of each */
    bl_stream stream;
    bl_moves moves;
    bl_proposal *proposal; /* after a stratified draw */
    const float *proposed; /* the ends of its paths */
    bl_chains *chains;     /* to work in, on the same field */
    bl_walkers walkers;
    float *rivals;   /* room for BL_CONDITIONAL_CHOICES points for each of the data's */
    float *gradient; /* of the energy's loss by the network's parameters; starts at 0 */
} bl_contrast;

typedef void bl_contrast_fn(const bl_context *ctx, const bl_contrast *contrast);

/** Moves the chains from their starts, contrasts the data with them, and leaves them in walkers. */
bl_contrast_fn bl_contrast_chains;

/* Samplers that go anywhere; in far_samplers.c. */
bl_contrast_fn bl_contrast_adversarial, bl_contrast_noise, bl_contrast_nonlocal;

/* Samplers that set out from the data; in near_samplers.c. */
bl_contrast_fn bl_contrast_divergence, bl_contrast_persistent, bl_contrast_score,
    bl_contrast_pseudo, bl_contrast_stein, bl_contrast_flow;

/** Adds the gradient of the tilts of BL_CONTRAST_ROWS points, each times its factor. */
static inline void bl_contrast_add(const bl_context *ctx, const bl_contrast *c, const float *points,
                                   const uint8_t *frame, const float *factors)
{
    bl_field_tilt(ctx, c->chains->field, points, frame, BL_CONTRAST_ROWS, NULL, NULL);
    bl_field_add_gradient(ctx, c->chains->field, factors, BL_CONTRAST_ROWS, c->gradient);
}

/** The same for their mean tilt, times scale. */
static inline void bl_contrast_add_mean(const bl_context *ctx, const bl_contrast *c,
                                        const float *points, const uint8_t *frame, float scale)
{
    float factors[BL_CONTRAST_ROWS];
    for (int i = 0; i < BL_CONTRAST_ROWS; i++)
        factors[i] = scale / BL_CONTRAST_ROWS;
    bl_contrast_add(ctx, c, points, frame, factors);
}

#endif
