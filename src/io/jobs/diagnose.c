#include <string.h>

#include "io/jobs/sources.h"
#include "io/read/column_spec.h"
#include "learn/learner.h"
#include "report/record.h"
#include "stats/missing.h"

#define SOURCE "input,features,categorical,missing,label,weight"
#define TARGET "target,target-features,target-label,target-weight,fold-by"

extern const bl_job bl_diagnose_job;

static const ballast_option expect_option = BL_COLUMN_OPTION(
    "expect", NULL, "a column of the source, whose mean over the target is estimated");

/* A label that was named is read even if it is ignored, which keeps it out of the features. */
static bl_read_request without_ignored_label(const bl_file_run *job, bl_read_request request)
{
    const char *ignored = bl_job_text(job, ballast_find_option(job->given->job, "ignore-labels"));
    if ((strcmp(ignored, "all") == 0 || (request.is_target && strcmp(ignored, "target") == 0)) &&
        !bl_job_has(job, &bl_label_option) && !bl_job_has(job, &bl_target_label_option))
        request.label = NULL;
    return request;
}

static bool read_source(bl_file_run *job, bl_input *source)
{
    const bool alone = !bl_job_has(job, &bl_target_option);
    for (const ballast_option *const *each = BL_OPTIONS(BL_TARGET_OPTIONS); alone && *each; each++)
        if (bl_job_has(job, *each))
            return bl_fail(job->ctx, BALLAST_ERR_INPUT, "{%s} needs a target; add {target=SPEC}",
                           (*each)->name);
    bl_read_request request = bl_job_learning_request(job, BL_LABEL_OPTIONAL);
    /* Without a target the features matter only to the dropping of rows. */
    request.streamed =
        alone && bl_option_choice(job->given, &bl_missing_or_keep_option) == BL_MISSING_DROP;
    request.describe_only = alone && !request.streamed;
    return bl_job_read(job, without_ignored_label(job, request), source);
}

/* One more column of the input; *table stays NULL if the request names none. */
static bool read_beside(bl_file_run *job, bl_read_request request, const bl_table **table)
{
    if (!request.features && !request.label)
        return true;
    bl_input *input = BL_NEW(job->pool, bl_input, 1);
    request.specs = bl_option_list(job->given, &bl_input_option);
    if (!input || !bl_job_read(job, request, input))
        return false;
    *table = &input->table;
    return true;
}

static const char *target_shares(const bl_file_run *job)
{
    const json_t *classes = json_object_get(job->summary, "classes");
    const json_t *shares = json_object_get(job->summary, "target_prior");
    const char *list = "";
    for (size_t k = 0; list && k < json_array_size(classes); k++)
        list = bl_format(job->pool, "%s%s%s=%.4g", list, k ? "," : "",
                         bl_value_words(job->pool, json_array_get(classes, k)),
                         BL_MAX(json_number_value(json_array_get(shares, k)), 0));
    return list;
}

/* After an earlier exclusion, a position among the features is no longer the index to give. */
static const char *wider_exclusion(const bl_file_run *job, const bl_table *source)
{
    const int column = (int)bl_integer_at(job->summary, "separating_feature");
    const char *name = source->column[column].name, *earlier = bl_job_text(job, &bl_exclude_option);
    if (earlier && !name)
        return NULL;
    const char *word = name ? bl_escape_name(job->pool, name) : bl_format(job->pool, "%d", column);
    return word && earlier ? bl_format(job->pool, "%s,%s", earlier, word) : word;
}

/* The call that carries out a remedy on the user's own inputs. */
static void suggest(const bl_file_run *job, const bl_table *source, const char *remedy)
{
    static const struct {
        const char *job, *repeated, *output;
    } remedies[] = {
        {"weigh covariate", SOURCE ",exclude," TARGET ",learner:method", "weights.h5"},
        {"weigh label", SOURCE ",exclude," TARGET ",learner", "weights.h5"},
        {"weigh class", SOURCE ",exclude", "weights.h5"},
        {"weigh volume", SOURCE ",exclude,group", "volume-weights.h5"},
        {"compare", SOURCE ",continuous,exclude,fold-by,learner"},
        {"train",
         "exclude,categorical,continuous,missing,learner,target:input,target-weight:weight",
         "model.h5"},
        {"diagnose", SOURCE "," TARGET ",continuous,learner,group,expect,ignore-labels"}};
    int r = 0;
    while (strcmp(remedies[r].job, remedy) != 0)
        r++;
    const bool again = strcmp(remedy, "diagnose") == 0;
    const char *exclusion = again ? wider_exclusion(job, source) : NULL;
    if (again && !exclusion)
        return;
    json_t *call = bl_job_suggest(job, remedy);
    bl_suggest_same(job, call, remedies[r].repeated);
    const ballast_option *choice = ballast_find_option(job->given->job, "learner");
    const ballast_method *learner = bl_method_named(bl_learners, bl_job_text(job, choice));
    for (int i = 0; strstr(remedies[r].repeated, "learner") && ballast_option_at(learner, i, NULL);
         i++)
        bl_suggest_same(job, call, ballast_option_at(learner, i, NULL)->name);
    bl_suggest_option(job, call, "exclude", exclusion);
    if (strcmp(remedy, "weigh class") == 0)
        bl_suggest_option(job, call, "class-shares", target_shares(job));
    if (strcmp(remedy, "compare") == 0 && source->response)
        bl_suggest_option(job, call, "metric", "balanced_rmse");
    if (strcmp(remedy, "train") == 0) {
        bl_suggest_same(job, call,
                        bl_job_has(job, &bl_target_features_option) ? "target-features:features"
                                                                    : "features");
        bl_suggest_same(job, call,
                        bl_job_has(job, &bl_target_label_option) ? "target-label:label" : "label");
    }
    bl_suggest_option(job, call, "output", remedies[r].output);
}

static bool run(bl_file_run *job)
{
    bl_input source, target_input;
    bl_input *target = bl_job_has(job, &bl_target_option) ? &target_input : NULL;
    ballast_inputs inputs = {&source.table, target ? &target->table : NULL};
    bl_job_store_words(job, !bl_job_has(job, &bl_group_option));
    if (!bl_job_open_optional_output(job) || !read_source(job, &source) ||
        (target &&
         !bl_job_read(job, without_ignored_label(job, bl_job_target_request(job, &source.table)),
                      target)) ||
        !read_beside(job,
                     (bl_read_request){.label = bl_job_text(job, &bl_group_option),
                                       .label_option = bl_group_option.name},
                     &inputs.groups) ||
        !read_beside(job,
                     (bl_read_request){.features = bl_job_text(job, &expect_option),
                                       .features_option = expect_option.name},
                     &inputs.quantity))
        return false;
    bl_table by_source = source.table;
    if (!inputs.groups && bl_label_by_source(job, &source, &by_source) &&
        by_source.classes.count > 1)
        inputs.groups = &by_source;
    if (!bl_ok(job->ctx) || !bl_job_compute(job, inputs) || !bl_job_write(job, &source, target))
        return false;
    /* These depend on how the options were written, so they are not stored. */
    const json_t *remedies = json_object_get(job->summary, "remedies");
    for (size_t i = 0; i < json_array_size(remedies); i++)
        suggest(job, &source.table, json_string_value(json_array_get(remedies, i)));
    return bl_ok(job->ctx);
}

const bl_file_job bl_diagnose_files = {
    BL_JOB_ON_FILES("diagnose", bl_diagnose_job, BL_INPUT_OPTIONS, BL_LABEL_OPTIONS,
                    &bl_continuous_option, BL_TARGET_OPTIONS, &bl_group_option, &expect_option,
                    &bl_fold_by_option, BL_OUTPUT_OPTIONS, BL_RUNNING_OPTIONS),
    run};
