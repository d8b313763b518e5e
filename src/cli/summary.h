/* The lines that the commands' terminal summaries share. They read: the verdict, a few figures,
 * where to see plots, and what to do next. All local. */
#ifndef BL_CLI_SUMMARY_H
#define BL_CLI_SUMMARY_H

#include "cli/command.h"

/** The sentence that the job's report opens with too. */
void bl_print_verdict(const bl_job *job, FILE *out);

/** The command that draws the job's output; without -o, how to get one. */
void bl_print_report_hint(const bl_job *job, FILE *out);

/** "Next: train with these row weights", for a job that wrote /weight. */
void bl_print_weights_step(const bl_job *job, FILE *out);

#endif
