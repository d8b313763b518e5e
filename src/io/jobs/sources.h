/* Inputs as sources: each input that a job is given may be one. */
#ifndef BL_IO_JOBS_SOURCES_H
#define BL_IO_JOBS_SOURCES_H

#include "io/jobs/job.h"

/** Local. Labels each row of table, a view of the input, with the input that named its file. */
bool bl_label_by_source(const bl_file_run *job, const bl_input *input, bl_table *table);

#endif
