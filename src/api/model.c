#include "api/model.h"

#include "api/call.h"

ballast_status ballast_train(ballast_context *context, const ballast_table *table,
                             const char *const *options, ballast_result **result)
{
    bl_call call;
    if (bl_call_begin(&call, context, options, result) &&
        bl_call_needs_table(&call, table, "table"))
        bl_train(context, table, &call.options, call.result);
    return bl_call_end(&call, NULL);
}

ballast_status bl_predict_into(ballast_context *context, const ballast_model *model,
                               const ballast_table *table, const char *const *options,
                               const bl_outlet *probabilities, ballast_result **result)
{
    bl_call call;
    if (bl_call_begin(&call, context, options, result) && bl_call_needs(&call, model, "model") &&
        bl_call_needs_table(&call, table, "table"))
        bl_apply_model(context, model, table, &call.options, probabilities, call.result);
    return bl_call_end(&call, table);
}

ballast_status ballast_predict(ballast_context *context, const ballast_model *model,
                               const ballast_table *table, const char *const *options,
                               ballast_result **result)
{
    return bl_predict_into(context, model, table, options, NULL, result);
}

ballast_status ballast_evaluate(ballast_context *context, const ballast_model *model,
                                const ballast_table *table, const char *const *options,
                                ballast_result **result)
{
    bl_call call;
    if (bl_call_begin(&call, context, options, result) &&
        bl_call_needs_table(&call, table, "table"))
        bl_evaluate(context, model, table, &call.options, call.result);
    return bl_call_end(&call, NULL);
}

const ballast_model *ballast_result_model(const ballast_result *result)
{
    return result ? result->model : NULL;
}
