#include "cli/suggest.h"

#include <string.h>

#include "base/texts.h"

const char *bl_append_flag(const bl_job *job, const char *line, const char *name, const char *value)
{
    const char *word = line && value ? bl_shell_word(job->pool, value) : NULL;
    return word ? bl_format(job->pool, "%s %s%s %s", line, name[1] ? "--" : "-", name, word) : NULL;
}

/* The words of an unquoted glob stay with their flag, since together they are one source. */
static const char *repeat_flag(const bl_job *job, const char *line, const char *name)
{
    for (int i = 0; line && i < job->flags.count; i++) {
        const char *value = bl_entry_value(job->flags.entries[i], name);
        if (!value)
            continue;
        if (job->continues[i]) {
            const char *word = bl_shell_word(job->pool, value);
            line = word ? bl_format(job->pool, "%s %s", line, word) : NULL;
        } else {
            line = bl_append_flag(job, line, strcmp(name, "input") == 0 ? "i" : name, value);
        }
    }
    return line;
}

const char *bl_repeat_flags(bl_job *job, const char *line, const char *names)
{
    char **name = bl_split(job->pool, names, ',', NULL);
    for (; name && *name; name++)
        line = repeat_flag(job, line, *name);
    return bl_ok(job->ctx) ? line : NULL;
}
