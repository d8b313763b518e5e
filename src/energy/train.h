/* Fitting an energy model: the energy and its sampler take Adam steps together. */
#ifndef BL_ENERGY_TRAIN_H
#define BL_ENERGY_TRAIN_H

#include "base/options.h"
#include "energy/density.h"
#include "energy/estimators.h"
#include "table/cost.h"

typedef struct bl_energy_settings {
    const bl_estimator *estimator;
    bl_dynamics dynamics;
    int iterations;
    double rate;
} bl_energy_settings;

extern const ballast_option bl_estimator_option, bl_iterations_option, bl_energy_rate_option;
#define BL_ENERGY_OPTIONS                                                                          \
    BL_OPTIONS(&bl_estimator_option, &bl_iterations_option, &bl_energy_rate_option)
/** Local. The steps of training a density; or with folds, one of each side for each fold. */
bl_need bl_need_of_energy_steps(bl_fit_size size);

#define BL_ENERGY_COST                                                                             \
    {                                                                                              \
        .buffer_mb = 12, .row = 16, .cell = 4, .row_us = 2, .cell_us = 0.05, .model_kb = 200,      \
        .steps = bl_need_of_energy_steps                                                           \
    }

/** Local. */
bl_energy_settings bl_option_energy(bl_options *options);

/* Log-likelihoods are per row, of rows kept out of training, and with a rough log Z. */
typedef struct bl_energy_fit {
    bl_density density;
    int kept_iteration, last_iteration;
    double log_likelihood, log_z;
    double start_log_likelihood; /* of the warped Gaussian alone */
} bl_energy_fit;

/** Collective. The density's arrays are in pool. Fails with BALLAST_ERR_UNCORRECTABLE if training
 * diverges before it has learned anything; if later, it warns and keeps an earlier state. The
 * table's values are finite. */
bool bl_energy_train(bl_context *ctx, bl_pool *pool, const bl_table *table,
                     const bl_energy_settings *settings, bl_stream stream, bl_energy_fit *fit);

#endif
