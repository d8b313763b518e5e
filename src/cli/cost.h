/* The cost model: what a job will take, from the shapes of its inputs and its flags. */
#ifndef BL_CLI_COST_H
#define BL_CLI_COST_H

#include "cli/command.h"
#include "cli/cost_parts.h"
#include "io/write/write.h"

typedef struct bl_workload {
    bl_shape source, other; /* the target, or the queries; it has no rows if there is none */
    const ballast_model *model;
    const bl_destination *destination; /* NULL if nothing is written */
    double carried_bytes,
        widest_carried; /* per row: all that resample copies, and its widest dataset */
} bl_workload;

/* What is called least is certain, and so a ground for refusing the job. */
typedef struct bl_cost {
    bl_need need; /* on the rank that needs most, the program itself included */
    double least_memory;
    double output_rows, output_bytes, least_output_bytes;
    double scratch_bytes; /* beside the output, while it is written */
} bl_cost;

/** Local. Fails on flags that the job itself would refuse, as far as it has to read them. */
bool bl_cost_of(bl_job *job, const bl_workload *load, int ranks, bl_cost *cost);

#endif
