#include "cli/parse.h"

#include <popt.h>
#include <stdlib.h>
#include <string.h>

#include "cli/spelling.h"

enum { MAX_FLAGS = 256 };

const ballast_option bl_program_flags[] = {
    {"json", .help = "print one JSON object on standard output"},
    {"stats", .help = "add time per phase, peak memory and counts of what was sent"},
    {"quiet", .help = "show no progress"},
    {"help", .help = "show this help"},
    {0}};

typedef struct parser {
    bl_invocation *job;
    const ballast_option *flags[MAX_FLAGS];
    struct poptOption table[MAX_FLAGS + 1];
    int flag_count, given;
} parser;

static void offer(parser *state, const ballast_option *option)
{
    for (int i = 0; i < state->flag_count; i++)
        if (strcmp(state->flags[i]->name, option->name) == 0)
            return;
    if (option->flags & BALLAST_OPERAND || state->flag_count == MAX_FLAGS)
        return;
    state->flags[state->flag_count++] = option;
    state->table[state->flag_count - 1] = (struct poptOption){
        option->name, bl_flag_letter(option->name),
        option->type == BALLAST_SWITCH ? POPT_ARG_NONE : POPT_ARG_STRING, NULL, state->flag_count};
}

static bool refuse(const bl_invocation *job, const char *message)
{
    ballast_context_fail(job->context, BALLAST_ERR_INPUT, message);
    return false;
}

/* flag is the last one before a bare word, if any. */
static bool accept_bare_word(parser *state, const ballast_option *flag, const char *word)
{
    bl_invocation *job = state->job;
    const bool continues = flag && flag->type == BALLAST_PATHS;
    const ballast_option *option = continues ? flag : bl_operand_of(job->job);
    if (!option)
        return refuse(
            job, bl_text(job, "'%s' belongs to no flag; see ballast %s --help", word, job->name));
    if (option->type != BALLAST_PATHS && bl_given(job, option->name))
        return refuse(job, bl_text(job,
                                   "%s takes one %s, with no blanks in it, and '%s' is a second; "
                                   "see ballast %s --help",
                                   job->name, bl_placeholder(option), word, job->name));
    job->options[state->given++] =
        bl_text(job, "%s%s=%s", option->name, continues ? "+" : "", word);
    return true;
}

static bool accept_flag(parser *state, int position, const char *value)
{
    bl_invocation *job = state->job;
    const ballast_option *flag = state->flags[position];
    bool *const own[] = {&job->json, &job->stats, &job->quiet, &job->help};
    if (position < BL_COUNT(own))
        return *own[position] = true;
    if (flag->type != BALLAST_SWITCH && (!*value || strncmp(value, "--", 2) == 0))
        return refuse(job, bl_text(job, "--%s has no value; write --%s %s", flag->name, flag->name,
                                   bl_placeholder(flag)));
    job->options[state->given++] =
        flag->type == BALLAST_SWITCH ? flag->name : bl_text(job, "%s=%s", flag->name, value);
    return true;
}

/* popt takes its first word for the program's name. */
static void read_words(parser *state, int count, const char **words)
{
    bl_invocation *job = state->job;
    poptContext popt = poptGetContext(NULL, count, words, state->table, POPT_CONTEXT_ARG_OPTS);
    const ballast_option *flag = NULL;
    bool ok = true;
    int code = 0;
    while (ok && (code = poptGetNextOpt(popt)) >= 0) {
        char *value = poptGetOptArg(popt);
        flag = code > 0 ? state->flags[code - 1] : flag;
        ok = code > 0 ? accept_flag(state, code - 1, value) : accept_bare_word(state, flag, value);
        free(value);
    }
    const char *typed = ok && code < -1 ? poptBadOption(popt, POPT_BADOPTION_NOALIAS) : NULL;
    const char *name =
        typed ? bl_text(job, "%.*s", (int)strcspn(typed, "="), typed) + strspn(typed, "-") : NULL;
    if (typed && code == POPT_ERROR_BADOPT && *name && !ballast_find_option(job->job, name)) {
        job->options[state->given++] = name;
        job->help = false;
    } else if (typed) {
        refuse(job,
               bl_text(job, "%s: %s; see ballast %s --help", typed, poptStrerror(code), job->name));
    }
    poptFreeContext(popt);
}

void bl_parse_command_line(bl_invocation *job, const char **words)
{
    job->name = words[0];
    if (!bl_job_named(job->name) && words[1])
        job->name = bl_text(job, "%s %s", job->name, *++words);
    job->job = bl_job_named(job->name);
    if (!job->job)
        return;
    int count = 0;
    size_t letters = 1; /* at most one flag each, as in -hk3 */
    for (; words[count]; count++)
        letters += strlen(words[count]) + 1;
    job->options = calloc(letters, sizeof *job->options);
    if (!job->options) {
        ballast_context_fail(job->context, BALLAST_ERR_MEMORY, "out of memory");
        return;
    }
    parser state = {job};
    const ballast_option *option;
    for (option = bl_program_flags; option->name; option++)
        offer(&state, option);
    for (int i = 0; (option = ballast_option_at(job->job, i, NULL)); i++)
        offer(&state, option);
    read_words(&state, count, words);
}
