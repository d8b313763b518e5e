#include "io/read/inspect.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "io/jobs/job.h"

enum { NEIGHBORS = 5 };

static const ballast_option features_option = BL_TEXT_OPTION(
    "features", NULL, BALLAST_COLUMNS, NULL, "check these features rather than guess them");
static const ballast_option label_option =
    BL_COLUMN_OPTION("label", NULL, "count the classes of this column rather than guess one");

static const char *unused_name(bl_pool *pool, const char *stem)
{
    const char *name = bl_format(pool, "%s.h5", stem);
    for (int copy = 2; name && access(name, F_OK) == 0; copy++)
        name = bl_format(pool, "%s-%d.h5", stem, copy);
    return name;
}

static void add_reading(const bl_file_run *job, json_t *call, const bl_read_request *request,
                        bool labelled)
{
    for (const char *const *spec = request->specs; *spec; spec++)
        bl_suggest_option(job, call, "input", *spec);
    if (strcmp(request->features, bl_features_option.fallback) != 0)
        bl_suggest_option(job, call, "features", request->features);
    bl_suggest_option(job, call, "exclude", request->exclude);
    if (labelled && !bl_same_text(request->label, bl_label_option.fallback))
        bl_suggest_option(job, call, "label", request->label);
}

/* Both jobs run whatever the values are, which inspect has not read. */
static void suggest(const bl_file_run *job, const bl_inspection *found)
{
    const bool balance = found->classes_with_rows > 1;
    json_t *call = bl_job_suggest(job, balance ? "resample" : "neighbors");
    bl_suggest_option(job, call, "methods", balance ? "over" : NULL);
    add_reading(job, call, &found->request, balance);
    if (!balance) {
        bl_suggest_option(job, call, "k",
                          bl_format(job->pool, "%" PRId64, BL_MIN(NEIGHBORS, found->rows - 1)));
        bl_suggest_option(job, call, "missing", "impute");
    }
    bl_suggest_option(job, call, "output",
                      unused_name(job->pool, balance ? "balanced" : "neighbors"));
}

static bool run(bl_file_run *job)
{
    const bl_read_request request = {.specs = bl_option_list(job->given, &bl_input_option),
                                     .features = bl_job_text(job, &features_option),
                                     .exclude = bl_job_text(job, &bl_exclude_option),
                                     .label = bl_job_text(job, &label_option)};
    if (!request.specs)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "no input was named; add {input=SPEC}");
    bl_phase(job->ctx, "read");
    bl_inspection found;
    if (!bl_inspect(job->pool, &request, job->summary, &found))
        return false;
    if (found.request.label)
        bl_result_set(job->result, "label", bl_json_text(found.request.label));
    if (!found.request.features)
        return true;
    bl_result_set(job->result, "features", bl_json_text(found.request.features));
    bl_result_set(job->result, "read_with", json_array());
    add_reading(job, json_object_get(job->summary, "read_with"), &found.request, true);
    if (found.rows > 1)
        suggest(job, &found);
    return bl_ok(job->ctx);
}

const bl_file_job bl_inspect_files = {
    {"inspect", BALLAST_JOB, "what is in a file, and the options that would read it",
     .options = BL_OPTIONS(&bl_input_option, &features_option, &bl_exclude_option, &label_option)},
    run};
