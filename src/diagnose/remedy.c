/* One remedy on one split, fitted as `resample`, `train` and `predict` would, but boldly. */
#include "diagnose/remedy.h"

#include <math.h>

#include "comm/collective.h"
#include "learn/errors.h"
#include "learn/regressor.h"
#include "model/predict.h"
#include "resample/chain_cost.h"
#include "resample/realize.h"
#include "resample/resample.h"
#include "table/classes.h"
#include "weigh/ratios.h"

bool bl_remedy_applies(bl_context *ctx, const bl_remedy *remedy, const bl_table *table,
                       const bl_objective *objective)
{
    BL_SCRATCH(scratch, ctx);
    const bool for_classes = remedy->kind == BL_REMEDY_SAMPLER ? remedy->chain.needs_labels
                                                               : remedy->kind != BL_REMEDY_NONE;
    if (for_classes && table->response)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "it needs classes, and the label is continuous");
    if (remedy->recipe.scorer && table->classes.count != 2)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "an outlier model tells two classes apart, and there are %d",
                       table->classes.count);
    if (remedy->recipe.scorer && objective->judges == BL_JUDGES_PROBABILITIES)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "an outlier model gives no probabilities for %s to judge", objective->name);
    return (remedy->recipe.learner && !remedy->chain.reads_features) ||
           bl_handle_missing(ctx, scratch, table, BL_MISSING_REFUSE, &(bl_table){0});
}

/* Replaces the table's rows, and gives the class shares that they had. */
static double *resample(bl_context *ctx, bl_pool *pool, bl_chain chain, uint64_t seed,
                        bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table given = *table;
    bl_resampled done;
    chain.seed = seed;
    double *shares = BL_NEW(pool, double, BL_MAX(given.classes.count, 1));
    if (!shares || !bl_resample_plan(ctx, scratch, &given, &chain, &done) ||
        !bl_realize_table(ctx, pool, &done.plan, &given, table))
        return NULL;
    /* As when `train` reads the rows from a file, it finds their units anew. */
    table->parent = bl_copy(pool, done.plan.parent, table->rows.count, sizeof *table->parent);
    uint8_t *synthetic = BL_NEW(pool, uint8_t, table->rows.count);
    for (int64_t row = 0; synthetic && row < table->rows.count; row++)
        synthetic[row] = done.plan.origin[row] >= BL_ORIGIN_INTERPOLATED;
    table->synthetic = synthetic;
    table->unit_count = 0;
    const int64_t *after = done.counts + (int64_t)chain.count * done.classes;
    for (int c = 0; c < done.classes; c++) {
        shares[c] = (double)done.counts[c];
        if (given.label && done.counts[c] > 0 && after[c] == 0)
            bl_record_failure(ctx, BALLAST_ERR_UNCORRECTABLE, "it leaves no row of class %s",
                              given.classes.names[c]);
    }
    for (int i = 0; i < chain.count; i++)
        if (chain.steps[i].sampler->about.kind == BALLAST_WEIGHTED_SAMPLER)
            table->weight = NULL;
    bl_scale_to_sum_one(shares, done.classes);
    return bl_ok(ctx) ? shares : NULL;
}

static bool try_outliers(bl_context *ctx, bl_recipe recipe, const bl_trial *trial, json_t *figures)
{
    BL_SCRATCH(scratch, ctx);
    json_auto_t *fit = json_object();
    recipe.only_class = trial->train.classes.names[trial->commonest];
    const ballast_model *model = bl_train_model(ctx, scratch, &recipe, &trial->train, fit);
    double *score = model ? bl_score_rows(ctx, scratch, model, &trial->test) : NULL;
    int32_t *predicted = BL_NEW(scratch, int32_t, trial->test.rows.count);
    if (!score || !predicted)
        return false;
    /* A single score speaks for the last class, which need not be the rare one. */
    for (int64_t row = 0; row < trial->test.rows.count; row++) {
        bool strange = score[row] >= recipe.scorer->threshold;
        predicted[row] = strange ? 1 - trial->commonest : trial->commonest;
        score[row] = trial->commonest == 0 ? score[row] : -score[row];
    }
    return bl_measure_predictions(ctx, &trial->test, &(bl_decisions){predicted, score, true},
                                  figures);
}

/* A fit that warned is made again, so that each remedy gets its note. */
static const ballast_model *plain_model(bl_context *ctx, const bl_recipe *recipe, bl_trial *trial)
{
    if (trial->plain_model)
        return trial->plain_model;
    json_auto_t *fit = json_object();
    const size_t warnings = json_array_size(ctx->warnings);
    const ballast_model *model = bl_train_model(ctx, trial->pool, recipe, &trial->train, fit);
    if (bl_agree(ctx) && json_array_size(ctx->warnings) == warnings)
        trial->plain_model = model;
    return model;
}

static const double *tempered_weights(bl_pool *pool, const bl_trial *trial, double power)
{
    const int64_t rows = trial->train.rows.count;
    double *weight = bl_copy(pool, trial->ratio, rows, sizeof *weight);
    if (!weight)
        return NULL;
    bl_raise_ratios(pool->ctx, weight, rows, power);
    for (int64_t row = 0; row < rows; row++)
        weight[row] *= bl_row_weight(&trial->train, row);
    return weight;
}

bool bl_try_remedy(bl_context *ctx, const bl_remedy *remedy, bl_trial *trial, json_t *figures)
{
    BL_SCRATCH(scratch, ctx);
    json_auto_t *fit = json_object();
    bl_recipe recipe = remedy->recipe;
    recipe.seed = trial->seed;
    if (recipe.scorer)
        return try_outliers(ctx, recipe, trial, figures);

    bl_table train = trial->train;
    bl_decision_rule rule = {0};
    const double *shares = NULL;
    if (remedy->power > 0)
        train.weight = tempered_weights(scratch, trial, remedy->power);
    if (remedy->kind == BL_REMEDY_SAMPLER)
        shares = resample(ctx, scratch, remedy->chain, trial->seed, &train);
    if (remedy->kind == BL_REMEDY_THRESHOLD)
        rule.cost =
            bl_threshold_costs(ctx, scratch, recipe.learner, &train, trial->objective, trial->seed);
    if (!bl_ok(ctx))
        return false;
    const ballast_model *model = bl_fits_plainly(remedy)
                                     ? plain_model(ctx, &recipe, trial)
                                     : bl_train_model(ctx, scratch, &recipe, &train, fit);
    if (!model)
        return false;
    if (model->kind == BL_MODEL_REGRESSOR) {
        const double *predicted = bl_predict_response(ctx, scratch, &model->fitted, &trial->test);
        return predicted && bl_measure_errors(ctx, &trial->test, predicted, figures);
    }
    if (trial->objective->judges == BL_JUDGES_PROBABILITIES)
        rule.shares = shares ? shares : model->original_shares;
    bl_decisions decisions;
    return bl_classify(ctx, scratch, model, &trial->test, rule, &decisions) &&
           bl_measure_predictions(ctx, &trial->test, &decisions, figures);
}

/* A remedy's own failure only leaves it out of the comparison. */
bl_need bl_need_of_remedy(const bl_sizing *sizing, const bl_remedy *remedy)
{
    const bl_shape *input = &sizing->load->source;
    bl_context trying = *sizing->pool->ctx;
    bl_chain_cost planned;
    if (remedy->kind == BL_REMEDY_THRESHOLD)
        return bl_need_then(bl_need_of_threshold(remedy->recipe.learner, sizing->source),
                            bl_need_to_train(&remedy->recipe, sizing->source, input->counts));
    if (!remedy->methods ||
        !bl_cost_of_chain(&trying, &remedy->chain, input, sizing->source.ranks, &planned))
        return bl_need_to_train(&remedy->recipe, sizing->source, input->counts);
    bl_rows_spread resampled = bl_with_rows(sizing->source, planned.rows);
    /* New rows are not independent ones. */
    resampled.rare_share = fmin(resampled.rare_share * sizing->source.rows / planned.rows, 0.5);
    const double table_bytes =
        bl_rows_per_rank(resampled) * (resampled.row_bytes + BL_PLAN_BYTES + 4);
    return bl_need_then(
        planned.need,
        bl_need_beside(table_bytes, 1, bl_need_to_train(&remedy->recipe, resampled, NULL)));
}
