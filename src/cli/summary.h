/* The lines that the commands' terminal summaries share. They read: the verdict, a few figures,
 * where to see plots, and what to do next. */
#ifndef BL_CLI_SUMMARY_H
#define BL_CLI_SUMMARY_H

#include "cli/spelling.h"

void bl_print_verdict(const bl_invocation *job, FILE *out);

/** Nothing unless the job was given a recall. The verdict ends with it. */
void bl_print_recall(const bl_invocation *job, FILE *out);

/** The command that draws the job's output; without -o, how to get one. */
void bl_print_report_hint(const bl_invocation *job, FILE *out);

void bl_print_effective_rows(const bl_invocation *job, FILE *out);

/** "Next: train with these row weights", for a job that wrote /weight. */
void bl_print_weights_step(const bl_invocation *job, FILE *out);

/** As text, an entry of the summary's list of classes or sources. */
const char *bl_name_at(const bl_invocation *job, const char *key, size_t index);

/* The keys of the summary's lists, which have one entry per class or source. */
typedef struct bl_group_listing {
    const char *heading;
    const char *names, *before, *after, *weight;
    const char *interval; /* around `after`; may be NULL */
} bl_group_listing;

/** The summary up to what to do next, with a table of shares and weights. */
void bl_print_group_weights(const bl_invocation *job, const bl_group_listing *listing, FILE *out);

#endif
