/* A job on tables in memory, as it describes itself. api/jobs.c lists them. */
#ifndef BL_TABLE_JOB_H
#define BL_TABLE_JOB_H

#include "table/cost.h"
#include "table/result.h"

/* All that a job's cost depends on besides its options. */
typedef struct bl_workload {
    bl_shape source, target; /* which has no rows if there is none */
    const ballast_model *model;
    double carried_bytes, widest_carried; /* per row: all that resample copies, and one dataset */
} bl_workload;

/* What is called least is certain, and so a ground for refusing the job. */
typedef struct bl_cost {
    bl_need need; /* on the rank that needs most */
    double least_memory;
    double output_rows, output_bytes, least_output_bytes;
    double scratch_bytes; /* beside the output, while it is written */
} bl_cost;

typedef struct bl_sizing {
    bl_pool *pool;
    const bl_workload *load;
    bl_options *options;
    bl_rows_spread source, both; /* both has the target's rows too */
    bl_cost cost;
    bl_need replica; /* of a weighing job; left 0 if each replica takes what the job does */
} bl_sizing;

/** Local. The job does this next. */
static inline void bl_sizing_add(bl_sizing *sizing, bl_need need)
{
    sizing->cost.need = bl_need_then(sizing->cost.need, need);
}

/** Local. The job gives so many rows of so many bytes. */
static inline void bl_sizing_output(bl_sizing *sizing, double rows, double row_bytes)
{
    sizing->cost.output_rows = rows;
    sizing->cost.output_bytes = sizing->cost.least_output_bytes = rows * row_bytes;
}

typedef struct bl_job {
    ballast_method about;
    /** Collective. The inputs are those that its traits allow. */
    bool (*run)(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result);
    /** Local; may be NULL. Adds what the job takes beside its inputs. It may fail as run would. */
    void (*cost)(bl_sizing *sizing);
} bl_job;

#endif
