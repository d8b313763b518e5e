#include "cli/command.h"

const char *bl_job_text(const bl_job *job, const char *name, const char *fallback)
{
    bl_options given = job->flags;
    return bl_option_text(&given, name, fallback);
}

const char **bl_job_list(bl_job *job, const char *name)
{
    const char **values = BL_NEW(job->pool, const char *, job->flags.count + 1);
    int count = 0;
    for (int i = 0; values && i < job->flags.count; i++) {
        const char *value = bl_entry_value(job->flags.entries[i], name);
        if (value)
            values[count++] = value;
    }
    return count > 0 ? values : NULL;
}

bool bl_job_add_option(bl_job *job, const char *option)
{
    int64_t count = 0;
    while (job->options[count])
        count++;
    const char **options =
        bl_grow(job->pool, job->options, &(int64_t){count}, count + 2, sizeof *options);
    if (!options || !option)
        return false;
    options[count] = option;
    job->options = options;
    return true;
}

double bl_job_number(const bl_job *job, const char *key)
{
    return bl_number_at(job->summary, key);
}

static void add_warnings(json_t *list, json_t *more)
{
    for (size_t i = 0; i < json_array_size(more); i++) {
        size_t at = 0;
        while (at < json_array_size(list) &&
               !json_equal(json_array_get(list, at), json_array_get(more, i)))
            at++;
        if (at == json_array_size(list))
            json_array_append(list, json_array_get(more, i));
    }
}

void bl_job_collect(bl_job *job)
{
    json_t *warnings = json_array();
    add_warnings(warnings, json_object_get(job->summary, "warnings"));
    if (job->result) {
        add_warnings(warnings, json_object_get(job->result->summary, "warnings"));
        json_object_update_missing(job->summary, job->result->summary);
        json_object_update(job->settings, job->result->settings);
    }
    add_warnings(warnings, job->ctx->warnings);
    json_object_set_new(job->summary, "warnings", warnings);
}
