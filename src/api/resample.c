#include "resample/resample.h"
#include "api/call.h"
#include "base/random.h"

ballast_status ballast_resample(ballast_context *context, const ballast_table *table,
                                const char *methods, const char *const *options,
                                ballast_result **result)
{
    bl_call call;
    if (bl_call_begin(&call, context, options, result) &&
        bl_call_needs_table(&call, table, "table") && bl_call_needs(&call, methods, "methods") &&
        bl_same_on_all_ranks(context, (int64_t)bl_stream_for(0, methods).key, "methods"))
        bl_resample(context, table, methods, &call.options, call.result);
    return bl_call_end(&call, NULL);
}
