#include "cli/remedies.h"

#include <string.h>

#include "cli/group_weights.h"
#include "cli/suggest.h"
#include "io/read/column_spec.h"

#define SOURCE_FLAGS "input,features,categorical,missing,label,weight"
#define TARGET_FLAGS "target,target-features,target-label,target-weight,fold-by"

/* These give the line with more flags; NULL on failure, or if it cannot be written. */
typedef const char *finisher(bl_job *job, const bl_table *source, const char *line);

/* Appends --name with the value of the flag `given`, or else of `fallback`, if the job has one. */
static const char *pass_as(bl_job *job, const char *line, const char *name, const char *given,
                           const char *fallback)
{
    const char **values = bl_job_list(job, given);
    if (!values && fallback)
        values = bl_job_list(job, fallback);
    for (; values && *values; values++)
        line = bl_append_flag(job, line, name, *values);
    return line;
}

static const char *add_method(bl_job *job, const bl_table *source, const char *line)
{
    (void)source;
    return pass_as(job, line, "method", "learner", NULL);
}

static const char *add_class_shares(bl_job *job, const bl_table *source, const char *line)
{
    (void)source;
    const json_t *classes = json_object_get(job->summary, "classes");
    const json_t *shares = json_object_get(job->summary, "target_prior");
    const char *list = "";
    for (size_t k = 0; list && k < json_array_size(classes); k++) {
        const double share = json_number_value(json_array_get(shares, k));
        list = bl_format(job->pool, "%s%s%s=%.4g", list, k ? "," : "",
                         bl_job_name_at(job, "classes", k), BL_MAX(share, 0));
    }
    return bl_append_flag(job, line, "class-shares", list);
}

static const char *add_target_as_input(bl_job *job, const bl_table *source, const char *line)
{
    (void)source;
    line = pass_as(job, line, "i", "target", NULL);
    line = pass_as(job, line, "features", "target-features", "features");
    line = pass_as(job, line, "label", "target-label", "label");
    return pass_as(job, line, "weight", "target-weight", NULL);
}

/* After an earlier --exclude, a position among the features is no longer the index to type. */
static const char *add_exclusion(bl_job *job, const bl_table *source, const char *line)
{
    const int column = (int)bl_job_number(job, "separating_feature");
    const char *name = source->column[column].name;
    const char *earlier = bl_job_text(job, "exclude", NULL);
    if (earlier && !name)
        return NULL;
    const char *word = name ? bl_escape_name(job->pool, name) : bl_format(job->pool, "%d", column);
    return bl_append_flag(job, line, "exclude",
                          word && earlier ? bl_format(job->pool, "%s,%s", earlier, word) : word);
}

static const struct {
    const char *command, *repeated;
    finisher *finish;
    const char *output;
} REMEDIES[] = {
    {"weigh covariate", SOURCE_FLAGS ",exclude," TARGET_FLAGS, add_method, "weights.h5"},
    {"weigh label", SOURCE_FLAGS ",exclude," TARGET_FLAGS ",learner", NULL, "weights.h5"},
    {"weigh class", SOURCE_FLAGS ",exclude", add_class_shares, "weights.h5"},
    {"weigh volume", SOURCE_FLAGS ",exclude,group", NULL, "volume-weights.h5"},
    {"compare", SOURCE_FLAGS ",exclude,fold-by,learner"},
    {"train", "exclude,categorical,missing,learner", add_target_as_input, "model.h5"},
    {"diagnose", SOURCE_FLAGS "," TARGET_FLAGS ",learner,group,expect,ignore-labels",
     add_exclusion}};

static const char *spell(bl_job *job, const bl_table *source, const char *command)
{
    int r = 0;
    while (strcmp(REMEDIES[r].command, command) != 0)
        r++;
    const char *line =
        bl_repeat_flags(job, bl_format(job->pool, "ballast %s", command), REMEDIES[r].repeated);
    if (REMEDIES[r].finish)
        line = REMEDIES[r].finish(job, source, line);
    return REMEDIES[r].output ? bl_append_flag(job, line, "o", REMEDIES[r].output) : line;
}

bool bl_spell_remedies(bl_job *job, const bl_table *source)
{
    const json_t *remedies = json_object_get(job->summary, "remedies");
    json_t *lines = json_array();
    for (size_t i = 0; i < json_array_size(remedies); i++) {
        const char *line = spell(job, source, json_string_value(json_array_get(remedies, i)));
        if (line)
            json_array_append_new(lines, bl_json_text(line));
    }
    json_object_set_new(job->summary, "next", lines);
    return bl_ok(job->ctx);
}
