/* USR1, TERM and INT ask the job to stop, which it does like a failed one: on all ranks together,
 * and leaving no output. */
#ifndef BL_CLI_SIGNALS_H
#define BL_CLI_SIGNALS_H

/** Before MPI starts, so that an early signal counts too. */
void bl_catch_signals(void);

/** A ballast_stop_fn. */
int bl_was_signalled(void *unused);

/** After Ctrl-C, die of it: only then does a shell leave its loop. */
void bl_pass_on_interrupt(void);

#endif
