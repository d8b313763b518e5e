/* Making resampled rows in the caller's memory. */
#include "api/table.h"
#include "comm/exchange.h"
#include "resample/realize.h"
#include "table/classes.h"

static bool make_rows(bl_context *ctx, const bl_table *table, const bl_result *result,
                      void *features, void *labels)
{
    const bl_plan *plan = result->plan;
    if (!plan || bl_integer_at(result->summary, "rows") != table->rows.total ||
        plan->columns != table->columns ||
        plan->rows.count != bl_layout_of(ctx, plan->rows.total).count)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "the result is no resampling of this table; pass the table that was resampled");
    bl_phase(ctx, "make rows");
    if ((plan->rows.count > 0 && !bl_call_needs(ctx, features, "features")) ||
        !bl_realize_values(ctx, plan, table, features))
        return false;
    BL_SCRATCH(scratch, ctx);
    const int32_t *label = bl_fetch_optional(scratch, table->rows, table->label, sizeof *label,
                                             plan->parent, plan->rows.count);
    const int64_t *value = label && labels ? bl_class_values(scratch, &table->classes) : NULL;
    for (int64_t row = 0; value && row < plan->rows.count; row++)
        ((int64_t *)labels)[row] = value[label[row]];
    const double *response = bl_realize_response(scratch, plan, table);
    for (int64_t row = 0; response && labels && row < plan->rows.count; row++)
        ((double *)labels)[row] = response[row];
    return bl_ok(ctx);
}

ballast_status ballast_resampled_rows(ballast_context *context, const ballast_table *table,
                                      const ballast_result *result, void *features, void *labels)
{
    if (bl_call_enter(context) && bl_call_needs(context, table, "table") &&
        bl_call_needs(context, result, "result") && bl_check_owner(context, table, "table"))
        make_rows(context, table, result, features, labels);
    return bl_call_leave(context);
}
