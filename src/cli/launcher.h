/* Telling when a launcher and ballast's MPI have not understood each other. */
#ifndef BL_CLI_LAUNCHER_H
#define BL_CLI_LAUNCHER_H

#include "cli/command.h"

/** Fails if this is one of several tasks that each take themselves for the whole job. Only
 * the first of them has *speaks set, and should report it. */
bool bl_check_launcher(const bl_invocation *job, bool *speaks);

#endif
