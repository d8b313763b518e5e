#include "cli/parse.h"

#include <popt.h>
#include <stdlib.h>
#include <string.h>

#include "base/texts.h"
#include "cli/commands.h"

#define DECLARE(name) extern const bl_command bl_##name##_command;
#define POINT_AT(name) &bl_##name##_command,
BL_COMMANDS(DECLARE)

enum { NEAR_MISS = 3 };

static const bl_flag shared_flags[] = {
    {"json", NULL, "print one JSON object on standard output", BL_FLAG_UNSTORED},
    {"stats", NULL, "add time per phase, peak memory and bytes sent", BL_FLAG_UNSTORED},
    {"quiet", NULL, "show no progress", BL_FLAG_UNSTORED},
    {"help", NULL, "show this help", BL_FLAG_UNSTORED, 'h'},
    {0}};

static int by_order(const void *a, const void *b)
{
    const bl_command *left = *(const bl_command *const *)a, *right = *(const bl_command *const *)b;
    return left->order != right->order ? left->order - right->order
                                       : strcmp(left->name, right->name);
}

const bl_command *bl_command_at(int index)
{
    const bl_command *commands[] = {BL_COMMANDS(POINT_AT) NULL};
    qsort(commands, BL_COUNT(commands) - 1, sizeof(const bl_command *), by_order);
    return index < BL_COUNT(commands) ? commands[index] : NULL;
}

int bl_command_flags(const bl_command *command, const bl_flag *flags[BL_MAX_FLAGS])
{
    int count = 0;
    for (int list = 0; list <= BL_MAX_FLAG_LISTS; list++) {
        const bl_flag *flag = list < BL_MAX_FLAG_LISTS ? command->flags[list] : shared_flags;
        for (; flag && flag->name && count < BL_MAX_FLAGS; flag++) {
            int earlier = 0;
            while (earlier < count && strcmp(flags[earlier]->name, flag->name) != 0)
                earlier++;
            if (earlier == count)
                flags[count++] = flag;
        }
    }
    return count;
}

static bool refuse_command(const bl_job *job, const char *one_word, const char *two_words)
{
    const char *family = "", *nearest = NULL;
    int least = NEAR_MISS;
    const bl_command *command;
    for (int i = 0; family && (command = bl_command_at(i)); i++) {
        const char *space = strchr(command->name, ' ');
        if (space && strncmp(command->name, one_word, strlen(one_word)) == 0 &&
            command->name + strlen(one_word) == space)
            family = bl_format(job->pool, "%s%s%s", family, *family ? "," : "", space);
        int distance = bl_name_distance(command->name, space ? two_words : one_word);
        if (distance < least) {
            least = distance;
            nearest = command->name;
        }
    }
    if (family && *family)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "'%s' must be followed by one of%s", one_word,
                       family);
    if (nearest)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "there is no command '%s'; did you mean '%s'?",
                       one_word, nearest);
    return bl_fail(job->ctx, BALLAST_ERR_INPUT, "there is no command '%s'; see ballast --help",
                   one_word);
}

/* Gives the number of words that name the command, or 0. */
static int find_command(bl_job *job, const char **words)
{
    const char *two_words = bl_format(job->pool, "%s %s", words[0], words[1] ? words[1] : "");
    if (!two_words)
        return 0;
    for (int i = 0; (job->command = bl_command_at(i)); i++) {
        if (strcmp(job->command->name, words[0]) == 0)
            return 1;
        if (strcmp(job->command->name, two_words) == 0)
            return 2;
    }
    refuse_command(job, words[0], two_words);
    return 0;
}

typedef struct parser {
    bl_job *job;
    const bl_flag *flags[BL_MAX_FLAGS];
    int flag_count;
    const char **given; /* "name=value" */
    int given_count;
} parser;

static bool refuse_flag(const parser *state, const char *typed, int error)
{
    bl_context *ctx = state->job->ctx;
    const char *command = state->job->command->name;
    if (error != POPT_ERROR_BADOPT)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "%s: %s; see ballast %s --help", typed,
                       poptStrerror(error), command);
    char **name = bl_split(state->job->pool, typed + strspn(typed, "-"), '=', NULL);
    for (int allowed = 1; name && allowed < NEAR_MISS && strlen(*name) > NEAR_MISS; allowed++) {
        for (int i = 0; i < state->flag_count; i++) {
            if (bl_name_distance(*name, state->flags[i]->name) <= allowed)
                return bl_fail(ctx, BALLAST_ERR_INPUT, "%s has no flag %s; did you mean --%s?",
                               command, typed, state->flags[i]->name);
        }
    }
    return bl_fail(ctx, BALLAST_ERR_INPUT, "%s has no flag %s; see ballast %s --help", command,
                   typed, command);
}

static bool accept_operand(bl_job *job, const char *word)
{
    if (!job->command->operands)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                       "'%s' belongs to no flag; see ballast %s --help", word, job->command->name);
    job->operands[job->operand_count++] = bl_format(job->pool, "%s", word);
    return bl_ok(job->ctx);
}

static bool accept_flag(parser *state, const bl_flag *flag, const char *value)
{
    bl_job *job = state->job;
    if (value && (!*value || strncmp(value, "--", 2) == 0))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "--%s has no value; write --%s %s", flag->name,
                       flag->name, flag->argument);
    const char *entry = value ? bl_format(job->pool, "%s=%s", flag->name, value) : flag->name;
    if (!entry)
        return false;
    state->given[state->given_count++] = entry;
    return flag->role != BL_FLAG_OPTION || bl_job_add_option(job, entry);
}

/* popt takes its first word for the program's name. */
static bool read_words(parser *state, int count, const char **words)
{
    struct poptOption table[BL_MAX_FLAGS + 1] = {{0}};
    for (int i = 0; i < state->flag_count; i++) {
        const bl_flag *flag = state->flags[i];
        table[i] =
            (struct poptOption){flag->name, flag->letter,
                                flag->argument ? POPT_ARG_STRING : POPT_ARG_NONE, NULL, i + 1};
    }
    poptContext popt = poptGetContext(NULL, count, words, table, POPT_CONTEXT_ARG_OPTS);
    const bl_flag *flag = NULL;
    bool ok = true;
    int code = 0;
    while (ok && (code = poptGetNextOpt(popt)) >= 0) {
        char *value = poptGetOptArg(popt);
        if (code > 0)
            flag = state->flags[code - 1];
        state->job->continues[state->given_count] = code == 0;
        if (code > 0 || (flag && flag->repeatable))
            ok = accept_flag(state, flag, flag->argument ? value : NULL);
        else
            ok = accept_operand(state->job, value);
        free(value);
    }
    if (ok && code < -1)
        ok = refuse_flag(state, poptBadOption(popt, POPT_BADOPTION_NOALIAS), code);
    poptFreeContext(popt);
    return ok;
}

static json_t *json_texts(const char **texts)
{
    json_t *list = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(list, bl_json_text(*texts));
    return list;
}

/* A bare word that starts with a dash can only be a path, given after "--". */
static void add_bare_word(bl_pool *pool, json_t *words, const char *word)
{
    json_array_append_new(words, bl_json_text(*word == '-' ? bl_format(pool, "./%s", word) : word));
}

static void add_flag_words(bl_job *job, const bl_flag *flag, bool grouped, json_t *words)
{
    json_auto_t *name = json_sprintf("%s%s", flag->name[1] ? "--" : "-", flag->name);
    if (!flag->repeatable) {
        json_array_append(words, name);
        if (flag->argument)
            json_array_append_new(words, bl_json_text(bl_job_text(job, flag->name, "")));
        return;
    }
    bool first = true;
    for (int i = 0; i < job->flags.count; i++) {
        const char *value = bl_entry_value(job->flags.entries[i], flag->name);
        if (value && (first || (grouped && !job->continues[i]))) {
            json_array_append(words, name);
            json_array_append_new(words, bl_json_text(value));
            first = false;
        } else if (value) {
            add_bare_word(job->pool, words, value);
        }
    }
}

static void store_words(bl_job *job, bool grouped)
{
    json_t *words = json_array();
    char **name = bl_split(job->pool, job->command->name, ' ', NULL);
    for (; name && *name; name++)
        json_array_append_new(words, json_string(*name));
    for (int i = 0; i < job->operand_count; i++)
        add_bare_word(job->pool, words, job->operands[i]);
    const bl_flag *flags[BL_MAX_FLAGS];
    int count = bl_command_flags(job->command, flags);
    for (int i = 0; i < count; i++)
        if (flags[i]->role != BL_FLAG_UNSTORED && bl_option_given(&job->flags, flags[i]->name))
            add_flag_words(job, flags[i], grouped && strcmp(flags[i]->name, "input") == 0, words);
    json_object_set_new(job->settings, "words", words);
}

void bl_store_input_groups(bl_job *job)
{
    store_words(job, true);
}

/* In the order of the flag lists, so that the order of typing leaves no trace in outputs. */
static void store_settings(const parser *state)
{
    bl_job *job = state->job;
    json_object_set_new(job->settings, "command", json_string(job->command->name));
    store_words(job, false);
    if (job->operand_count > 0)
        json_object_set_new(job->settings, "operands", json_texts(job->operands));
    for (int i = 0; i < state->flag_count; i++) {
        const bl_flag *flag = state->flags[i];
        if (flag->role == BL_FLAG_UNSTORED || !bl_option_given(&job->flags, flag->name))
            continue;
        json_t *value = flag->repeatable ? json_texts(bl_job_list(job, flag->name))
                        : flag->argument ? bl_json_text(bl_job_text(job, flag->name, ""))
                                         : json_true();
        json_object_set_new(job->settings, flag->name, value);
    }
}

bool bl_parse_command_line(bl_job *job, const char **words)
{
    int name_words = find_command(job, words);
    if (name_words == 0)
        return false;
    words += name_words - 1;
    int count = 0;
    int64_t letters = 0; /* at most one flag each, as in -hk3 */
    for (; words[count]; count++)
        letters += (int64_t)strlen(words[count]) + 1;

    parser state = {.job = job, .given = BL_NEW(job->pool, const char *, letters)};
    state.flag_count = bl_command_flags(job->command, state.flags);
    job->operands = BL_NEW(job->pool, const char *, count);
    job->options = BL_NEW(job->pool, const char *, 1);
    job->continues = BL_NEW(job->pool, bool, letters);
    if (!state.given || !job->operands || !job->options || !job->continues ||
        !read_words(&state, count, words) ||
        !bl_options_open(job->ctx, job->pool, state.given, NULL, &job->flags))
        return false;
    store_settings(&state);
    return bl_ok(job->ctx);
}
