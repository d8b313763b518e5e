#include "diagnose/diagnose.h"
#include "api/call.h"

ballast_status ballast_diagnose(ballast_context *context, const ballast_table *source,
                                const ballast_table *target, const ballast_table *groups,
                                const ballast_table *quantity, const char *const *options,
                                ballast_result **result)
{
    bl_call call;
    if (bl_call_begin(&call, context, options, result) &&
        bl_call_needs_table(&call, source, "source") &&
        bl_call_takes_table(context, target, "target") &&
        bl_call_takes_table(context, groups, "groups") &&
        bl_call_takes_table(context, quantity, "quantity"))
        bl_diagnose(context, (bl_diagnosed){source, target, groups, quantity}, &call.options,
                    call.result);
    return bl_call_end(&call, NULL);
}
