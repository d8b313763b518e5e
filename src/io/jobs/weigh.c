/* The jobs that give weights. */
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "io/checkpoint/checkpoints.h"
#include "io/csv/margins.h"
#include "io/jobs/predictions.h"
#include "io/jobs/sources.h"
#include "io/write/model_file.h"
#include "weigh/replicas.h"

extern const bl_job bl_weigh_covariate_job, bl_weigh_label_job, bl_weigh_class_job,
    bl_weigh_volume_job, bl_weigh_margins_job, bl_weigh_rare_job;

#define WEIGHING_OPTIONS                                                                           \
    BL_LABEL_OPTIONS, BL_OUTPUT_OPTIONS, &bl_per_shard_option, BL_RUNNING_OPTIONS

static const ballast_option save_model_option = BL_TEXT_OPTION(
    "save-model", NULL, BALLAST_PATH, "FILE",
    "also keep the classifier, so that predict can weight new rows", .flags = BALLAST_SAME_RESULT);
static const ballast_option predictions_option =
    BL_COLUMN_OPTION("predictions", NULL,
                     "your own model's held-out output on the source: classes, a probability per "
                     "class, or the probability of the last of two");
static const ballast_option target_predictions_option = BL_COLUMN_OPTION(
    "target-predictions", NULL, "the same model's output on the target; default as the source's");
static const ballast_option margins_option = BL_TEXT_OPTION(
    "margins", NULL, BALLAST_PATH, "FILE",
    "a CSV file with the header feature,level,share: a level's share, or with no level the "
    "feature's mean");

/* Neither need exist yet, so their folders are compared. */
static bool same_place(bl_pool *pool, const char *a, const char *b)
{
    char *copies[4] = {bl_format(pool, "%s", a), bl_format(pool, "%s", b), bl_format(pool, "%s", a),
                       bl_format(pool, "%s", b)};
    struct stat first, second;
    return bl_ok(pool->ctx) && strcmp(basename(copies[0]), basename(copies[1])) == 0 &&
           stat(dirname(copies[2]), &first) == 0 && stat(dirname(copies[3]), &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* The path stays NULL if no model is to be saved. */
static bool open_model_output(bl_file_run *job, bl_destination *model)
{
    const bl_destination *output = job->destination;
    *model =
        (bl_destination){bl_job_text(job, &save_model_option), output->force, output->compress};
    if (!model->path)
        return true;
    if (same_place(job->pool, model->path, output->path))
        return bl_fail(
            job->ctx, BALLAST_ERR_INPUT,
            "{save-model} and {output} name the same file; give the model a name of its own");
    bool own = false;
    if (!bl_checkpoints_claimed(job->ctx, model->path, &own))
        return false;
    model->force |= own;
    return bl_check_destination(job->ctx, model, NULL) &&
           bl_options_add(job->options, "keep-model", "");
}

static bool save_model(bl_file_run *job, const bl_destination *model, const bl_input *source,
                       const bl_input *target)
{
    const bl_record record = bl_job_record(job, source, target);
    return bl_check_inputs_spared(job->ctx, model, source->files) &&
           bl_check_inputs_spared(job->ctx, model, target->files) &&
           bl_checkpoints_claim(job->ctx, model->path) &&
           bl_write_model(job->ctx, model, &record, job->result->model);
}

/* Labels serve only to keep their column out of the features, so the default one is not read when
 * it cannot be among them: it may well have gaps. */
static bl_read_request without_idle_label(const bl_file_run *job, bl_read_request request)
{
    if (request.label_optional && !bl_job_has(job, &bl_features_option) &&
        !bl_job_has(job, &bl_target_features_option) && !bl_job_has(job, &bl_label_option))
        request.label = NULL;
    return request;
}

static bool weigh_covariate(bl_file_run *job)
{
    bl_destination model;
    bl_input source, target;
    if (!bl_job_has(job, &bl_target_option))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "no target was named; add {target=SPEC}");
    return bl_job_open_output(job) && open_model_output(job, &model) &&
           bl_job_read(job,
                       without_idle_label(job, bl_job_learning_request(job, BL_LABEL_OPTIONAL)),
                       &source) &&
           bl_job_read(job, without_idle_label(job, bl_job_target_request(job, &source.table)),
                       &target) &&
           bl_job_compute(job, (ballast_inputs){&source.table, &target.table}) &&
           (!model.path || save_model(job, &model, &source, &target)) &&
           bl_job_write(job, &source, &target);
}

static bool weigh_label(bl_file_run *job)
{
    const char *given = bl_job_text(job, &predictions_option);
    const char *target_given = bl_job_text(job, &target_predictions_option);
    if (target_given && !given)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "{target-predictions} needs the same model's held-out predictions on the "
                       "source; add {predictions=COL}");
    if (!bl_job_has(job, &bl_target_option))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "no target was named; add {target=SPEC}");
    bl_input source, target;
    bl_read_request request = bl_job_learning_request(job, BL_LABEL_REQUIRED);
    if (given && bl_options_add(job->options, "predictions", ""))
        bl_read_as_predictions(&request, given);
    if (!bl_job_open_output(job) || !bl_job_read(job, request, &source))
        return false;
    request = bl_job_target_request(job, &source.table);
    request.label = NULL;
    if (given)
        bl_read_as_predictions(&request, target_given ? target_given : given);
    if (!bl_job_read(job, request, &target))
        return false;
    bl_table from = source.table, to = target.table;
    bool hard;
    return (!given || (bl_predicted_positions(job, &from.classes, "source", &from, &hard) &&
                       bl_predicted_positions(job, &from.classes, "target", &to, &hard))) &&
           bl_job_compute(job, (ballast_inputs){&from, &to}) && bl_job_write(job, &source, &target);
}

/* Weights by group look at features only to drop incomplete rows. */
static bl_read_request featureless_request(const bl_file_run *job)
{
    bl_read_request request = bl_job_source_request(job, BL_LABEL_REQUIRED);
    if (bl_option_choice(job->given, &bl_missing_option) != BL_MISSING_DROP)
        request.features = request.exclude = request.categorical = NULL;
    request.streamed = true;
    request.parents = bl_job_has(job, &bl_replicas_option);
    return request;
}

static bool weigh_by_label(bl_file_run *job)
{
    bl_input input;
    return bl_job_open_output(job) && bl_job_read(job, featureless_request(job), &input) &&
           bl_job_compute(job, (ballast_inputs){&input.table}) && bl_job_write(job, &input, NULL);
}

static bool weigh_volume(bl_file_run *job)
{
    bl_read_request request = featureless_request(job);
    request.label = bl_job_text(job, &bl_group_option);
    request.label_option = bl_group_option.name;
    if (!request.label && !request.features) {
        /* Their length is all that is needed of them. */
        request.features = bl_job_text(job, &bl_features_option);
        request.describe_only = true;
    }
    bl_job_store_words(job, !request.label);
    bl_input input;
    if (!bl_job_open_output(job) || !bl_job_read(job, request, &input))
        return false;
    bl_table table = input.table;
    return (request.label || bl_label_by_source(job, &input, &table)) &&
           bl_job_compute(job, (ballast_inputs){&table}) && bl_job_write(job, &input, NULL);
}

static bool weigh_margins(bl_file_run *job)
{
    const char *path = bl_job_text(job, &margins_option);
    if (!path == !bl_job_has(job, &bl_target_option))
        return bl_fail(
            job->ctx, BALLAST_ERR_INPUT,
            "the margins come from {margins=FILE} or from {target=SPEC}; give one of them");
    bl_input source, target;
    if (!bl_job_open_output(job) ||
        (path &&
         (!bl_check_inputs_spared(job->ctx, job->destination, (const char *[]){path, NULL}) ||
          !bl_options_add(job->options, "margins", bl_read_margins(job->pool, path)))) ||
        !bl_job_read(job, without_idle_label(job, bl_job_learning_request(job, BL_LABEL_OPTIONAL)),
                     &source) ||
        (!path &&
         !bl_job_read(job, without_idle_label(job, bl_job_target_request(job, &source.table)),
                      &target)))
        return false;
    return bl_job_compute(job, (ballast_inputs){&source.table, path ? NULL : &target.table}) &&
           bl_job_write(job, &source, path ? NULL : &target);
}

const bl_file_job bl_weigh_covariate_files = {
    BL_JOB_ON_FILES("weigh covariate", bl_weigh_covariate_job, BL_INPUT_OPTIONS, BL_TARGET_OPTIONS,
                    &bl_fold_by_option, &save_model_option, WEIGHING_OPTIONS),
    weigh_covariate};

const bl_file_job bl_weigh_label_files = {
    BL_JOB_ON_FILES("weigh label", bl_weigh_label_job, BL_INPUT_OPTIONS, BL_TARGET_OPTIONS,
                    &predictions_option, &target_predictions_option, &bl_fold_by_option,
                    WEIGHING_OPTIONS),
    weigh_label};

const bl_file_job bl_weigh_margins_files = {
    BL_JOB_ON_FILES("weigh margins", bl_weigh_margins_job, BL_INPUT_OPTIONS, &margins_option,
                    BL_TARGET_OPTIONS, &bl_fold_by_option, WEIGHING_OPTIONS),
    weigh_margins};

const bl_file_job bl_weigh_class_files = {BL_JOB_ON_FILES("weigh class", bl_weigh_class_job,
                                                          BL_INPUT_OPTIONS, &bl_fold_by_option,
                                                          WEIGHING_OPTIONS),
                                          weigh_by_label};

const bl_file_job bl_weigh_rare_files = {BL_JOB_ON_FILES("weigh rare", bl_weigh_rare_job,
                                                         BL_INPUT_OPTIONS, &bl_fold_by_option,
                                                         WEIGHING_OPTIONS),
                                         weigh_by_label};

const bl_file_job bl_weigh_volume_files = {BL_JOB_ON_FILES("weigh volume", bl_weigh_volume_job,
                                                           BL_INPUT_OPTIONS, &bl_group_option,
                                                           &bl_fold_by_option, WEIGHING_OPTIONS),
                                           weigh_volume};
