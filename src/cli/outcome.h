/* What a job that has its answer prints on standard output. */
#ifndef BL_CLI_OUTCOME_H
#define BL_CLI_OUTCOME_H

#include "cli/command.h"

/** Completes the summary, and prints it as --json asks. stats may be NULL. */
void bl_print_outcome(bl_invocation *job, double seconds, const ballast_result *stats);

#endif
