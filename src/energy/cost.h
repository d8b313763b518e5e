/* What fitting an energy model takes. All local. */
#ifndef BL_ENERGY_COST_H
#define BL_ENERGY_COST_H

#include "table/cost.h"

/** The steps of training a density; or with folds, one of each side for each fold. */
bl_need bl_need_of_energy_steps(bl_fit_size size);
double bl_energy_model_bytes(bl_fit_size size);

#define BL_ENERGY_COST                                                                             \
    {                                                                                              \
        .buffer_mb = 12, .row = 16, .row_us = 2, .cell_us = 0.05, .model_kb = 200,                 \
        .steps = bl_need_of_energy_steps, .model_bytes = bl_energy_model_bytes                     \
    }

#endif
