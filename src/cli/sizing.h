/* Sizing a job as its inputs are read: one that cannot fit is refused, and --dry-run ends with a
 * forecast. Collective unless stated. */
#ifndef BL_CLI_SIZING_H
#define BL_CLI_SIZING_H

#include "cli/command.h"
#include "io/write/rows.h"

/** Local. Tell the cost model of the model that the job applies. */
bool bl_job_size_model(bl_job *job, const ballast_model *model);

/** bl_read_input, unless the table's shape already rules the job out. In a dry run it gives an
 * outline. destination may be NULL. */
bool bl_job_read_sized(bl_job *job, bl_read_request request, const bl_destination *destination,
                       bl_input *input);

/** After bl_job_read_sized; carried may be NULL. False if the job is not to go on: with a failure
 * if it cannot fit, and without one if a dry run has seen the last input and made its forecast. */
bool bl_job_admit(bl_job *job, const bl_input *input, const bl_carried *carried);

#endif
