/* Repeating the job that an output records, inside this process. */
#ifndef BL_IO_JOBS_RERUN_H
#define BL_IO_JOBS_RERUN_H

#include "io/jobs/job.h"
#include "io/verify/audit.h"

/** Collective. Runs the job of a sound output with its results in `workspace`, and gives the path,
 * in the caller's pool, of what stands for that output; NULL on failure. The record is not trusted:
 * it must be a job with only such options as are stored, none of which names anything to write. */
const char *bl_rerun(const bl_file_run *caller, const bl_found_output *output,
                     const bl_moves *moves, const char *workspace);

#endif
