/* What is wrong with a training set, and which remedy fits. */
#ifndef BL_DIAGNOSE_DIAGNOSE_H
#define BL_DIAGNOSE_DIAGNOSE_H

#include "base/options.h"
#include "table/result.h"
#include "table/table.h"

/* All but source may be NULL. The last two have a row for each row of source. */
typedef struct bl_diagnosed {
    const bl_table *source, *target;
    const bl_table *groups;   /* its labels say where each row came from */
    const bl_table *quantity; /* one column, whose mean over the target is wanted */
} bl_diagnosed;

/** Local. The option "sample". */
int64_t bl_option_sample_rows(bl_options *options);

/** Collective. The job: a summary, and no arrays. */
bool bl_diagnose(bl_context *ctx, bl_diagnosed tables, bl_options *options, bl_result *result);

#endif
