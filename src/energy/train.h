/* Fitting an energy model: the energy and its sampler take Adam steps together. */
#ifndef BL_ENERGY_TRAIN_H
#define BL_ENERGY_TRAIN_H

#include "energy/density.h"
#include "energy/settings.h"

/* Log-likelihoods are per row, of rows kept out of training, and with a rough log Z. */
typedef struct bl_energy_fit {
    bl_density density;
    int kept_iteration, last_iteration;
    double log_likelihood, log_z;
    double start_log_likelihood; /* with a tilt of 0 */
    double explained;            /* the share of their variance that the codec keeps, or 1 */
} bl_energy_fit;

/** Collective. The density's arrays are in pool. Fails with BALLAST_ERR_UNCORRECTABLE if training
 * diverges before it has learned anything; if later, it warns and keeps an earlier state. The
 * table's values are finite. */
bool bl_energy_train(bl_context *ctx, bl_pool *pool, const bl_table *table,
                     const bl_energy_settings *settings, bl_stream stream, bl_energy_fit *fit);

#endif
