/* The energy model as a learner without labels. */
#include "learn/scorer.h"

#include <math.h>

#include "energy/anneal.h"
#include "energy/cost.h"
#include "energy/plots.h"
#include "stats/units.h"
#include "table/picture.h"

static bool fit(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_options *options,
                uint64_t seed, bl_model *model, json_t *found)
{
    const bl_energy_settings settings = bl_option_energy(options);
    bl_energy_fit fitted;
    json_auto_t *plots = json_object();
    if (!bl_energy_train(ctx, pool, table, &settings, bl_stream_for(seed, "energy.train"), &fitted))
        return false;
    bl_phase(ctx, "sample");
    if (!bl_energy_plots(ctx, &fitted, table, seed, plots))
        return false;
    json_object_set_new(found, "estimator", json_string(settings.estimator->about.name));
    json_object_set_new(found, "code",
                        fitted.density.codec.code > 0 ? json_integer(fitted.density.codec.code)
                                                      : json_null());
    json_object_set_new(found, "explained", bl_json_real(fitted.explained));
    json_object_set_new(found, "gaussians", json_integer(BL_MAX(fitted.density.base.count, 1)));
    json_object_set_new(found, "iterations", json_integer(fitted.last_iteration));
    json_object_set_new(found, "kept_iteration", json_integer(fitted.kept_iteration));
    json_object_set_new(found, "log_likelihood", bl_json_real(fitted.log_likelihood));
    json_object_set_new(found, "start_log_likelihood", bl_json_real(fitted.start_log_likelihood));
    json_object_set(found, "plots", plots);
    return bl_density_store(pool, &fitted.density, model);
}

static bool load_for(bl_pool *pool, const bl_model *model, const bl_table *table,
                     bl_density *density)
{
    return bl_density_load(pool, model, density) &&
           bl_check_images(pool->ctx, "the model's", density->codec.image, "these", table);
}

static bool score(bl_context *ctx, const bl_model *model, const bl_table *table, double *scores)
{
    BL_SCRATCH(scratch, ctx);
    bl_density density;
    return load_for(scratch, model, table, &density) &&
           bl_density_score(ctx, &density, table, scores);
}

static bool evaluate(bl_context *ctx, const bl_model *model, const bl_table *table,
                     bl_options *options, bl_result *result)
{
    const bl_stream stream = bl_stream_for(bl_option_seed(options), "energy.anneal");
    bl_density density;
    BL_SCRATCH(scratch, ctx);
    bl_table judged = *table;
    if (!bl_options_finish(options, "an energy model") ||
        !load_for(scratch, model, table, &density) || !bl_find_row_units(ctx, scratch, &judged))
        return false;
    const bl_figure rows = bl_density_mean_score(ctx, &density, &judged);
    if (!isfinite(rows.value))
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "the rows' weights add up to 0, so they have no mean log-likelihood; check {weight}");
    bl_phase(ctx, "anneal");
    bl_normalizer found;
    if (!bl_anneal_until_settled(ctx, &density, stream, &found))
        return false;
    const double error = sqrt(rows.se * rows.se + found.error * found.error);
    bl_result_set(result, "log_likelihood", bl_json_real(rows.value - found.log_z));
    bl_result_set(result, "log_likelihood_se", bl_json_real(error));
    bl_result_set(result, "log_z", bl_json_real(found.log_z));
    bl_result_set(result, "log_z_se", bl_json_real(found.error));
    bl_result_set(result, "annealing_levels", json_integer(found.levels));
    return bl_ok(ctx);
}

const bl_scorer bl_energy_scorer = {
    {"energy", BALLAST_SCORER,
     "a neural density with a learned sampler, to score rows and to draw new ones",
     BALLAST_NEEDS_COMPLETE_ROWS, BL_ENERGY_OPTIONS},
    .cost = BL_ENERGY_COST,
    .output = "log_density",
    .fit = fit,
    .score = score,
    .evaluate = evaluate};
