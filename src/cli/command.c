#include "cli/command.h"

#include <math.h>
#include <string.h>

const char **bl_job_list(bl_job *job, const char *name)
{
    const char **values = BL_NEW(job->pool, const char *, job->flags.count + 1);
    size_t length = strlen(name);
    int count = 0;
    for (int i = 0; values && i < job->flags.count; i++) {
        const char *entry = job->flags.entries[i];
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            values[count++] = entry + length + 1;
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
    const json_t *value = json_object_get(job->summary, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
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
