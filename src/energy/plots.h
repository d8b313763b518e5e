/* What a report needs to show how a density fits its rows. */
#ifndef BL_ENERGY_PLOTS_H
#define BL_ENERGY_PLOTS_H

#include "energy/train.h"

/** Collective. Fills the JSON object with "energies", histograms of minus the log density of rows
 * and of samples, or of their codes. Images also get a "gallery". Other rows of two columns or more
 * get a "plane" unless they are coded: the density of two on a grid, with some rows and samples. */
bool bl_energy_plots(bl_context *ctx, const bl_energy_fit *fit, const bl_table *table,
                     uint64_t seed, json_t *plots);

#endif
