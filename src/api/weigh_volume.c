#include "api/call.h"
#include "weigh/groups.h"

ballast_status ballast_weigh_volume(ballast_context *context, const ballast_table *table,
                                    const char *const *options, ballast_result **result)
{
    bl_call call;
    if (bl_call_begin(&call, context, options, result) &&
        bl_call_needs_table(&call, table, "table"))
        bl_weigh_volume(context, table, &call.options, call.result);
    return bl_call_end(&call, table);
}
