/* Ways to estimate the likelihood's gradient. Each lowers the tilt at points of its own choosing
 * and raises it at the data; they differ in the sampler that chooses. All local. */
#ifndef BL_ENERGY_ESTIMATORS_H
#define BL_ENERGY_ESTIMATORS_H

#include "base/options.h"
#include "energy/chains.h"
#include "energy/proposal.h"

enum { BL_CONTRAST_ROWS = 128 };

/* The Langevin step that stands for score matching's infinitely short one. */
#define BL_SCORE_STEP 0.05F

/* What a lane of training remembers between steps. */
typedef struct bl_walkers {
    float *points; /* BL_CONTRAST_ROWS of them */
    float *step;   /* of their moves; 0 before the first */
} bl_walkers;

/* One lane's part of a step. */
typedef struct bl_contrast {
    const float *data; /* BL_CONTRAST_ROWS points */
    bl_stream stream;
    bl_dynamics dynamics;
    const bl_proposal *proposal; /* after a stratified draw */
    const float *proposed;       /* the ends of its paths */
    bl_chains *chains;           /* to work in, on the same field */
    bl_walkers walkers;
    float *gradient, *spare; /* each as long as the network's parameters */
} bl_contrast;

typedef struct bl_estimator {
    ballast_method about;
    bool learns_dynamics; /* its layers are the learned sampler's, not Metropolis moves */
    /** Writes the gradient of the energy's loss by the network's parameters. */
    void (*contrast)(const bl_context *ctx, const bl_contrast *contrast);
} bl_estimator;

extern const ballast_method *const bl_estimators[];

/** The layers that the options ask of an estimator. */
bl_dynamics bl_option_dynamics(bl_options *options, const bl_estimator *estimator);

#endif
