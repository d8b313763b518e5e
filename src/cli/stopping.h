/* Signals and --checkpoint. USR1, TERM and INT ask the job to stop, which it does like a failed
 * one: on all ranks together, and leaving no output. */
#ifndef BL_CLI_STOPPING_H
#define BL_CLI_STOPPING_H

#include "cli/command.h"

/** Local. Before MPI starts, so that an early signal counts too. */
void bl_catch_signals(void);

/** Collective. Opens the folder of --checkpoint, if any, and starts to heed signals. */
bool bl_job_make_stoppable(bl_job *job);

/** Local. Publishing an output turns signals off; this is for a job that goes on after it. */
void bl_heed_signals(bl_context *ctx);

/** Local, once the ranks agree on how the job ended. Also words the message of a stopped job. */
void bl_job_close_checkpoints(bl_job *job);

/** Local. After Ctrl-C, die of it: only then does a shell leave its loop. */
void bl_pass_on_interrupt(void);

#endif
