/* What the commands that weigh whole classes or sources share. */
#ifndef BL_CLI_GROUP_WEIGHTS_H
#define BL_CLI_GROUP_WEIGHTS_H

#include "cli/files.h"

/** Local. The source request, for a job that looks at features only to drop incomplete rows. */
bl_read_request bl_job_featureless_request(bl_job *job);

/** Local. Label each row of table, a view of the input, with the -i that named its file. */
bool bl_label_by_input_flag(bl_job *job, const bl_input *input, bl_table *table);

/** Local. As text, an entry of the summary's list of classes or sources; never NULL. */
const char *bl_job_name_at(const bl_job *job, const char *key, size_t index);

/* The keys of the summary's lists, which have one entry per class or source. */
typedef struct bl_group_listing {
    const char *heading;
    const char *names, *before, *after, *weight;
    const char *interval; /* around `after`; may be NULL */
} bl_group_listing;

/** Local. The summary up to what to do next, with a table of shares and weights. */
void bl_print_group_weights(const bl_job *job, const bl_group_listing *listing, FILE *out);

#endif
