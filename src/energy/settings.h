/* What users can choose about an energy model. All local. */
#ifndef BL_ENERGY_SETTINGS_H
#define BL_ENERGY_SETTINGS_H

#include "energy/estimators.h"

typedef struct bl_energy_settings {
    const bl_estimator *estimator;
    bl_dynamics dynamics;
    bl_moves moves;
    int code;      /* the length that was asked for, or -1 */
    int gaussians; /* at most, in the base mixture */
    int iterations;
    double rate;
} bl_energy_settings;

extern const ballast_option bl_estimator_option, bl_code_option, bl_gaussians_option,
    bl_iterations_option, bl_energy_rate_option;
#define BL_DENSITY_OPTIONS                                                                         \
    &bl_estimator_option, &bl_code_option, &bl_gaussians_option, &bl_iterations_option
#define BL_ENERGY_OPTIONS BL_OPTIONS(BL_DENSITY_OPTIONS, &bl_energy_rate_option)

bl_energy_settings bl_option_energy(bl_options *options);

#endif
