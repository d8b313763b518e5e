/* What a job's cost means for the user: whether it fits here, and what to ask of Slurm. */
#ifndef BL_SIZING_FORECAST_H
#define BL_SIZING_FORECAST_H

#include "sizing/estimate.h"

/* These describe another launch than the present one. */
extern const ballast_option bl_ranks_option, bl_node_cores_option, bl_node_memory_option;
#define BL_LAUNCH_OPTIONS &bl_ranks_option, &bl_node_cores_option, &bl_node_memory_option

/** Collective. Why the job certainly cannot finish as it was launched, and the remedy, in pool.
 * NULL if it may, and on failure, as on options that the job itself would refuse. */
const char *bl_find_obstacle(bl_pool *pool, const bl_estimate *estimate);

/** Collective. Adds the figures of a dry run, for the launch that the options describe. */
bool bl_forecast(const bl_estimate *estimate, bl_options *options, json_t *summary);

#endif
