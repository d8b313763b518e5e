#include "cli/suggest.h"

#include <string.h>

#include "core/texts.h"

const char *bl_append_flag(const bl_job *job, const char *line, const char *name, const char *value)
{
    const char *word = line && value ? bl_shell_word(job->pool, value) : NULL;
    return word ? bl_format(job->pool, "%s %s%s %s", line, name[1] ? "--" : "-", name, word) : NULL;
}

const char *bl_repeat_flags(bl_job *job, const char *line, const char *names)
{
    char **name = bl_split(job->pool, names, ',', NULL);
    for (; name && *name; name++) {
        const char *shown = strcmp(*name, "input") == 0 ? "i" : *name;
        for (const char **value = bl_job_list(job, *name); value && *value; value++)
            line = bl_append_flag(job, line, shown, *value);
    }
    return bl_ok(job->ctx) ? line : NULL;
}
