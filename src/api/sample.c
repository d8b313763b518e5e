#include <string.h>

#include "api/call.h"
#include "energy/density.h"
#include "model/trained.h"

enum { DEFAULT_ROWS = 1000, MOST_REFINEMENT = 1000000 };

static bool sample(bl_context *ctx, const ballast_model *model, bl_options *options,
                   bl_result *result)
{
    const int64_t rows = bl_option_integer(options, "rows", DEFAULT_ROWS, 1, INT64_C(1) << 40);
    const int refinement =
        (int)bl_option_integer(options, "refine", BL_DEFAULT_REFINEMENT, 0, MOST_REFINEMENT);
    const bl_stream stream = bl_stream_for(bl_option_seed(options), "energy.sample");
    if (!bl_options_finish(options, "sample"))
        return false;
    if (strcmp(model->fitted.learner, bl_energy_scorer.name) != 0)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "rows cannot be drawn from a model of the learner %s; train one with {learner=energy}",
            model->fitted.learner);
    bl_phase(ctx, "sample");
    bl_density density;
    bl_table drawn;
    if (!bl_density_load(ctx, &model->fitted, &density) ||
        !bl_density_sample(ctx, &result->pool, &density, rows, refinement, stream, &drawn))
        return false;
    bl_result_set(result, "rows", json_integer(rows));
    bl_result_set(result, "columns", json_integer(drawn.columns));
    return bl_result_add(result,
                         (bl_array){"X", drawn.type, drawn.rows, drawn.columns, drawn.values});
}

ballast_status ballast_sample(ballast_context *context, const ballast_model *model,
                              const char *const *options, ballast_result **result)
{
    bl_call call;
    if (bl_call_begin(&call, context, options, result) && bl_call_needs(&call, model, "model"))
        sample(context, model, &call.options, call.result);
    return bl_call_end(&call, NULL);
}
