#include "neighbor/neighbors.h"
#include "api/call.h"

ballast_status ballast_neighbors(ballast_context *context, const ballast_table *table,
                                 const ballast_table *query, const char *const *options,
                                 ballast_result **result)
{
    bl_call call;
    if (bl_call_begin(&call, context, options, result) &&
        bl_call_needs_table(&call, table, "table") &&
        bl_call_takes_table(context, query, "query") &&
        bl_same_on_all_ranks(context, query != NULL, "queries"))
        bl_list_neighbors(context, table, query, &call.options, call.result);
    return bl_call_end(&call, query ? query : table);
}
