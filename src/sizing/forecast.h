/* What a job's cost means for the user: whether it fits here, and what to ask of Slurm. */
#ifndef BL_SIZING_FORECAST_H
#define BL_SIZING_FORECAST_H

#include "sizing/capacity.h"
#include "table/job.h"

typedef struct bl_estimate {
    const bl_job *job;
    const bl_options *options; /* the job's */
    bl_workload load;
    bl_capacity capacity;
    const char *output; /* NULL if nothing is written */
    bool compress;
    int shards;
} bl_estimate;

/* These describe another launch than the present one. */
extern const ballast_option bl_ranks_option, bl_node_cores_option, bl_node_memory_option;
#define BL_LAUNCH_OPTIONS &bl_ranks_option, &bl_node_cores_option, &bl_node_memory_option

/** Local. Without the counts of its classes. */
bl_shape bl_shape_of(const bl_table *table, bool holds_features);

/** Collective. Those counts, in pool; NULL on failure. The table may hold a sample of its rows. */
const int64_t *bl_estimate_classes(bl_pool *pool, const bl_table *table);

/** Collective. Why the job certainly cannot finish as it was launched, and the remedy, in pool.
 * NULL if it may, and on failure, as on options that the job itself would refuse. */
const char *bl_find_obstacle(bl_pool *pool, const bl_estimate *estimate);

/** Collective. Adds the figures of a dry run, for the launch that the options describe. */
bool bl_forecast(const bl_estimate *estimate, bl_options *options, json_t *summary);

#endif
