#include "io/jobs/job.h"

extern const bl_job bl_neighbors_job;

static const ballast_option query_option =
    BL_TEXT_OPTION("query", NULL, BALLAST_PATHS, NULL,
                   "the rows to find neighbours for, given and read as the input is; by default "
                   "the input's own rows, each left out of its own list");

static bool run(bl_file_run *job)
{
    bl_read_request request = bl_job_source_request(job, BL_LABEL_OPTIONAL);
    request.label = NULL;
    request.as_floats = true;
    bl_input input, queries;
    if (!bl_job_open_output(job) || !bl_job_read(job, request, &input))
        return false;
    request.specs = bl_option_list(job->given, &query_option);
    request.match = &input.table;
    const bl_input *query = request.specs ? &queries : NULL;
    return (!query || bl_job_read(job, request, &queries)) &&
           bl_job_compute(job, (ballast_inputs){&input.table, query ? &query->table : NULL}) &&
           bl_job_write(job, &input, query);
}

const bl_file_job bl_neighbors_files = {BL_JOB_ON_FILES("neighbors", bl_neighbors_job,
                                                        BL_INPUT_OPTIONS, &query_option,
                                                        BL_OUTPUT_OPTIONS, BL_RUNNING_OPTIONS),
                                        run};
