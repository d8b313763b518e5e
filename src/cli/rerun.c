#include "cli/rerun.h"

#include <string.h>

#include "cli/parse.h"
#include "cli/stopping.h"
#include "comm/collective.h"
#include "io/hdf5/stored.h"
#include "io/read/column_spec.h"

static void release_job(bl_job *job)
{
    ballast_result_destroy(job->result);
    json_decref(job->settings);
    json_decref(job->summary);
}

#define JOB(name, memory)                                                                          \
    __attribute__((cleanup(release_job))) bl_job name = {.ctx = (memory)->ctx,                     \
                                                         .pool = (memory),                         \
                                                         .settings = json_object(),                \
                                                         .summary = json_object()}

static const bl_flag *flag_of(const bl_command *command, const char *entry)
{
    const bl_flag *flags[BL_MAX_FLAGS];
    int count = bl_command_flags(command, flags);
    for (int i = 0; i < count; i++)
        if (bl_entry_value(entry, flags[i]->name))
            return flags[i];
    return NULL;
}

static bool parse_stored(bl_job *job, const json_t *stored)
{
    bl_texts words = {0};
    for (size_t i = 0; i < json_array_size(stored); i++) {
        const char *word = json_string_value(json_array_get(stored, i));
        if (!word)
            break;
        if (!bl_texts_add(job->pool, &words, word))
            return false;
    }
    if (words.count == 0 || words.count < (int64_t)json_array_size(stored))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "its record holds no command");
    if (!bl_parse_command_line(job, words.items))
        return false;
    if (!flag_of(job->command, "output"))
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "its record names %s, which writes no output",
                       job->command->name);
    for (int i = 0; i < job->flags.count; i++) {
        const bl_flag *flag = flag_of(job->command, job->flags.entries[i]);
        if (flag->role == BL_FLAG_UNSTORED)
            return bl_fail(job->ctx, BALLAST_ERR_INPUT,
                           "its record has --%s, which ballast never stores", flag->name);
    }
    return true;
}

static const char *moved_columns(bl_pool *pool, const bl_moves *moves, const char *text)
{
    int count = 0;
    bl_column_spec *specs = bl_parse_columns(pool, "a stored flag", text, &count);
    bool changed = false;
    for (int i = 0; specs && i < count; i++) {
        const char *file = specs[i].file ? bl_moved(pool, moves, specs[i].file) : NULL;
        changed |= file != specs[i].file;
        specs[i].file = file;
    }
    return !specs || !bl_ok(pool->ctx) ? NULL
           : changed                   ? bl_spell_columns(pool, specs, count)
                                       : text;
}

static const char *moved_condition(bl_pool *pool, const bl_moves *moves, const char *text)
{
    const char *column, *value;
    if (!bl_parse_condition(pool, "a stored flag", text, &column, &value))
        return NULL;
    const char *moved = moved_columns(pool, moves, column);
    return moved ? bl_format(pool, "%s%s", moved, text + strlen(column)) : NULL;
}

/* The sources of weigh volume go by the names of their inputs, in SOURCE=SHARE pairs. */
static const char *moved_shares(bl_pool *pool, const bl_moves *moves, const char *text)
{
    const char *list = "";
    for (char **pair = bl_split(pool, text, ',', NULL); list && pair && *pair; pair++) {
        char *share = strrchr(*pair, '=');
        if (!share)
            return text;
        *share++ = '\0';
        char **name = bl_split(pool, *pair, ',', NULL);
        const char *moved = name ? bl_moved(pool, moves, *name) : NULL;
        list = moved ? bl_format(pool, "%s%s%s=%s", list, *list ? "," : "", moved, share) : NULL;
    }
    return list;
}

/* What a flag's value is follows from the way that help shows it. */
static const char *moved_value(const bl_job *job, const bl_moves *moves, const bl_flag *flag,
                               const char *value)
{
    if (strcmp(flag->argument, "SPEC") == 0 || strcmp(flag->argument, "FILE") == 0)
        return bl_moved(job->pool, moves, value);
    if (strncmp(flag->argument, "COL", strlen("COL")) == 0 && strstr(value, ":/"))
        return (strchr(flag->argument, '=') ? moved_condition : moved_columns)(job->pool, moves,
                                                                               value);
    if (strcmp(flag->name, "shares") == 0 && !bl_option_given(&job->flags, "group"))
        return moved_shares(job->pool, moves, value);
    return value;
}

/* The words of a parsed job, with inputs where they are now and one flag more, or two. */
static bool spell_out(const bl_job *job, const bl_moves *moves, const char *const *outputs,
                      bl_texts *words)
{
    bl_pool *pool = job->pool;
    for (char **name = bl_split(pool, job->command->name, ' ', NULL); name && *name; name++)
        bl_texts_add(pool, words, *name);
    for (; *outputs; outputs++)
        bl_texts_add(pool, words, *outputs);
    for (int i = 0; i < job->operand_count; i++) {
        bool is_file = strncmp(job->command->operands, "FILE", strlen("FILE")) == 0;
        bl_texts_add(pool, words,
                     is_file ? bl_moved(pool, moves, job->operands[i]) : job->operands[i]);
    }
    for (int i = 0; i < job->flags.count && bl_ok(job->ctx); i++) {
        const bl_flag *flag = flag_of(job->command, job->flags.entries[i]);
        if (!job->continues[i])
            bl_texts_add(pool, words, bl_format(pool, "--%s", flag->name));
        if (flag->argument)
            bl_texts_add(
                pool, words,
                moved_value(job, moves, flag, bl_entry_value(job->flags.entries[i], flag->name)));
    }
    return bl_ok(job->ctx);
}

/* Bare words that came after "--" would be flags when spelt out again. */
static bool check_bare_words(const bl_job *job)
{
    bool plain = true;
    for (int i = 0; i < job->operand_count; i++)
        plain &= job->operands[i][0] != '-';
    for (int i = 0; i < job->flags.count; i++)
        plain &= !job->continues[i] || strchr(job->flags.entries[i], '=')[1] != '-';
    return plain ||
           bl_fail(job->ctx, BALLAST_ERR_INPUT,
                   "its record has a name that starts with a dash, which ballast never stores");
}

static bool holds_model(const bl_found_output *output)
{
    const json_t *description = json_array_get(output->descriptions, (size_t)output->lead);
    const char *dataset =
        bl_text_at(json_array_get(json_object_get(description, "digests"), 0), "dataset");
    return strncmp(dataset, "/model/", strlen("/model/")) == 0;
}

static const char *run_stored(bl_pool *pool, const bl_found_output *output, const bl_moves *moves,
                              const char *workspace)
{
    BL_SCRATCH(scratch, pool->ctx);
    JOB(stored, scratch);
    JOB(job, scratch);
    const char *path = bl_format(pool, "%s/rerun", workspace);
    const char *model = bl_format(pool, "%s/model", workspace);
    if (!path || !model || !parse_stored(&stored, json_object_get(output->settings, "words")) ||
        !check_bare_words(&stored))
        return NULL;
    bool saved = holds_model(output) && flag_of(stored.command, "save-model");
    const char *outputs[] = {"--output", path, saved ? "--save-model" : NULL, model, NULL};
    bl_texts words = {0};
    if (!spell_out(&stored, moves, outputs, &words) || !bl_parse_command_line(&job, words.items))
        return NULL;
    json_object_set_new(job.summary, "command", json_string(job.command->name));
    return !job.command->run(&job) ? NULL : saved ? model : path;
}

const char *bl_rerun(bl_pool *pool, const bl_found_output *output, const bl_moves *moves,
                     const char *workspace)
{
    /* The job's warnings are part of what it stores, so they are kept apart from ours. */
    bl_context *ctx = pool->ctx;
    json_t *warnings = ctx->warnings;
    ctx->warnings = json_array();
    const char *path = run_stored(pool, output, moves, workspace);
    bl_heed_signals(ctx);
    json_decref(ctx->warnings);
    ctx->warnings = warnings;
    if (bl_agree(ctx))
        return path;
    const char *cause = bl_format(pool, "%s", ctx->message);
    const char *version = bl_text_at(json_array_get(output->descriptions, 0), "version");
    const char *origin = strcmp(version, ballast_version()) == 0
                             ? ""
                             : bl_format(pool, " (written by ballast %s, and this is %s)", version,
                                         ballast_version());
    if (cause && origin)
        snprintf(ctx->message, sizeof ctx->message, "cannot rerun %s%s: %s", output->path, origin,
                 cause);
    return NULL;
}
