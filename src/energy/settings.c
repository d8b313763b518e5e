#include "energy/settings.h"

#include "energy/codec.h"
#include "energy/frames.h"

static const double noisy_pace = 0.4;

const ballast_option bl_estimator_option =
    BL_METHOD_OPTION("estimator", "ade", BL_AMONG(bl_estimators), "how a density is fitted");
const ballast_option bl_code_option = BL_INTEGER_OPTION(
    "code", "auto", 1, BL_MAX_CODE,
    "compress rows to so many numbers; auto is 32 for images and beyond 1,024 columns",
    .words = "auto");
const ballast_option bl_gaussians_option =
    BL_INTEGER_OPTION("gaussians", "32", 1, BL_MAX_FRAMES,
                      "the most Gaussians in the mixture that the network corrects");
const ballast_option bl_iterations_option =
    BL_INTEGER_OPTION("iterations", "1500", 0, 1e8, "training steps of each density");
const ballast_option bl_energy_rate_option =
    BL_REAL_OPTION("rate", "0.005", 1e-8, 1e3, "the learning rate");

bl_energy_settings bl_option_energy(bl_options *options)
{
    const bl_estimator *estimator = bl_option_method(options, &bl_estimator_option);
    return (bl_energy_settings){estimator,
                                bl_option_dynamics(options, estimator),
                                bl_option_moves(options, estimator),
                                (int)bl_option_integer(options, &bl_code_option),
                                (int)bl_option_integer(options, &bl_gaussians_option),
                                (int)bl_option_integer(options, &bl_iterations_option),
                                bl_option_real(options, &bl_energy_rate_option) *
                                    (estimator->noisy ? noisy_pace : 1)};
}
