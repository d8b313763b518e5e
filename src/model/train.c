#include "model/train.h"

#include <math.h>

#include "learn/regressor.h"
#include "learn/single_fit.h"
#include "stats/frequency.h"
#include "table/classes.h"
#include "table/points.h"
#include "weigh/clumps.h"
#include "weigh/groups.h"

static const ballast_option learner_option =
    BL_METHOD_OPTION("learner", NULL, BL_AMONG(bl_learners, bl_scorers),
                     "what to fit; default auto, or boost in an ensemble");
static const ballast_option ensemble_option = BL_METHOD_OPTION(
    "ensemble", NULL, BL_AMONG(bl_ensembles), "fit the learner many times, on balanced draws");
static const ballast_option class_weight_option =
    BL_CHOICE_OPTION("class-weight", "none", "none|balanced", "weigh the classes to equal totals");
static const ballast_option cost_option =
    BL_TEXT_OPTION("cost", NULL, BALLAST_LIST, "CLASS=COST,...",
                   "weigh each class by what missing one of its rows costs");
static const ballast_option class_option = BL_TEXT_OPTION(
    "class", NULL, BALLAST_TEXT, "VALUE", "train a learner without labels on this class alone");

bool bl_read_recipe(bl_options *options, bl_recipe *recipe)
{
    bl_options_default(options, &learner_option,
                       bl_option_given(options, &ensemble_option) ? "boost" : "auto");
    const ballast_method *chosen = bl_option_method(options, &learner_option);
    if (!chosen)
        return false;
    *recipe = (bl_recipe){.options = options, .seed = bl_option_seed(options)};
    recipe->missing = bl_option_missing(options, !(chosen->traits & BALLAST_NEEDS_COMPLETE_ROWS));
    if (chosen->kind == BALLAST_SCORER) {
        recipe->scorer = (const bl_scorer *)chosen;
        recipe->only_class = bl_option_text(options, &class_option);
    } else {
        recipe->learner = bl_tuned_learner((const bl_learner *)chosen, options);
        recipe->costs = bl_option_text(options, &cost_option);
        recipe->ensemble = bl_option_method(options, &ensemble_option);
        if (recipe->ensemble)
            recipe->members =
                (int)bl_option_integer(options, bl_own_option(&recipe->ensemble->about, "members"));
        else
            recipe->balanced = bl_option_choice(options, &class_weight_option);
    }
    return bl_options_finish(options,
                             bl_phrase(options->pool, "%sthe learner %s",
                                       recipe->ensemble ? "an ensemble of " : "", chosen->name));
}

static bool keep_one_class(bl_context *ctx, bl_pool *pool, const char *name, bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    if (!table->label)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "{class} needs classes; name them with {label}");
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
    if (used.rows.total < 2)
        return bl_fail_null(ctx, BALLAST_ERR_INPUT,
                            "there are fewer than 2 rows to train on; check {input} and {class}");
    ballast_model *model = bl_model_for(ctx, pool, BL_MODEL_SCORER, &table, recipe->missing);
    if (!model)
        return NULL;
    model->fitted = (bl_model){recipe->scorer->about.name, used.columns, 0, 1};
    return recipe->scorer->fit(ctx, pool, &used, recipe->options, recipe->seed, &model->fitted, fit)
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
    const double *costs =
        recipe->costs ? bl_class_costs(ctx, scratch, &table->classes, recipe->costs) : NULL;
    if (!original || !trained || !factor || !bl_ok(ctx) ||
        !check_classes(ctx, table, rows, original))
        return false;
    for (int j = 0; j < classes; j++) {
        if (rows[j] == 0)
            continue;
        factor[j] = (costs ? costs[j] : 1) / (recipe->balanced ? original[j] : 1);
        trained[j] = factor[j] * (recipe->ensemble ? 1 : original[j]);
    }
    if (!check_classes(ctx, table, rows, trained))
        return false;
    bl_scale_to_sum_one(original, classes);
    bl_scale_to_sum_one(trained, classes);
    model->original_shares = original;
    model->trained_shares = trained;
    if (recipe->ensemble || (!costs && !recipe->balanced))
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
    if (!model || !weigh_classes(ctx, pool, scratch, recipe, &used, model, factor))
        return NULL;
    model->classes = bl_copy_classes(pool, used.classes);
    model->ensemble = recipe->ensemble;
    bool ok =
        recipe->ensemble
            ? bl_ensemble_fit(ctx, pool, recipe->ensemble, learner, &used, model->trained_shares,
                              recipe->seed, recipe->members, &model->fitted)
            : bl_fit_calibrated(ctx, pool, learner, recipe->seed, &used, factor, &model->fitted) &&
                  (!learner->describe || learner->describe(ctx, &model->fitted, fit));
    return ok ? model : NULL;
}

static ballast_model *train_regressor(bl_context *ctx, bl_pool *pool, const bl_recipe *recipe,
                                      const bl_table *table, json_t *fit)
{
    BL_SCRATCH(scratch, ctx);
    const bl_learner *learner = recipe->learner;
    if (recipe->ensemble || recipe->balanced || recipe->costs)
        return bl_fail_null(ctx, BALLAST_ERR_INPUT,
                            "{%s} needs classes, but the label is continuous; to stress its rare "
                            "values, train with the weights of ballast weigh rare",
                            recipe->ensemble ? "ensemble"
                            : recipe->costs  ? "cost"
                                             : "class-weight");
    bl_table used;
    if (!bl_handle_missing(ctx, scratch, table, recipe->missing, &used) ||
        !bl_prepare_units(ctx, scratch, &used, 1))
        return NULL;
    ballast_model *model = bl_model_for(ctx, pool, BL_MODEL_REGRESSOR, table, recipe->missing);
    return model && bl_fit_regressor(ctx, pool, learner, recipe->seed, &used, &model->fitted) &&
                   (!learner->describe || learner->describe(ctx, &model->fitted, fit))
               ? model
               : NULL;
}

ballast_model *bl_train_model(bl_context *ctx, bl_pool *pool, const bl_recipe *recipe,
                              const bl_table *table, json_t *fit)
{
    if (table->columns == 0)
        return bl_fail_null(ctx, BALLAST_ERR_INPUT, "there are no features; check {features}");
    return recipe->scorer    ? train_scorer(ctx, pool, recipe, *table, fit)
           : table->response ? train_regressor(ctx, pool, recipe, table, fit)
                             : train_classifier(ctx, pool, recipe, table, fit);
}

/* Classes are mostly numbered without gaps, and prices and counts are not. */
static void warn_of_quantity(bl_context *ctx, const bl_classes *classes)
{
    enum { MANY_CLASSES = 30 };
    int64_t first = 0, last = 0;
    if (classes->numeric && classes->count > MANY_CLASSES &&
        bl_parse_integer(classes->names[0], &first) &&
        bl_parse_integer(classes->names[classes->count - 1], &last) &&
        last > first + (classes->count - 1))
        bl_warn(ctx,
                "the label's %d whole numbers were taken for classes; if it is a quantity, add "
                "{continuous}",
                classes->count);
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    const bl_table *table = inputs->table;
    bl_recipe recipe;
    json_auto_t *fit = json_object();
    if (!bl_read_recipe(options, &recipe))
        return false;
    bl_phase(ctx, "train");
    ballast_model *model = bl_train_model(ctx, &result->pool, &recipe, table, fit);
    if (!model || (recipe.learner && recipe.learner->stops_early && !table->parent &&
                   !bl_warn_of_clumps(ctx, recipe.seed, table)))
        return false;
    result->model = model;
    bl_result_set(result, "rows", json_integer(table->rows.total));
    bl_result_set(result, "learner", json_string(model->fitted.learner));
    if (model->ensemble) {
        const bl_model_array *members =
            bl_model_get(ctx, &model->fitted, "member_weight", BALLAST_FLOAT64, -1, 1);
        bl_result_set(result, "ensemble", json_string(model->ensemble->about.name));
        bl_result_set(result, "members", json_integer(members ? members->rows : 0));
    }
    if (model->kind == BL_MODEL_REGRESSOR)
        bl_result_set(result, "continuous", json_true());
    if (model->kind == BL_MODEL_CLASSIFIER) {
        warn_of_quantity(ctx, &model->classes);
        if (table->original_shares)
            model->original_shares = bl_copy(&result->pool, table->original_shares,
                                             table->classes.count, sizeof(double));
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

bl_need bl_need_to_train(const bl_recipe *recipe, bl_rows_spread table, const int64_t *counts)
{
    if (recipe->scorer)
        return bl_need_to_fit_centres(&recipe->scorer->cost,
                                      (bl_fit_size){table, 1, recipe->options}, table.rows);
    if (table.classes == 0)
        return bl_need_to_fit_regressor(recipe->learner, table);
    if (!recipe->ensemble || !counts)
        return bl_need_to_fit_calibrated(recipe->learner, table);
    double all = 0, smallest = INFINITY;
    for (int c = 0; c < (int)table.classes; c++) {
        all += (double)counts[c];
        smallest = counts[c] > 0 ? fmin(smallest, (double)counts[c]) : smallest;
    }
    bl_rows_spread draw = bl_with_rows(table, table.rows * fmin(1, table.classes * smallest / all));
    draw.rare_share = 1 / fmax(table.classes, 2);
    const double effort =
        recipe->learner->fit == bl_boost_learner.fit ? recipe->ensemble->boost_effort : 0;
    const bl_need fit = bl_need_to_learn(recipe->learner, (bl_fit_size){draw, 1});
    /* Each member takes a draw from all rows, and most ensembles then score them. */
    const bl_need member = bl_need_then(bl_need_beside(0, effort > 0 ? effort : 1, fit),
                                        bl_need_per_row(table, 0, 0.1 + 0.015 * table.columns));
    return bl_need_beside(bl_rows_per_rank(table) * (16 + 8 * table.classes) +
                              bl_rows_per_rank(draw) * table.row_bytes,
                          recipe->members, member);
}

static void cost(bl_sizing *sizing)
{
    bl_recipe recipe;
    if (!bl_read_recipe(sizing->options, &recipe))
        return;
    const bl_rows_spread table = sizing->source;
    /* The search for copies, and the rows set aside to calibrate on. */
    const double calibrating =
        recipe.scorer ? 0 : bl_rows_per_rank(table) * (24 + table.row_bytes / 8);
    bl_sizing_add(sizing,
                  bl_need_beside(calibrating, 1,
                                 bl_need_to_train(&recipe, table, sizing->load->source.counts)));
    sizing->cost.output_bytes =
        BL_MAX(recipe.members, 1) *
        bl_model_bytes(recipe.scorer ? &recipe.scorer->cost : &recipe.learner->cost,
                       (bl_fit_size){table, 1, sizing->options});
}

const bl_job bl_train_job = {
    {"train", BALLAST_JOB, "fit a classifier, a regression, an outlier model or a density",
     BALLAST_NEEDS_TABLE | BALLAST_TAKES_TIMES | BALLAST_TAKES_LABELS | BALLAST_TAKES_WEIGHTS |
         BALLAST_TAKES_FOLD_KEYS | BALLAST_TAKES_CONTINUOUS_LABELS,
     BL_OPTIONS(&learner_option, &class_weight_option, &cost_option, &ensemble_option,
                &class_option, &bl_missing_or_keep_option, &bl_seed_option, BL_STREAMING_OPTIONS)},
    run,
    cost};
