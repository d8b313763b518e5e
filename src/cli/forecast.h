/* What the cost model means for the user: whether a job fits here, and what to ask of Slurm. */
#ifndef BL_CLI_FORECAST_H
#define BL_CLI_FORECAST_H

#include "cli/cost.h"
#include "sizing/capacity.h"

/** Collective. Why the job certainly cannot finish as it was launched, and the remedy, in the job's
 * pool. NULL if it may, and on failure. */
const char *bl_find_obstacle(bl_job *job, const bl_workload *load, const bl_capacity *capacity);

/** Local. Fails on --ranks, --node-cores or --node-memory without --dry-run. */
bool bl_check_forecast_flags(bl_job *job);

/** Collective. Put the figures of --dry-run in the summary, and have the job print those. */
bool bl_forecast(bl_job *job, const bl_workload *load, const bl_capacity *capacity);

#endif
