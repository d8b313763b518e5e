/* The ways to estimate the likelihood's gradient, as users choose among them. */
#ifndef BL_ENERGY_ESTIMATORS_H
#define BL_ENERGY_ESTIMATORS_H

#include "base/options.h"
#include "energy/contrast.h"

typedef struct bl_estimator {
    ballast_method about;
    bl_contrast_fn *contrast;
    bool noisy; /* its gradient is, so it learns at a lower rate */
} bl_estimator;

extern const ballast_method *const bl_estimators[];

/** Local. What the options ask of an estimator. Every one trains a sampler, for drawing rows later,
 * but only ADE's has layers. */
bl_dynamics bl_option_dynamics(bl_options *options, const bl_estimator *estimator);
bl_moves bl_option_moves(bl_options *options, const bl_estimator *estimator);

#endif
