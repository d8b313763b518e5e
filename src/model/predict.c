#include "model/predict.h"

#include <math.h>
#include <string.h>

#include "core/classes.h"
#include "core/collective.h"
#include "core/elementary.h"
#include "weigh/groups.h"
#include "weigh/weights.h"

static double *read_shares(bl_pool *pool, const ballast_model *model, const char *list)
{
    const bl_classes *classes = &model->classes;
    const char **texts = bl_class_assignments(pool->ctx, pool, classes, "class-shares", list);
    bl_groups groups = {.noun = "class",
                        .used.classes = *classes,
                        .count = classes->count,
                        .total = model->original_shares,
                        .factor = BL_NEW(pool, double, classes->count)};
    if (!texts || !groups.factor ||
        !bl_groups_give_shares(pool->ctx, &groups, "class-shares", texts))
        return NULL;
    double *shares = groups.factor;
    for (int j = 0; j < classes->count; j++)
        shares[j] *= groups.total[j];
    if (shares[bl_likeliest(shares, classes->count)] == 0)
        bl_record_failure(pool->ctx, BALLAST_ERR_INPUT,
                          "--class-shares gives every class 0; give one a positive share");
    return shares;
}

bool bl_read_decision_rule(bl_pool *pool, bl_options *options, const ballast_model *model,
                           bl_decision_rule *rule)
{
    bl_context *ctx = pool->ctx;
    *rule = (bl_decision_rule){0};
    if (model->kind != BL_MODEL_CLASSIFIER)
        return true;
    const char *shares = bl_option_text(options, "class-shares", NULL);
    const char *costs = bl_option_text(options, "cost", NULL);
    if (shares)
        rule->shares = strcmp(shares, "original") == 0 ? model->original_shares
                                                       : read_shares(pool, model, shares);
    if (costs)
        rule->cost = bl_class_costs(ctx, pool, &model->classes, costs);
    if ((shares || costs) && model->ensemble && !model->ensemble->calibrated)
        bl_warn(ctx,
                "the probabilities of a %s ensemble are not calibrated, so --class-shares and "
                "--cost move them only roughly",
                model->ensemble->name);
    return bl_ok(ctx);
}

static void move_to_shares(const ballast_model *model, const double *shares, double *probability)
{
    int classes = model->classes.count;
    double sum = 0.0;
    for (int j = 0; j < classes; j++) {
        probability[j] *= model->trained_shares[j] > 0 ? shares[j] / model->trained_shares[j] : 0;
        sum += probability[j];
    }
    /* The model was sure of a class that is now ruled out, and says nothing about the others. */
    if (sum == 0)
        memcpy(probability, shares, (size_t)classes * sizeof *shares);
    bl_scale_to_sum_one(probability, classes);
}

bool bl_classify(bl_context *ctx, bl_pool *pool, const ballast_model *model, const bl_table *table,
                 bl_decision_rule rule, bl_verdicts *verdicts)
{
    BL_SCRATCH(scratch, ctx);
    int classes = model->classes.count;
    double *probability = model->ensemble ? bl_ensemble_probabilities(ctx, pool, model->ensemble,
                                                                      &model->fitted, table)
                                          : bl_fit_probabilities(ctx, pool, &model->fitted, table);
    int32_t *predicted = BL_NEW(pool, int32_t, table->rows.count);
    double *saved = BL_NEW(scratch, double, classes);
    if (!probability || !predicted || !saved)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        double *own = probability + row * classes;
        if (rule.shares)
            move_to_shares(model, rule.shares, own);
        for (int j = 0; rule.cost && j < classes; j++)
            saved[j] = rule.cost[j] * own[j];
        predicted[row] = bl_likeliest(rule.cost ? saved : own, classes);
    }
    *verdicts = (bl_verdicts){predicted, probability, .probabilities = true};
    return true;
}

double *bl_score_rows(bl_context *ctx, bl_pool *pool, const ballast_model *model,
                      const bl_table *table)
{
    double *scores = BL_NEW(pool, double, table->rows.count);
    const bl_scorer *scorer = bl_scorer_named(model->fitted.learner);
    return scores && scorer->score(ctx, &model->fitted, table, scores) ? scores : NULL;
}

/* The rows that are scored, and the input that the arrays must be aligned with. */
typedef struct application {
    const ballast_model *model;
    const bl_table *input;
    bl_table used;
    bl_result *result;
} application;

static bool publish(const application *job, const char *name, ballast_type type, int columns,
                    const void *values, const void *absent)
{
    bl_pool *pool = &job->result->pool;
    size_t size = bl_type_size(type) * (size_t)BL_MAX(1, columns);
    return values && absent &&
           bl_result_add(job->result,
                         (bl_array){name, type, job->input->rows, columns,
                                    bl_align_with_input(pool->ctx, pool, job->input, &job->used,
                                                        (void *)values, size, absent)});
}

/* What the training labels held for a class. */
static int64_t stored_label(const bl_classes *classes, int j)
{
    int64_t value = j;
    if (classes->codes)
        return classes->codes[j];
    return classes->numeric && bl_parse_integer(classes->names[j], &value) ? value : j;
}

static bool apply_classifier(bl_context *ctx, const application *job, bl_decision_rule rule)
{
    BL_SCRATCH(scratch, ctx);
    const bl_classes *classes = &job->model->classes;
    int64_t *prediction = BL_NEW(&job->result->pool, int64_t, job->used.rows.count);
    int64_t *labels = BL_NEW(scratch, int64_t, classes->count);
    int64_t *counts = BL_NEW(scratch, int64_t, classes->count), no_label = -1;
    double *unknown = BL_NEW(scratch, double, classes->count);
    bl_verdicts verdicts;
    if (!prediction || !labels || !counts || !unknown ||
        !bl_classify(ctx, &job->result->pool, job->model, &job->used, rule, &verdicts))
        return false;
    for (int j = 0; j < classes->count; j++) {
        labels[j] = stored_label(classes, j);
        no_label = labels[j] > INT64_MIN ? BL_MIN(no_label, labels[j] - 1) : no_label;
        unknown[j] = NAN;
    }
    for (int64_t row = 0; row < job->used.rows.count; row++) {
        prediction[row] = labels[verdicts.predicted[row]];
        counts[verdicts.predicted[row]]++;
    }
    if (!bl_total(ctx, counts, classes->count))
        return false;
    bl_result_set(job->result, "classes", bl_classes_json(classes));
    bl_result_set(job->result, "counts", bl_json_integers(counts, classes->count));
    return publish(job, "probability", BALLAST_FLOAT64, classes->count, verdicts.score, unknown) &&
           publish(job, "prediction", BALLAST_INT64, 0, prediction, &no_label);
}

static bool apply_scorer(bl_context *ctx, const application *job)
{
    const bl_scorer *scorer = bl_scorer_named(job->model->fitted.learner);
    const double *scores = bl_score_rows(ctx, &job->result->pool, job->model, &job->used);
    if (scores && !scorer->evaluate) {
        int64_t outliers = 0;
        for (int64_t row = 0; row < job->used.rows.count; row++)
            outliers += scores[row] >= scorer->threshold;
        if (!bl_total(ctx, &outliers, 1))
            return false;
        bl_result_set(job->result, "threshold", json_real(scorer->threshold));
        bl_result_set(job->result, "outliers", json_integer(outliers));
    }
    return publish(job, scorer->output, BALLAST_FLOAT64, 0, scores, &(double){NAN});
}

static bool apply_covariate(bl_context *ctx, const application *job)
{
    BL_SCRATCH(scratch, ctx);
    const bl_model *fitted = &job->model->fitted;
    const bl_model_array *stored = bl_model_get(ctx, fitted, "ratio", BALLAST_FLOAT64, 4, 1);
    double *log_ratio = bl_predict(ctx, &job->result->pool, fitted, &job->used, NULL);
    double *factor = BL_NEW(scratch, double, job->used.rows.count);
    if (!stored || !log_ratio || !factor)
        return false;
    const double *ratio = stored->values;
    double slope = ratio[0], offset = ratio[1], clip = ratio[2], divisor = ratio[3];
    for (int64_t row = 0; row < job->used.rows.count; row++) {
        log_ratio[row] = slope * log_ratio[row] + offset;
        factor[row] = fmin(bl_exp(log_ratio[row]), clip) / divisor;
    }
    return bl_publish_weights(ctx, job->input, &job->used, factor, job->result) &&
           publish(job, "log_ratio", BALLAST_FLOAT64, 0, log_ratio, &(double){NAN});
}

bool bl_apply_model(bl_context *ctx, const ballast_model *model, const bl_table *table,
                    bl_options *options, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    application job = {.model = model, .input = table, .result = result};
    bl_missing missing = bl_option_model_missing(options, model);
    bl_decision_rule rule;
    bl_option_seed(options);
    if (!bl_read_decision_rule(scratch, options, model, &rule) ||
        !bl_options_finish(options, "this kind of model"))
        return false;
    bl_phase(ctx, "predict");
    if (!bl_rows_for_model(ctx, scratch, model, table, missing, &job.used))
        return false;
    bl_result_set(result, "rows", json_integer(table->rows.total));
    bl_result_set(result, "learner", json_string(model->fitted.learner));
    if (model->kind == BL_MODEL_CLASSIFIER)
        return apply_classifier(ctx, &job, rule);
    return model->kind == BL_MODEL_SCORER ? apply_scorer(ctx, &job) : apply_covariate(ctx, &job);
}
