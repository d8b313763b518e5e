#include "cli/spelling.h"

#include <string.h>

char bl_flag_letter(const char *name)
{
    static const char *const short_ones[] = {"input", "output", "model", "help", "k"};
    for (int i = 0; i < BL_COUNT(short_ones); i++)
        if (strcmp(name, short_ones[i]) == 0)
            return *name;
    return 0;
}

void bl_spell_flag(void *user, const char *name, const char *value, char *text, size_t room)
{
    (void)user;
    const size_t used =
        (size_t)snprintf(text, room, bl_flag_letter(name) || !name[1] ? "-%.1s%s" : "--%s%s", name,
                         value ? " " : "");
    if (value && used < room)
        ballast_shell_word(value, text + used, room - used);
}

const char *bl_word(const bl_invocation *job, const char *text)
{
    const size_t length = ballast_shell_word(text, NULL, 0);
    char *word = (char *)bl_text(job, "%*s", (int)length, "");
    if (*word)
        ballast_shell_word(text, word, length + 1);
    return word;
}

const char *bl_spell_options(const bl_invocation *job, const ballast_method *method,
                             const json_t *options, size_t first)
{
    const ballast_option *operand = bl_operand_of(method);
    json_t *line = json_string("");
    for (size_t i = first; line && i < json_array_size(options); i++) {
        const char *entry = json_string_value(json_array_get(options, i)),
                   *value = strchr(entry, '=') + 1;
        const char *name = bl_text(job, "%.*s", (int)strcspn(entry, "+="), entry);
        char flag[64] = "";
        if (value[-2] != '+' && !(operand && strcmp(name, operand->name) == 0))
            bl_spell_flag(NULL, name, NULL, flag, sizeof flag);
        const ballast_option *option = ballast_find_option(method, name);
        const bool bare = option && option->type == BALLAST_SWITCH;
        json_auto_t *before = line;
        line = json_sprintf("%s %s%s%s", json_string_value(before), flag, *flag && !bare ? " " : "",
                            bare ? "" : bl_word(job, value));
    }
    return line ? json_string_value(line) : "";
}

const char *bl_spell_call(const bl_invocation *job, const json_t *call)
{
    const char *name = json_string_value(json_array_get(call, 0));
    return bl_text(job, "ballast %s%s", name, bl_spell_options(job, bl_job_named(name), call, 1));
}
