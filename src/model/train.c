#include "model/train.h"

#include "learn/calibrated_fit.h"
#include "stats/frequency.h"
#include "table/classes.h"
#include "weigh/clumps.h"
#include "weigh/groups.h"
#include "weigh/weights.h"

enum { MAX_MEMBERS = 10000 };

static bool refuse_name(bl_pool *pool, const char *flag, const char *name, bool learners)
{
    const char *list = "";
    for (int i = 0; learners && bl_learner_at(i); i++)
        list = bl_add_choice(pool, list, bl_learner_at(i)->name);
    for (int i = 0; learners && bl_scorer_at(i); i++)
        list = bl_add_choice(pool, list, bl_scorer_at(i)->name);
    for (int i = 0; !learners && bl_ensemble_at(i); i++)
        list = bl_add_choice(pool, list, bl_ensemble_at(i)->name);
    return list && bl_fail(pool->ctx, BALLAST_ERR_INPUT, "{%s} cannot be '%s'; choose from %s",
                           flag, name, list);
}

static bool read_classifier_options(bl_pool *pool, bl_options *options, bl_recipe *recipe)
{
    const char *ensemble = bl_option_text(options, "ensemble", NULL);
    recipe->costs = bl_option_text(options, "cost", NULL);
    if (!ensemble) {
        recipe->balanced = bl_option_choice(options, "class-weight", "none|balanced", 0);
        return true;
    }
    recipe->ensemble = bl_ensemble_named(ensemble);
    if (!recipe->ensemble)
        return refuse_name(pool, "ensemble", ensemble, false);
    recipe->members =
        (int)bl_option_integer(options, "members", recipe->ensemble->members, 1, MAX_MEMBERS);
    return true;
}

bool bl_read_recipe(bl_pool *pool, bl_options *options, bl_recipe *recipe)
{
    const char *name =
        bl_option_text(options, "learner", bl_option_given(options, "ensemble") ? "boost" : "auto");
    *recipe = (bl_recipe){.learner = bl_learner_named(name), .scorer = bl_scorer_named(name)};
    recipe->seed = bl_option_seed(options);
    recipe->missing =
        recipe->learner ? bl_option_missing_or_keep(options) : bl_option_missing(options);
    if (recipe->scorer) {
        recipe->only_class = bl_option_text(options, "class", NULL);
        if (recipe->scorer->read_options)
            recipe->scorer_settings = recipe->scorer->read_options(pool, options);
    } else if (!recipe->learner) {
        return refuse_name(pool, "learner", name, true);
    } else if (!read_classifier_options(pool, options, recipe)) {
        return false;
    }
    const char *job = recipe->ensemble ? "an ensemble" : bl_format(pool, "the learner %s", name);
    return job && bl_options_finish(options, job);
}

static bool keep_one_class(bl_context *ctx, bl_pool *pool, const char *name, bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    if (!table->label)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "{class} needs labels; name them with {label}");
    int position = bl_class_named(ctx, &table->classes, "class", name);
    uint8_t *keep = BL_NEW(scratch, uint8_t, table->rows.count);
    if (position < 0 || !keep)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        keep[row] = table->label[row] == position;
    return bl_table_filter(ctx, pool, table, keep, table);
}

static ballast_model *train_scorer(bl_context *ctx, bl_pool *pool, const bl_recipe *recipe,
                                   bl_table table, json_t *fit)
{
    BL_SCRATCH(scratch, ctx);
    bl_table used;
    if ((recipe->only_class && !keep_one_class(ctx, scratch, recipe->only_class, &table)) ||
        !bl_handle_missing(ctx, scratch, &table, recipe->missing, &used))
        return NULL;
    if (used.rows.total < 2) {
        bl_record_failure(ctx, BALLAST_ERR_INPUT,
                          "there are fewer than 2 rows to train on; check {input} and {class}");
        return NULL;
    }
    ballast_model *model = bl_model_for(ctx, pool, BL_MODEL_SCORER, &table, recipe->missing);
    if (!model)
        return NULL;
    model->fitted = (bl_model){recipe->scorer->name, used.columns, 0, 1};
    return recipe->scorer->fit(ctx, pool, &used, recipe->scorer_settings, recipe->seed,
                               &model->fitted, fit)
               ? model
               : NULL;
}

static bool check_classes(bl_context *ctx, const bl_table *table, const int64_t *rows,
                          const double *totals)
{
    int filled = 0;
    for (int j = 0; j < table->classes.count; j++) {
        filled += rows[j] > 0;
        if (rows[j] > 0 && !(totals[j] > 0))
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "the weights of class %s add up to %g, so it cannot be learned; check "
                           "{weight} and {cost}",
                           table->classes.names[j], totals[j]);
    }
    return filled >= 2 || bl_fail(ctx, BALLAST_ERR_INPUT,
                                  "the input has only one class; check {label}, or train on it "
                                  "alone with {learner=isolation}");
}

/* Multiplies class weights and costs into the table's weights, and notes the classes' shares. */
static bool weigh_classes(bl_context *ctx, bl_pool *pool, bl_pool *scratch, const bl_recipe *recipe,
                          bl_table *table, ballast_model *model, double *factor)
{
    int classes = table->classes.count;
    const int64_t *rows = bl_class_counts(ctx, scratch, table);
    double *original = rows ? bl_class_weights(ctx, pool, table) : NULL;
    double *trained = BL_NEW(pool, double, classes);
    const double *cost =
        recipe->costs ? bl_class_costs(ctx, scratch, &table->classes, recipe->costs) : NULL;
    if (!original || !trained || !factor || !bl_ok(ctx) ||
        !check_classes(ctx, table, rows, original))
        return false;
    for (int j = 0; j < classes; j++) {
        if (rows[j] == 0)
            continue;
        factor[j] = (cost ? cost[j] : 1) / (recipe->balanced ? original[j] : 1);
        trained[j] = factor[j] * (recipe->ensemble ? 1 : original[j]);
    }
    if (!check_classes(ctx, table, rows, trained))
        return false;
    bl_scale_to_sum_one(original, classes);
    bl_scale_to_sum_one(trained, classes);
    model->original_shares = original;
    model->trained_shares = trained;
    if (recipe->ensemble || (!cost && !recipe->balanced))
        return true;
    double *weight = BL_NEW(scratch, double, table->rows.count);
    for (int64_t row = 0; weight && row < table->rows.count; row++)
        weight[row] = bl_row_weight(table, row) * factor[table->label[row]];
    table->weight = weight;
    return weight != NULL;
}

static ballast_model *train_classifier(bl_context *ctx, bl_pool *pool, const bl_recipe *recipe,
                                       const bl_table *table, json_t *fit)
{
    BL_SCRATCH(scratch, ctx);
    const bl_learner *learner = recipe->learner;
    bl_table used;
    if (!bl_handle_missing(ctx, scratch, table, recipe->missing, &used) ||
        !bl_prepare_units(ctx, scratch, &used, 1))
        return NULL;
    ballast_model *model = bl_model_for(ctx, pool, BL_MODEL_CLASSIFIER, table, recipe->missing);
    double *factor = BL_NEW(scratch, double, used.classes.count);
    if (!model || !weigh_classes(ctx, pool, scratch, recipe, &used, model, factor) ||
        !bl_model_keep_classes(pool, model, &used.classes))
        return NULL;
    model->ensemble = recipe->ensemble;
    bool ok =
        recipe->ensemble
            ? bl_ensemble_fit(ctx, pool, recipe->ensemble, learner, &used, model->trained_shares,
                              recipe->seed, recipe->members, &model->fitted)
            : bl_fit_calibrated(ctx, pool, learner, recipe->seed, &used, factor, &model->fitted) &&
                  (!learner->describe || learner->describe(ctx, &model->fitted, fit));
    return ok ? model : NULL;
}

ballast_model *bl_train_model(bl_context *ctx, bl_pool *pool, const bl_recipe *recipe,
                              const bl_table *table, json_t *fit)
{
    if (table->columns == 0) {
        bl_record_failure(ctx, BALLAST_ERR_INPUT, "there are no features; check {features}");
        return NULL;
    }
    return recipe->scorer ? train_scorer(ctx, pool, recipe, *table, fit)
                          : train_classifier(ctx, pool, recipe, table, fit);
}

bool bl_train(bl_context *ctx, const bl_table *table, bl_options *options, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    bl_recipe recipe;
    json_auto_t *fit = json_object();
    if (!bl_read_recipe(scratch, options, &recipe))
        return false;
    bl_phase(ctx, "train");
    const ballast_model *model = bl_train_model(ctx, &result->pool, &recipe, table, fit);
    if (!model || (recipe.learner && recipe.learner->stops_early && !table->parent &&
                   !bl_warn_of_clumps(ctx, recipe.seed, table)))
        return false;
    result->model = model;
    bl_result_set(result, "rows", json_integer(table->rows.total));
    bl_result_set(result, "learner", json_string(model->fitted.learner));
    if (model->ensemble) {
        const bl_model_array *members =
            bl_model_get(ctx, &model->fitted, "member_weight", BALLAST_FLOAT64, -1, 1);
        bl_result_set(result, "ensemble", json_string(model->ensemble->name));
        bl_result_set(result, "members", json_integer(members ? members->rows : 0));
    }
    if (model->kind == BL_MODEL_CLASSIFIER) {
        bl_result_set(result, "classes", bl_classes_json(&model->classes));
        bl_result_set(result, "trained_shares",
                      bl_json_reals(model->trained_shares, model->classes.count));
    }
    if (json_object_get(fit, "plots"))
        bl_result_set(result, "plots", json_incref(json_object_get(fit, "plots")));
    json_object_del(fit, "plots");
    bl_result_set(result, "fit", json_incref(fit));
    return bl_ok(ctx);
}
