/* What a job that has its answer prints on standard output. */
#ifndef BL_CLI_OUTCOME_H
#define BL_CLI_OUTCOME_H

#include "cli/command.h"

/** Collective. Completes the summary, which rank 0 prints as --json and --stats ask. */
void bl_print_outcome(bl_job *job);

#endif
