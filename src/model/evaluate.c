/* Metrics of a model, or of the user's own predictions, against a table's labels. */
#include <math.h>

#include "comm/collective.h"
#include "learn/errors.h"
#include "learn/regressor.h"
#include "learn/single_fit.h"
#include "model/predict.h"
#include "table/classes.h"

static const double sum_tolerance = 1e-3;

static bool measure(bl_context *ctx, const bl_table *table, const bl_decisions *decisions,
                    bl_result *result)
{
    if (table->classes.count > BL_MAX_LEARNED_CLASSES)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the labels have %d classes, and the limit for metrics is %d; check {label}",
                       table->classes.count, BL_MAX_LEARNED_CLASSES);
    bl_result_set(result, "classes", bl_classes_json(&table->classes));
    return bl_measure_predictions(ctx, table, decisions, result->summary);
}

static bool measure_scores(bl_context *ctx, const bl_table *table, const double *score,
                           double threshold, bool probabilities, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    if (table->classes.count != 2)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "one score per row ranks two classes, but the labels have %d; check {label}",
                       table->classes.count);
    int32_t *predicted = BL_NEW(scratch, int32_t, table->rows.count);
    if (!predicted)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        predicted[row] = score[row] >= threshold;
    bl_result_set(result, "threshold", json_real(threshold));
    return measure(ctx, table, &(bl_decisions){predicted, score, true, probabilities}, result);
}

static bool needs_labels(bl_context *ctx, const bl_table *table)
{
    if (table->response)
        return bl_require_labels(ctx, table);
    return table->label ||
           bl_fail(ctx, BALLAST_ERR_INPUT, "metrics need the true labels; name them with {label}");
}

/* Metrics are those of the last class, so the outliers are put there. */
static bool swap_classes(bl_pool *pool, bl_table *table)
{
    const char **names = BL_NEW(pool, const char *, 2);
    int32_t *label = BL_NEW(pool, int32_t, table->rows.count);
    if (!names || !label)
        return false;
    for (int j = 0; j < 2; j++)
        names[j] = table->classes.names[1 - j];
    for (int64_t row = 0; row < table->rows.count; row++)
        label[row] = 1 - table->label[row];
    table->classes = (bl_classes){2, names, table->classes.numeric};
    table->label = label;
    return true;
}

/* The option "class" names the ordinary class; without it, outliers are taken to be the rarer. */
static bool measure_outliers(bl_context *ctx, bl_table table, const double *scores,
                             double threshold, const char *ordinary, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t *counts = bl_class_counts(ctx, scratch, &table);
    int known = ordinary ? bl_class_named(ctx, &table.classes, "class", ordinary) : -1;
    if (!counts || (ordinary && known < 0))
        return false;
    bool first = table.classes.count == 2 && (ordinary ? known == 1 : counts[0] < counts[1]);
    if (first && !ordinary)
        bl_warn(ctx,
                "the rarer class, %s, was taken for the outliers; {class} names the ordinary one",
                table.classes.names[0]);
    if ((first && !swap_classes(scratch, &table)) ||
        !measure_scores(ctx, &table, scores, threshold, false, result))
        return false;
    bl_result_set(result, "outlier_class", bl_json_text(table.classes.names[1]));
    return true;
}

static const ballast_option threshold_option = BL_REAL_OPTION(
    "threshold", NULL, -INFINITY, INFINITY,
    "a single score this high predicts the last class; default 0.5 for probabilities, else 0");
static const ballast_option class_option =
    BL_TEXT_OPTION("class", NULL, BALLAST_TEXT, "VALUE",
                   "for a model that scores outliers: the ordinary class, default the larger");
static const ballast_option hard_option = BL_SWITCH_OPTION(
    "hard", "without a model: the one column holds the positions of predicted classes",
    .flags = BALLAST_IN_MEMORY);

static double read_threshold(bl_options *options, double usual)
{
    bl_options_default(options, &threshold_option, bl_phrase(options->pool, "%.17g", usual));
    return bl_option_real(options, &threshold_option);
}

static bool evaluate_regressor(bl_context *ctx, const ballast_model *model, bl_table table,
                               bl_options *options, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    if (!bl_options_finish(options, "this kind of model") || !bl_require_response(ctx, &table) ||
        !bl_find_row_units(ctx, scratch, &table))
        return false;
    const double *predicted = bl_predict_response(ctx, scratch, &model->fitted, &table);
    return predicted && bl_measure_errors(ctx, &table, predicted, result->summary);
}

static bool evaluate_model(bl_context *ctx, const ballast_model *model, const bl_table *table,
                           bl_options *options, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    if (model->kind == BL_MODEL_COVARIATE)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "this model gives covariate weights, which have no labels to be judged "
                       "against; apply it with ballast predict");
    const bl_scorer *scorer = bl_method_named(bl_scorers, model->fitted.learner);
    bl_table used;
    if (!bl_rows_for_model(ctx, scratch, model, table, bl_option_model_missing(options, model),
                           &used))
        return false;
    if (model->kind == BL_MODEL_REGRESSOR)
        return evaluate_regressor(ctx, model, used, options, result);
    if (scorer && scorer->evaluate)
        return scorer->evaluate(ctx, &model->fitted, &used, options, result);

    double threshold = scorer ? read_threshold(options, scorer->threshold) : 0;
    const char *ordinary = scorer ? bl_option_text(options, &class_option) : NULL;
    bl_decision_rule rule;
    if (!bl_read_decision_rule(scratch, options, model, &rule) ||
        !bl_options_finish(options, "this kind of model") || !needs_labels(ctx, table))
        return false;
    if (scorer) {
        const double *scores = bl_score_rows(ctx, scratch, model, &used);
        return scores && measure_outliers(ctx, used, scores, threshold, ordinary, result);
    }
    bl_decisions decisions;
    return bl_relabel(scratch, &model->classes, &used) &&
           bl_classify(ctx, scratch, model, &used, rule, &decisions) &&
           measure(ctx, &used, &decisions, result);
}

static bool are_probabilities(bl_context *ctx, const bl_table *table, const double *values)
{
    int64_t others = 0;
    for (int64_t row = 0; row < table->rows.count; row++) {
        double sum = 0.0;
        for (int c = 0; c < table->columns; c++) {
            double value = values[row * table->columns + c];
            others += value < 0 || value > 1;
            sum += value;
        }
        others += table->columns > 1 && fabs(sum - 1) > sum_tolerance;
    }
    if (bl_total_of(ctx, others) == 0)
        return true;
    bl_warn(ctx, "the predictions are not probabilities, so brier and log_loss are left out");
    return false;
}

static bool measure_columns(bl_context *ctx, const bl_table *table, const double *values, bool hard,
                            bool probabilities, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    int classes = table->classes.count;
    if (table->columns != (hard ? 1 : classes))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the predictions have %d columns, but the labels have %d classes; give one "
                       "column per class, or the predicted classes",
                       table->columns, classes);
    int32_t *predicted = BL_NEW(scratch, int32_t, table->rows.count);
    if (!predicted)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        if (hard &&
            (values[row] < 0 || values[row] >= classes || values[row] != floor(values[row])))
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s is predicted as %g, but class positions run from 0 to %d",
                           bl_describe_row(scratch, table, row), values[row], classes - 1);
        predicted[row] =
            hard ? (int32_t)values[row] : bl_likeliest(values + row * classes, classes);
    }
    /* Of two classes, the predicted one is itself a coarse score. */
    const double *score = hard && classes != 2 ? NULL : values;
    return measure(ctx, table, &(bl_decisions){predicted, score, hard, probabilities}, result);
}

static bool evaluate_predictions(bl_context *ctx, const bl_table *table, bl_options *options,
                                 bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    bool hard = !table->response && bl_option_switch(options, &hard_option);
    bl_table used;
    if (table->response && table->columns != 1)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the predictions have %d columns, but the label is continuous; give one",
                       table->columns);
    if (!(table->response || needs_labels(ctx, table)) ||
        !bl_handle_missing(ctx, scratch, table, bl_option_missing(options, false), &used))
        return false;
    double *values = BL_NEW(scratch, double, used.rows.count *used.columns);
    if (!values)
        return false;
    bl_table_rows(&used, 0, used.rows.count, values);
    if (used.response)
        return bl_options_finish(options, "a continuous label") &&
               bl_measure_errors(ctx, &used, values, result->summary);
    const bool probabilities = !hard && are_probabilities(ctx, &used, values);
    if (hard || used.columns != 1)
        return bl_options_finish(options, "these predictions") &&
               measure_columns(ctx, &used, values, hard, probabilities, result);
    double threshold = read_threshold(options, probabilities ? 0.5 : 0.0);
    return bl_options_finish(options, "these predictions") &&
           measure_scores(ctx, &used, values, threshold, probabilities, result);
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    const bl_table *table = inputs->table;
    const ballast_model *model = inputs->model;
    bl_phase(ctx, "evaluate");
    bl_option_seed(options);
    bl_result_set(result, "rows", json_integer(table->rows.total));
    return model ? evaluate_model(ctx, model, table, options, result)
                 : evaluate_predictions(ctx, table, options, result);
}

static void cost(bl_sizing *sizing)
{
    const double classes = fmax(2, sizing->source.classes);
    if (sizing->load->model)
        bl_sizing_add(sizing, bl_need_to_score(sizing, 4 + 16 * classes));
    bl_sizing_add(sizing, bl_need_per_row(sizing->source, 64 + 8 * classes, 0.15 * classes));
}

const bl_job bl_evaluate_job = {
    {"evaluate", BALLAST_JOB, "exact metrics of a model, or of your own predictions",
     BALLAST_NEEDS_TABLE | BALLAST_TAKES_MODEL | BALLAST_TAKES_LABELS | BALLAST_TAKES_WEIGHTS |
         BALLAST_TAKES_CONTINUOUS_LABELS,
     BL_OPTIONS(&threshold_option, &class_option, &hard_option, &bl_model_missing_option,
                &bl_class_shares_option, &bl_decision_cost_option, &bl_seed_option)},
    run,
    cost};
