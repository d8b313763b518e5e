/* What a job will cost, with its inputs, its files and the program itself. */
#ifndef BL_SIZING_ESTIMATE_H
#define BL_SIZING_ESTIMATE_H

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

/** Local. Without the counts of its classes. */
bl_shape bl_shape_of(const bl_table *table, bool holds_features);

/** Collective. Those counts, in pool; NULL on failure. The table may hold a sample of its rows. */
const int64_t *bl_estimate_classes(bl_pool *pool, const bl_table *table);

/** Local. What the job costs on so many ranks if it does not stream. */
bool bl_cost_on(const bl_estimate *estimate, int ranks, bl_cost *cost);

/** Local. "1.5 GiB", in pool. */
const char *bl_size_text(bl_pool *pool, double bytes);

#endif
