/* The way into and out of the library, shared by all public functions. */
#ifndef BL_API_CALL_H
#define BL_API_CALL_H

#include "table/job.h"

/** Local. Forgets the last call's failure. False for a NULL context. */
bool bl_call_enter(bl_context *ctx);

/** Collective. Agrees on the status. */
ballast_status bl_call_leave(bl_context *ctx);

/** Local. bl_call_enter for a call that gives *out, and the result to fill; NULL on failure. */
bl_result *bl_call_begin(bl_context *ctx, ballast_result **out);

/** Collective. bl_call_leave that completes the result and hands it over, or else destroys it. Its
 * arrays go back to the ranks that passed the rows of the table that they are aligned with. */
ballast_status bl_call_end(bl_context *ctx, bl_result *result, ballast_result **out);

/** Local. Fails if the argument called name is NULL. */
bool bl_call_needs(bl_context *ctx, const void *argument, const char *name);

/** Collective. Fails if value differs between ranks; `what` is a plural noun for the message. */
bool bl_same_on_all_ranks(bl_context *ctx, int64_t value, const char *what);

/** Local. The job of that name in the list; NULL on failure. */
const void *bl_call_find_job(bl_context *ctx, const ballast_method *const *jobs, const char *name);

/** Collective. The options, in pool, once they are found to be the job's and the same on all ranks;
 * NULL on failure. */
bl_options *bl_call_options(bl_pool *pool, const ballast_method *job, const char *const *texts);

/** Local. A copy of the options without those that `outer` declares itself; NULL on failure. */
bl_options *bl_options_for_base(const bl_options *options, const ballast_method *outer);

/** Collective. Runs a job on inputs that suit it. */
bool bl_run_job(const bl_job *job, const ballast_inputs *inputs, bl_options *options,
                bl_result *result);

#endif
