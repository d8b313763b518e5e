#include "diagnose/compare.h"
#include "api/call.h"

ballast_status ballast_compare(ballast_context *context, const ballast_table *table,
                               const char *const *options, ballast_result **result)
{
    bl_call call;
    if (bl_call_begin(&call, context, options, result) &&
        bl_call_needs_table(&call, table, "table"))
        bl_compare(context, table, &call.options, call.result);
    return bl_call_end(&call, NULL);
}
