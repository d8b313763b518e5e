/* What a resampling chain costs, beside its input table. */
#ifndef BL_RESAMPLE_CHAIN_COST_H
#define BL_RESAMPLE_CHAIN_COST_H

#include "resample/chain.h"
#include "table/job.h"

/* Of a plan and its restoring weight, in memory and in the output. */
enum { BL_PLAN_BYTES = 33 };

typedef struct bl_chain_cost {
    bl_need need;
    double rows;       /* that it leaves, if cleaners remove none */
    double least_rows; /* whatever they remove */
    double least_memory;
    double value_bytes; /* that its plan keeps on a rank, of rows that are not interpolated */
} bl_chain_cost;

/** Local. Fails on a strategy that the classes rule out. */
bool bl_cost_of_chain(bl_context *ctx, const bl_chain *chain, const bl_shape *input, int ranks,
                      bl_chain_cost *cost);

/** Local. The cost of the job `resample`. */
void bl_size_resampling(bl_sizing *sizing);

#endif
