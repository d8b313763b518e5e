/* Repeating the job that an output records, inside this process. */
#ifndef BL_CLI_RERUN_H
#define BL_CLI_RERUN_H

#include "io/verify/audit.h"

/** Collective. Run the job of a sound output with its results in `workspace`, and give the path, in
 * pool, of what stands for that output; NULL on failure. The record is not trusted: it must be a
 * ballast job with only such flags as are stored, none of which names anything to write. */
const char *bl_rerun(bl_pool *pool, const bl_found_output *output, const bl_moves *moves,
                     const char *workspace);

#endif
