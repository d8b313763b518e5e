/* The job that draws rows from an energy model. */
#include "energy/density.h"
#include "model/trained.h"

extern const bl_scorer bl_energy_scorer;

static const ballast_option rows_option =
    BL_INTEGER_OPTION("rows", "1000", 1, 0x1p40, "rows to draw");
static const ballast_option refine_option = BL_INTEGER_OPTION(
    "refine", BL_TEXT_OF(BL_DEFAULT_REFINEMENT), 0, 1e6,
    "Metropolis-corrected jumps and moves for each row; 0 gives the learned sampler's own draws");

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    const ballast_model *model = inputs->model;
    const int64_t rows = bl_option_integer(options, &rows_option);
    const int refinement = (int)bl_option_integer(options, &refine_option);
    const bl_stream stream = bl_stream_for(bl_option_seed(options), "energy.sample");
    if (!bl_options_finish(options, "sample"))
        return false;
    if (bl_method_named(bl_scorers, model->fitted.learner) != &bl_energy_scorer)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "rows cannot be drawn from a model of the learner %s; train one with {learner=energy}",
            model->fitted.learner);
    bl_phase(ctx, "sample");
    bl_density density;
    bl_table drawn;
    if (!bl_density_load(&result->pool, &model->fitted, &density) ||
        !bl_density_sample(ctx, &result->pool, &density, rows, refinement, stream, &drawn))
        return false;
    bl_result_set(result, "rows", json_integer(rows));
    bl_result_set(result, "columns", json_integer(drawn.columns));
    const int32_t *image = density.codec.image;
    if (image[0] > 0)
        bl_result_set(result, "image", json_pack("[iii]", image[0], image[1], image[2]));
    return bl_result_add(result, (bl_array){"X",
                                            drawn.type,
                                            drawn.rows,
                                            drawn.columns,
                                            drawn.values,
                                            {image[0], image[1], image[2]}});
}

const bl_job bl_sample_job = {{"sample", BALLAST_JOB, "draw new rows from an energy model",
                               BALLAST_NEEDS_MODEL,
                               BL_OPTIONS(&rows_option, &refine_option, &bl_seed_option)},
                              run};
