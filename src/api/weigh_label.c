#include "api/call.h"
#include "weigh/label.h"

ballast_status ballast_weigh_label(ballast_context *context, const ballast_table *source,
                                   const ballast_table *target, const char *const *options,
                                   ballast_result **result)
{
    bl_call call;
    if (bl_call_begin(&call, context, options, result) &&
        bl_call_needs_table(&call, source, "source") &&
        bl_call_needs_table(&call, target, "target"))
        bl_weigh_label(context, source, target, &call.options, call.result);
    return bl_call_end(&call, source);
}
