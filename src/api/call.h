/* The way into and out of the library, shared by all public jobs:
 *
 *     bl_call call;
 *     if (bl_call_begin(&call, context, options, result) && bl_call_needs_table(&call, table,
 * "table")) bl_weigh_class(context, table, &call.options, call.result); return bl_call_end(&call,
 * table);
 */
#ifndef BL_API_CALL_H
#define BL_API_CALL_H

#include "base/options.h"
#include "table/result.h"
#include "table/table.h"

typedef struct bl_call {
    bl_context *ctx;
    bl_options options;
    bl_result *result;
    ballast_result **out;
} bl_call;

/** For public functions that are not jobs. Entering is local, and forgets the last call's failure;
 * leaving is collective, and agrees on the status. */
void bl_call_enter(bl_context *ctx);
ballast_status bl_call_leave(bl_context *ctx);

/** Collective. Fails if value differs between ranks; `what` is a plural noun for the message. */
bool bl_same_on_all_ranks(bl_context *ctx, int64_t value, const char *what);

/** Collective. Checks that all ranks gave the same options. */
bool bl_call_begin(bl_call *call, ballast_context *context, const char *const *options,
                   ballast_result **result);

/** Local. Fails if the argument called name is NULL. */
bool bl_call_needs(bl_call *call, const void *argument, const char *name);

/** Local. Fails if a table, which may be NULL, was made with another context. */
bool bl_call_takes_table(bl_context *ctx, const bl_table *table, const char *name);

/** Local. Both checks. */
bool bl_call_needs_table(bl_call *call, const bl_table *table, const char *name);

/** Collective. Agrees on the status and hands over the result, with the warnings. If the result's
 * arrays have a row for each row of a table, name it as aligned_with: they then go back to the
 * ranks that passed those rows. */
ballast_status bl_call_end(bl_call *call, const bl_table *aligned_with);

#endif
