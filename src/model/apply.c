#include "model/apply.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "learn/regressor.h"
#include "model/predict.h"
#include "table/band.h"
#include "table/classes.h"
#include "weigh/ratios.h"
#include "weigh/weights.h"

/* Long enough that a learner's set-up for each band does not count. */
enum { BAND_BYTES = 8 << 20, MAX_BAND_ROWS = 1 << 17 };

typedef struct application {
    bl_context *ctx;
    const ballast_model *model;
    const bl_table *input;
    bl_missing missing;
    bl_decision_rule rule;
    const bl_outlet *outlet;
    bl_result *result;

    int width;        /* numbers per row: probabilities, or one score */
    double *numbers;  /* per row, unless they go to the outlet; NaN in dropped rows */
    int64_t *decided; /* per row, of a classifier: a position in its classes, or -1 */
    uint8_t *whole;   /* per row, if rows with missing values are refused or dropped */
    int64_t broken;
} application;

static double *numbers_of(const application *job, bl_pool *pool, const bl_table *band, int64_t row)
{
    const ballast_model *model = job->model;
    if (model->kind == BL_MODEL_SCORER)
        return bl_score_rows(job->ctx, pool, model, band);
    if (model->kind == BL_MODEL_COVARIATE)
        return bl_predict(job->ctx, pool, &model->fitted, band, NULL);
    if (model->kind == BL_MODEL_REGRESSOR)
        return bl_predict_response(job->ctx, pool, &model->fitted, band);
    bl_decisions decisions;
    if (!bl_classify(job->ctx, pool, model, band, job->rule, &decisions))
        return NULL;
    for (int64_t i = 0; i < band->rows.count; i++)
        job->decided[row + i] = !job->whole || job->whole[row + i] ? decisions.predicted[i] : -1;
    return (double *)decisions.score;
}

/* Rows to be dropped are scored with imputed values, and then blanked. */
static bool apply_to_band(void *user, const bl_table *band, int64_t row)
{
    application *job = user;
    BL_SCRATCH(scratch, job->ctx);
    int64_t count = band->rows.count;
    int64_t broken = job->whole ? bl_mark_whole_rows(job->ctx, band, job->whole + row) : 0;
    job->broken += broken;
    if (job->broken > 0 && job->missing == BL_MISSING_REFUSE)
        return true;
    bl_table filled = *band;
    if ((broken > 0 || job->missing == BL_MISSING_IMPUTE) &&
        !bl_fill_missing(scratch, band, job->model->fill, &filled))
        return false;
    double *numbers = numbers_of(job, scratch, &filled, row);
    if (!numbers)
        return false;
    for (int64_t i = 0; broken > 0 && i < count * job->width; i++)
        if (!job->whole[row + i / job->width])
            numbers[i] = NAN;
    if (!bl_progress(job->ctx, row + count, job->input->rows.count))
        return false;
    if (!job->numbers)
        return job->outlet->put(job->outlet->user, numbers, count);
    memcpy(job->numbers + row * job->width, numbers, (size_t)(count * job->width) * sizeof(double));
    return true;
}

/* used is the input without its features and its dropped rows. */
static bool apply_to_rows(application *job, bl_pool *pool, bl_table *used)
{
    bl_context *ctx = job->ctx;
    const bl_table *input = job->input;
    const int64_t count = input->rows.count;
    bool classifies = job->model->kind == BL_MODEL_CLASSIFIER;
    job->width = classifies ? job->model->classes.count : 1;
    if (!classifies || !job->outlet)
        job->numbers = BL_NEW(&job->result->pool, double, count * job->width);
    if (classifies)
        job->decided = BL_NEW(&job->result->pool, int64_t, count);
    if (job->missing == BL_MISSING_REFUSE || job->missing == BL_MISSING_DROP)
        job->whole = BL_NEW(pool, uint8_t, count);

    int64_t row_bytes = (int64_t)(bl_row_bytes(input) + (size_t)job->width * sizeof(double));
    int64_t length = BL_MAX(1, BL_MIN(BAND_BYTES / row_bytes, MAX_BAND_ROWS));
    if (!bl_ok(ctx) || !bl_visit_table(input, (bl_band){0, count}, length, apply_to_band, job) ||
        !bl_total(ctx, &job->broken, 1))
        return false;
    const bl_table bare = {.rows = input->rows, .weight = input->weight};
    *used = bare;
    if (job->broken == 0)
        return true;
    return job->missing == BL_MISSING_DROP
               ? bl_drop_missing(ctx, pool, &bare, job->whole, job->broken, used)
               : bl_refuse_missing(ctx, input, job->whole, job->broken);
}

static bool publish(const application *job, const char *name, ballast_type type, int columns,
                    const void *values)
{
    return bl_result_add(job->result, (bl_array){name, type, job->input->rows, columns, values});
}

/* What the training labels held for a class. */
static int64_t stored_label(const bl_classes *classes, int j)
{
    int64_t value = j;
    if (classes->codes)
        return classes->codes[j];
    return classes->numeric && bl_parse_integer(classes->names[j], &value) ? value : j;
}

static bool publish_classes(const application *job)
{
    BL_SCRATCH(scratch, job->ctx);
    const bl_classes *classes = &job->model->classes;
    int64_t *labels = BL_NEW(scratch, int64_t, classes->count);
    int64_t *counts = BL_NEW(scratch, int64_t, classes->count), no_label = -1;
    if (!labels || !counts)
        return false;
    for (int j = 0; j < classes->count; j++) {
        labels[j] = stored_label(classes, j);
        no_label = labels[j] > INT64_MIN ? BL_MIN(no_label, labels[j] - 1) : no_label;
    }
    for (int64_t row = 0; row < job->input->rows.count; row++) {
        int64_t j = job->decided[row];
        job->decided[row] = j < 0 ? no_label : labels[j];
        if (j >= 0)
            counts[j]++;
    }
    if (!bl_total(job->ctx, counts, classes->count))
        return false;
    bl_result_set(job->result, "classes", bl_classes_json(classes));
    bl_result_set(job->result, "counts", bl_json_integers(counts, classes->count));
    return (!job->numbers ||
            publish(job, "probability", BALLAST_FLOAT64, classes->count, job->numbers)) &&
           publish(job, "prediction", BALLAST_INT64, 0, job->decided);
}

static bool publish_scores(const application *job)
{
    const bl_scorer *scorer = bl_method_named(bl_scorers, job->model->fitted.learner);
    if (!scorer->evaluate) {
        int64_t outliers = 0;
        for (int64_t row = 0; row < job->input->rows.count; row++)
            outliers += job->numbers[row] >= scorer->threshold;
        bl_result_set(job->result, "threshold", json_real(scorer->threshold));
        bl_result_set(job->result, "outliers", json_integer(bl_total_of(job->ctx, outliers)));
    }
    return publish(job, scorer->output, BALLAST_FLOAT64, 0, job->numbers);
}

/* The divisor is the model's own, so a row's weight does not depend on the other rows. */
static bool publish_weights(const application *job, const bl_table *used)
{
    bl_context *ctx = job->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_model *fitted = &job->model->fitted;
    const double *ratio = bl_model_values(ctx, fitted, "ratio", BALLAST_FLOAT64, 4, 1);
    double *log_ratio = job->numbers;
    if (!ratio)
        return false;
    double slope = ratio[0], offset = ratio[1], clip = ratio[2], divisor = ratio[3];
    for (int64_t row = 0; row < job->input->rows.count; row++)
        if (!job->whole || job->whole[row])
            log_ratio[row] = slope * log_ratio[row] + offset;
    const double *logs = used->input_id
                             ? bl_fetch_optional(scratch, job->input->rows, log_ratio, sizeof *logs,
                                                 used->input_id, used->rows.count)
                             : log_ratio;
    double *factor = logs ? bl_ratios_of_logs(ctx, scratch, logs, used->rows.count) : NULL;
    if (!factor)
        return false;
    for (int64_t row = 0; row < used->rows.count; row++)
        factor[row] = fmin(factor[row], clip) / divisor;
    return bl_publish_weights(ctx, job->input, used, factor, job->result) &&
           publish(job, "log_ratio", BALLAST_FLOAT64, 0, log_ratio);
}

bool bl_apply_model(bl_context *ctx, const ballast_model *model, const bl_table *table,
                    bl_options *options, const bl_outlet *probabilities, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    application job = {ctx,
                       model,
                       table,
                       bl_option_model_missing(options, model),
                       .outlet = probabilities,
                       .result = result};
    bl_option_seed(options);
    if (!bl_read_decision_rule(scratch, options, model, &job.rule) ||
        !bl_options_finish(options, "this kind of model"))
        return false;
    bl_phase(ctx, "predict");
    bl_table used;
    if (!bl_model_takes(ctx, &model->fitted, table->columns) ||
        !apply_to_rows(&job, scratch, &used))
        return false;
    bl_result_set(result, "rows", json_integer(table->rows.total));
    bl_result_set(result, "learner", json_string(model->fitted.learner));
    if (model->kind == BL_MODEL_CLASSIFIER)
        return publish_classes(&job);
    if (model->kind == BL_MODEL_REGRESSOR)
        return publish(&job, "prediction", BALLAST_FLOAT64, 0, job.numbers);
    return model->kind == BL_MODEL_SCORER ? publish_scores(&job) : publish_weights(&job, &used);
}

static bool run(bl_context *ctx, const ballast_inputs *inputs, bl_options *options,
                bl_result *result)
{
    result->aligned_with = inputs->table;
    return bl_apply_model(ctx, inputs->model, inputs->table, options, NULL, result);
}

static void cost(bl_sizing *sizing)
{
    const ballast_model *model = sizing->load->model;
    const bool weighs = model->kind == BL_MODEL_COVARIATE;
    const double numbers = model->kind == BL_MODEL_CLASSIFIER ? model->classes.count + 1
                           : weighs                           ? 2
                                                              : 1;
    const double band =
        fmin(8 << 20, bl_rows_per_rank(sizing->source) * (sizing->source.row_bytes + 8 * numbers));
    bl_sizing_add(sizing, bl_need_beside(2 * band, 1, bl_need_to_score(sizing, weighs ? 25 : 9)));
    bl_sizing_output(sizing, sizing->source.rows, 8 * numbers);
    sizing->cost.least_memory = 8 * bl_fewest_rows(sizing->source);
}

const bl_job bl_predict_job = {{"predict", BALLAST_JOB, "apply a model to rows",
                                BALLAST_NEEDS_TABLE | BALLAST_NEEDS_MODEL | BALLAST_TAKES_WEIGHTS,
                                BL_OPTIONS(&bl_model_missing_option, &bl_class_shares_option,
                                           &bl_decision_cost_option, &bl_seed_option)},
                               run,
                               cost};
