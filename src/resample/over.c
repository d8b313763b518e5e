/* Random over-sampling: further copies of rows drawn uniformly from the class. */
#include "resample/step.h"

const bl_sampler bl_over_sampler = {
    {"over", BALLAST_OVER_SAMPLER, "repeat rows drawn at random", BALLAST_NEEDS_LABELS},
    .each_class = bl_repeat_class};
