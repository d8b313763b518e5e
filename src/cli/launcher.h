/* Joining the other ranks, and telling when a launcher and MPI have not understood each other. */
#ifndef BL_CLI_LAUNCHER_H
#define BL_CLI_LAUNCHER_H

#include "cli/command.h"

/** Sets *context as ballast_context_create does. MPI is started only if there may be other ranks.
 */
ballast_status bl_join_ranks(int *argc, char ***argv, ballast_context **context);

/** Also right where the context could not be made. */
bool bl_is_first_rank(void);

void bl_leave_ranks(ballast_context *context);

/** Fails if this is one of several tasks that each take themselves for the whole job. Only
 * the first of them has *speaks set, and should report it. */
bool bl_check_launcher(const bl_invocation *job, bool *speaks);

#endif
