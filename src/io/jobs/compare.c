#include <string.h>

#include "io/jobs/job.h"
#include "io/read/column_spec.h"

#define RESAMPLED "resampled.h5"
#define WEIGHTS "weights.h5"

extern const bl_job bl_compare_job;

/* A resampled file holds the columns that came from other files, under their own paths. */
static void suggest_carried(const bl_file_run *job, json_t *call, const ballast_option *option)
{
    int count = 0;
    bl_column_spec *specs =
        bl_job_has(job, option)
            ? bl_parse_columns(job->pool, option->name, bl_job_text(job, option), &count)
            : NULL;
    for (int i = 0; specs && i < count; i++)
        specs[i].file = NULL;
    if (specs)
        bl_suggest_option(job, call, option->name, bl_spell_columns(job->pool, specs, count));
}

static json_t *resample_then_train(const bl_file_run *job, const char *methods)
{
    json_t *call = bl_job_suggest(job, "resample");
    bl_suggest_option(job, call, "methods", methods);
    bl_suggest_same(job, call,
                    "input,features,exclude,categorical,missing,label,continuous,weight,fold-by,"
                    "time,scale,recall,seed");
    bl_suggest_option(job, call, "output", RESAMPLED);
    call = bl_job_suggest(job, "train");
    bl_suggest_option(job, call, "input", RESAMPLED);
    for (const ballast_option *const *each =
             BL_OPTIONS(&bl_features_option, &bl_label_option, &bl_fold_by_option, &bl_time_option);
         *each; each++)
        suggest_carried(job, call, *each);
    if (!strstr(methods, "weighted"))
        suggest_carried(job, call, &bl_weight_option);
    return call;
}

static json_t *weigh_then_train(const bl_file_run *job, json_t *settings)
{
    json_t *call = bl_job_suggest(job, "weigh covariate");
    bl_suggest_same(job, call,
                    "input,features,exclude,categorical,missing,label,weight,fold-by,target,"
                    "target-features,target-weight,scale,seed");
    json_array_extend(call, settings);
    bl_suggest_option(job, call, "output", WEIGHTS);
    call = bl_job_suggest(job, "train");
    bl_suggest_same(job, call, "input,features,label,fold-by,time");
    bl_suggest_option(job, call, "weight", WEIGHTS ":/weight");
    return call;
}

/* The jobs that apply the recommended remedy to the user's own files, one after the other. */
static bool suggest(const bl_file_run *job)
{
    const json_t *steps = json_object_get(job->summary, "steps");
    if (json_is_null(steps))
        return true;
    const char *methods = json_string_value(json_object_get(steps, "resample"));
    json_t *weighing = json_object_get(steps, "weigh");
    json_t *call = methods                   ? resample_then_train(job, methods)
                   : json_is_array(weighing) ? weigh_then_train(job, weighing)
                                             : bl_job_suggest(job, "train");
    if (!methods && !json_is_array(weighing))
        bl_suggest_same(job, call, "input,features,label,weight,fold-by,time");
    bl_suggest_same(job, call, "exclude,categorical,continuous,missing,seed");
    json_array_extend(call, json_object_get(steps, "train"));
    bl_suggest_option(job, call, "output", "model.h5");
    return bl_ok(job->ctx);
}

static bool read_target(bl_file_run *job, const bl_input *source, bl_input *target)
{
    bl_read_request request = bl_job_target_request(job, &source->table);
    request.label = request.time = NULL;
    return bl_job_read(job, request, target);
}

/* Suggestions depend on how the options were written, so they come after writing. */
static bool run(bl_file_run *job)
{
    bl_input input, target;
    const bool shifted = bl_job_has(job, &bl_target_option);
    if (!shifted &&
        (bl_job_has(job, &bl_target_features_option) || bl_job_has(job, &bl_target_weight_option)))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "no target was named; add {target=SPEC}");
    return bl_job_open_optional_output(job) &&
           bl_job_read(job, bl_job_learning_request(job, BL_LABEL_REQUIRED), &input) &&
           (!shifted || read_target(job, &input, &target)) &&
           bl_job_compute(job, (ballast_inputs){&input.table, shifted ? &target.table : NULL}) &&
           bl_job_write(job, &input, shifted ? &target : NULL) && suggest(job);
}

const bl_file_job bl_compare_files = {
    BL_JOB_ON_FILES("compare", bl_compare_job, BL_INPUT_OPTIONS, BL_LABEL_OPTIONS,
                    &bl_continuous_option, &bl_fold_by_option, &bl_time_option, &bl_target_option,
                    &bl_target_features_option, &bl_target_weight_option, BL_OUTPUT_OPTIONS,
                    BL_RUNNING_OPTIONS),
    run};
