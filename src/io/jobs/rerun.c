#include "io/jobs/rerun.h"

#include <stdio.h>
#include <string.h>

#include "comm/collective.h"
#include "io/read/column_spec.h"

static const char *moved_columns(bl_pool *pool, const bl_moves *moves, const char *text)
{
    int count = 0;
    bl_column_spec *specs = bl_parse_columns(pool, "a stored option", text, &count);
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
    if (!bl_parse_condition(pool, "a stored option", text, &column, &value))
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

static const char *moved_value(const bl_options *stored, const bl_moves *moves,
                               const bl_entry *entry)
{
    const ballast_option_type type = ballast_find_option(stored->job, entry->name)->type;
    if (type == BALLAST_PATH || type == BALLAST_PATHS)
        return bl_moved(stored->pool, moves, entry->value);
    if ((type == BALLAST_COLUMNS || type == BALLAST_CONDITION) && strstr(entry->value, ":/"))
        return (type == BALLAST_CONDITION ? moved_condition : moved_columns)(stored->pool, moves,
                                                                             entry->value);
    if (strcmp(entry->name, "shares") == 0 && !bl_option_given(stored, &bl_group_option))
        return moved_shares(stored->pool, moves, entry->value);
    return entry->value;
}

static const char *word_at(const json_t *words, size_t index)
{
    return json_string_value(json_array_get(words, index));
}

static const ballast_option *operand_of(const ballast_method *job)
{
    const ballast_option *option;
    for (int i = 0;
         (option = ballast_option_at(job, i, NULL)) && !(option->flags & BALLAST_OPERAND); i++)
        continue;
    return option;
}

/* The inverse of bl_job_store_words. */
static bool read_words(const json_t *words, size_t at, bl_options *stored)
{
    const ballast_option *option = operand_of(stored->job);
    for (; at < json_array_size(words); at++) {
        const char *word = word_at(words, at);
        const bool named = word && *word == '-';
        if (named)
            option = ballast_find_option(stored->job, word + strspn(word, "-"));
        const char *value = !named                                     ? word
                            : option && option->type == BALLAST_SWITCH ? ""
                                                                       : word_at(words, ++at);
        if (!option || !value || option->flags & BALLAST_SAME_RESULT ||
            (!named && option->type != BALLAST_PATHS && bl_option_given(stored, option)))
            return bl_fail(stored->pool->ctx, BALLAST_ERR_INPUT,
                           "its record has %s, which ballast never stores there",
                           word ? word : "a word that is no text");
        if (!bl_options_add(stored, option->name, value))
            return false;
        stored->entries[stored->count - 1].continues = !named;
    }
    return true;
}

static bl_options *read_stored(bl_pool *pool, const json_t *words, const bl_moves *moves)
{
    const char *name = word_at(words, 0), *second = word_at(words, 1);
    if (!name) {
        bl_record_failure(pool->ctx, BALLAST_ERR_INPUT, "its record holds no command");
        return NULL;
    }
    if (second && !bl_method_named(bl_file_jobs, name))
        name = bl_phrase(pool, "%s %s", name, second);
    const ballast_method *job = bl_call_find_job(pool->ctx, bl_file_jobs, name);
    if (job && !bl_own_option(job, bl_output_option.name))
        bl_record_failure(pool->ctx, BALLAST_ERR_INPUT,
                          "its record names %s, which writes no output", name);
    bl_options *stored = bl_ok(pool->ctx) ? bl_options_open(pool, job, NULL) : NULL;
    if (!stored || !read_words(words, strchr(name, ' ') ? 2 : 1, stored))
        return NULL;
    for (int64_t i = 0; i < stored->count && bl_ok(pool->ctx); i++)
        stored->entries[i].value = moved_value(stored, moves, &stored->entries[i]);
    return bl_ok(pool->ctx) && bl_options_check(stored) ? stored : NULL;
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
    const char *path = bl_format(pool, "%s/rerun", workspace);
    const char *model = bl_format(pool, "%s/model", workspace);
    bl_options *stored = read_stored(scratch, json_object_get(output->settings, "words"), moves);
    if (!stored || !bl_options_add(stored, bl_output_option.name, path))
        return NULL;
    const bool saved = holds_model(output) && bl_own_option(stored->job, "save-model");
    bl_result *result =
        !saved || bl_options_add(stored, "save-model", model) ? bl_result_create(pool->ctx) : NULL;
    bl_file_run job;
    const bool done = result && bl_job_start(stored, result, &job) &&
                      ((const bl_file_job *)stored->job)->run(&job);
    ballast_result_destroy(result);
    return !done ? NULL : saved ? model : path;
}

const char *bl_rerun(const bl_file_run *caller, const bl_found_output *output,
                     const bl_moves *moves, const char *workspace)
{
    /* The job's warnings are part of what it stores, so they are kept apart from ours. */
    bl_context *ctx = caller->ctx;
    bl_pool *pool = caller->pool;
    json_t *warnings = ctx->warnings;
    ctx->warnings = json_array();
    const char *path = run_stored(pool, output, moves, workspace);
    bl_job_heed_stops(caller);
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
