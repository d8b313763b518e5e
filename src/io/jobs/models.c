/* The jobs that write or use a model. */
#include "io/hdf5/stored.h"
#include "io/jobs/predictions.h"
#include "io/write/model_file.h"
#include "io/write/predictions.h"
#include "model/description.h"
#include "table/classes.h"

extern const bl_job bl_train_job, bl_predict_job, bl_evaluate_job, bl_sample_job;

static const ballast_option predictions_option =
    BL_COLUMN_OPTION("predictions", NULL,
                     "in place of a model: predicted values or classes, one probability per class, "
                     "or one score for the last");

bool bl_recall_original_shares(bl_pool *pool, bl_table *table)
{
    json_auto_t *stored = bl_shared_json(pool->ctx, table->shards[0].name, "summary");
    json_auto_t *classes = bl_classes_json(&table->classes);
    const json_t *before = json_object_get(stored, "counts_before");
    if (!before || !json_equal(classes, json_object_get(stored, "classes")))
        return bl_ok(pool->ctx);
    double *shares = BL_NEW(pool, double, table->classes.count);
    if (!shares)
        return false;
    for (int j = 0; j < table->classes.count; j++)
        shares[j] = json_number_value(json_array_get(before, (size_t)j));
    bl_scale_to_sum_one(shares, table->classes.count);
    table->original_shares = shares;
    return true;
}

static bool train(bl_file_run *job)
{
    const char *learner = bl_job_text(job, ballast_find_option(job->given->job, "learner"));
    const bool unlabelled = learner && bl_method_named(bl_scorers, learner) &&
                            !bl_job_has(job, ballast_find_option(job->given->job, "class"));
    bl_input input;
    if (!bl_job_open_output(job) ||
        !bl_job_read(
            job, bl_job_learning_request(job, unlabelled ? BL_LABEL_OPTIONAL : BL_LABEL_REQUIRED),
            &input) ||
        !bl_recall_original_shares(job->pool, &input.table) ||
        !bl_job_compute(job, (ballast_inputs){&input.table}))
        return false;
    const ballast_model *model = job->result->model;
    if (model->kind == BL_MODEL_CLASSIFIER)
        bl_result_set(job->result, "original_shares",
                      bl_json_reals(model->original_shares, model->classes.count));
    const bl_record record = bl_job_record(job, &input, NULL);
    return bl_write_model(job->ctx, job->destination, &record, model);
}

/* Refuses a destination that would replace it. */
static const ballast_model *load_model(bl_file_run *job)
{
    const char *path = bl_job_text(job, &bl_model_option);
    if (!path)
        bl_record_failure(job->ctx, BALLAST_ERR_INPUT, "no model was named; add {model=FILE}");
    if (!path || (job->destination &&
                  !bl_check_destination(job->ctx, job->destination, (const char *[]){path, NULL})))
        return NULL;
    bl_phase(job->ctx, "read");
    const ballast_model *model = bl_read_model(job->ctx, job->pool, path);
    const char *checksum = model ? bl_model_checksum(job->pool, NULL, model) : NULL;
    if (!checksum)
        return NULL;
    json_object_set_new(job->result->settings, "model-checksum", json_string(checksum));
    return job->estimate.load.model = model;
}

void bl_request_label_of(const ballast_model *model, bl_read_request *request)
{
    if (model->kind == BL_MODEL_REGRESSOR && request->label_kind == BL_LABEL_EITHER)
        request->label_kind = BL_LABEL_CONTINUOUS;
}

/* The features are read as the model's columns: by name, where both have names. */
static bool read_for_model(bl_file_run *job, const ballast_model *model, bl_read_request request,
                           bl_input *input)
{
    const bl_table columns = bl_model_columns(model);
    request.match = &columns;
    bl_request_label_of(model, &request);
    return bl_job_read(job, request, input);
}

typedef struct classification {
    bl_file_run *job;
    const ballast_model *model;
    const bl_input *input;
} classification;

static const bl_result *classify(void *user, const bl_outlet *probabilities)
{
    const classification *work = user;
    bl_file_run *job = work->job;
    job->options->settings = job->result->settings;
    if (!bl_apply_model(job->ctx, work->model, &work->input->table, job->options, probabilities,
                        job->result))
        return NULL;
    bl_job_record(job, work->input, NULL);
    return job->result;
}

static bool predict(bl_file_run *job)
{
    bl_read_request request = bl_job_source_request(job, BL_LABEL_OPTIONAL);
    request.streamed = true;
    if (request.label_optional)
        request.label = NULL;
    bl_input input;
    const ballast_model *model = bl_job_open_output(job) ? load_model(job) : NULL;
    if (!model || !read_for_model(job, model, request, &input))
        return false;
    if (model->kind != BL_MODEL_CLASSIFIER)
        return bl_job_compute(job, (ballast_inputs){&input.table, .model = model}) &&
               bl_job_write(job, &input, NULL);
    return bl_write_predictions(job->ctx, job->destination,
                                &(bl_record){job->result->settings, job->summary, &input},
                                &model->classes, classify, &(classification){job, model, &input});
}

static bool read_predictions(bl_file_run *job, bl_input *input, bl_table *table)
{
    bl_read_request request = bl_job_source_request(job, BL_LABEL_REQUIRED);
    bl_read_as_predictions(&request, bl_job_text(job, &predictions_option));
    if (!bl_job_read(job, request, input))
        return false;
    *table = input->table;
    bool hard = false;
    /* With a threshold, whole numbers are scores too. */
    return table->response || bl_job_has(job, ballast_find_option(job->given->job, "threshold")) ||
           (bl_add_predicted_classes(job, table) &&
            bl_predicted_positions(job, &table->classes, "input", table, &hard) &&
            (!hard || bl_options_add(job->options, "hard", "")));
}

static bool evaluate(bl_file_run *job)
{
    const bool own = bl_job_has(job, &predictions_option);
    if (own == bl_job_has(job, &bl_model_option))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "give either {model=MODEL} or {predictions=COL}");
    bl_input input;
    bl_table table;
    const ballast_model *model = bl_job_open_optional_output(job) && !own ? load_model(job) : NULL;
    const bl_label_need need =
        model && (model->kind == BL_MODEL_CLASSIFIER || model->kind == BL_MODEL_REGRESSOR)
            ? BL_LABEL_REQUIRED
            : BL_LABEL_OPTIONAL;
    return bl_ok(job->ctx) &&
           (model ? read_for_model(job, model, bl_job_source_request(job, need), &input)
                  : read_predictions(job, &input, &table)) &&
           bl_job_compute(job, (ballast_inputs){model ? &input.table : &table, .model = model}) &&
           bl_job_write(job, &input, NULL);
}

static bool sample(bl_file_run *job)
{
    const ballast_model *model = bl_job_open_output(job) ? load_model(job) : NULL;
    if (!model || !bl_job_compute(job, (ballast_inputs){.model = model}))
        return false;
    const bl_record record = bl_job_record(job, NULL, NULL);
    return bl_write_drawn_rows(job->ctx, job->destination, &record, job->result, model);
}

const bl_file_job bl_train_files = {BL_JOB_ON_FILES("train", bl_train_job, BL_INPUT_OPTIONS,
                                                    BL_LABEL_OPTIONS, &bl_continuous_option,
                                                    &bl_fold_by_option, &bl_time_option,
                                                    BL_OUTPUT_OPTIONS, BL_RUNNING_OPTIONS),
                                    train};

const bl_file_job bl_predict_files = {
    BL_JOB_ON_FILES(
        "predict", bl_predict_job, &bl_model_option, BL_INPUT_OPTIONS,
        BL_OWN(BL_COLUMN_OPTION("label", NULL,
                                "a field to keep out of the features; its values are not used")),
        BL_OWN(BL_COLUMN_OPTION(
            "weight", NULL,
            "weights that the rows already have, for a covariate model to multiply in")),
        BL_OUTPUT_OPTIONS, &bl_per_shard_option, BL_RUNNING_OPTIONS),
    predict};

const bl_file_job bl_evaluate_files = {
    BL_JOB_ON_FILES("evaluate", bl_evaluate_job, &bl_model_option, &predictions_option,
                    BL_INPUT_OPTIONS, BL_LABEL_OPTIONS, &bl_continuous_option, BL_OUTPUT_OPTIONS,
                    BL_RUNNING_OPTIONS),
    evaluate};

const bl_file_job bl_sample_files = {BL_JOB_ON_FILES("sample", bl_sample_job, &bl_model_option,
                                                     BL_OUTPUT_OPTIONS, &bl_shards_option),
                                     sample};
