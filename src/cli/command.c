#include "cli/command.h"

#include <stdarg.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/summary.h"

#define DECLARE(name) extern const bl_command bl_##name##_command;
#define POINT_AT(name) &bl_##name##_command,
BL_COMMANDS(DECLARE)

const bl_command *bl_command_for(const ballast_method *job)
{
    static const bl_command plain = {.usage = "[FLAGS]", .examples = "", .print = bl_print_verdict};
    static const bl_command *const commands[] = {BL_COMMANDS(POINT_AT)};
    for (int i = 0; i < BL_COUNT(commands); i++)
        if (strcmp(commands[i]->name, job->name) == 0)
            return commands[i];
    return &plain;
}

const char *bl_given(const bl_invocation *job, const char *name)
{
    const char *last = NULL;
    const size_t length = strlen(name);
    for (const char **each = job->options; each && *each; each++)
        if (strncmp(*each, name, length) == 0 && strchr("=", (*each)[length]))
            last = *each + length + ((*each)[length] == '=');
    return last;
}

const char *bl_text(const bl_invocation *job, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        ballast_context_fail(job->context, BALLAST_ERR_MEMORY, "out of memory");
    return length < 0 ? "" : text;
}
