/* Running a chain of resampling methods on a table. */
#ifndef BL_RESAMPLE_RESAMPLE_H
#define BL_RESAMPLE_RESAMPLE_H

#include "resample/chain.h"
#include "resample/projection.h"
#include "table/result.h"

typedef struct bl_resampled {
    bl_plan plan;           /* parents and partners are row ids of the table */
    double *restore_weight; /* per output row */
    int64_t *duplicate_of;  /* per row of the table, if the chain starts with dedup; else NULL */
    /* Rows per class, without passive ones: before the first step, and then after each. A table
     * without labels counts as one class. */
    int classes;
    int64_t *counts;
    int64_t origins[BL_ORIGIN_MADE + 1]; /* rows of each origin, without passive ones */
} bl_resampled;

/** Collective. Plans the rows of a parsed chain, in pool; bl_realize_table makes them. The table
 * needs no values if the chain reads no features and chain->missing is BL_MISSING_KEEP. */
bool bl_resample_plan(bl_context *ctx, bl_pool *pool, const bl_table *table, const bl_chain *chain,
                      bl_resampled *out);

/** Collective. Adds "plots" to the summary of the job's result; see bl_project_plan for source. */
bool bl_plot_resampling(bl_context *ctx, const bl_table *table, uint64_t seed,
                        const bl_cell_source *source, bl_result *result);

#endif
