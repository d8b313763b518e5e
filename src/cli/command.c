#include "cli/command.h"

#include <stdarg.h>
#include <string.h>

#include "cli/commands.h"

#define DECLARE(name) extern const bl_command bl_##name##_command;
#define POINT_AT(name) &bl_##name##_command,
BL_COMMANDS(DECLARE)

const bl_command *bl_command_for(const ballast_method *job)
{
    static const bl_command plain = {.usage = "[FLAGS]", .examples = ""};
    static const bl_command *const commands[] = {BL_COMMANDS(POINT_AT)};
    for (int i = 0; i < BL_COUNT(commands); i++)
        if (strcmp(commands[i]->name, job->name) == 0)
            return commands[i];
    return &plain;
}

const ballast_method *bl_job_named(const char *name)
{
    const ballast_method *const *each = ballast_file_jobs();
    while (*each && strcmp((*each)->name, name) != 0)
        each++;
    return *each;
}

const ballast_option *bl_operand_of(const ballast_method *job)
{
    const ballast_option *option;
    for (int i = 0; (option = ballast_option_at(job, i, NULL)); i++)
        if (option->flags & BALLAST_OPERAND)
            break;
    return option;
}

const char *bl_placeholder(const ballast_option *option)
{
    static const char *const usual[] = {[BALLAST_INTEGER] = "N",
                                        [BALLAST_REAL] = "X",
                                        [BALLAST_METHOD] = "NAME",
                                        [BALLAST_CHAIN] = "NAME",
                                        [BALLAST_TEXT] = "TEXT",
                                        [BALLAST_LIST] = "LIST",
                                        [BALLAST_PATH] = "PATH",
                                        [BALLAST_PATHS] = "SPEC",
                                        [BALLAST_COLUMNS] = "COL[,COL...]",
                                        [BALLAST_CONDITION] = "COL=VALUE"};
    return option->placeholder              ? option->placeholder
           : option->type == BALLAST_CHOICE ? option->words
                                            : usual[option->type];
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
