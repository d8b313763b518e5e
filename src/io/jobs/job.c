#include "io/jobs/job.h"

#include <string.h>

#include "comm/collective.h"

static void add_word(const bl_file_run *job, json_t *words, const char *word, bool bare)
{
    /* A bare word that starts with a dash can only be a path. */
    json_array_append_new(
        words, bl_json_text(bare && *word == '-' ? bl_format(job->pool, "./%s", word) : word));
}

static void add_option_words(const bl_file_run *job, const ballast_option *option, bool grouped,
                             json_t *words)
{
    const bool operand = option->flags & BALLAST_OPERAND;
    bool named = operand;
    for (const bl_entry *each = job->given->entries; each < job->given->entries + job->given->count;
         each++) {
        if (strcmp(each->name, option->name) != 0 ||
            (option->type != BALLAST_PATHS && each->value != bl_job_text(job, option)))
            continue;
        const bool bare = named && (operand || !grouped || each->continues);
        if (!bare)
            json_array_append_new(words,
                                  json_sprintf("%s%s", option->name[1] ? "--" : "-", option->name));
        if (option->type != BALLAST_SWITCH)
            add_word(job, words, each->value, bare);
        named = true;
    }
}

/* In the order of the descriptors, so that the order of typing leaves no trace in outputs. */
void bl_job_store_words(bl_file_run *job, bool grouped)
{
    json_t *words = json_array();
    for (char **name = bl_split(job->pool, job->given->job->name, ' ', NULL); name && *name; name++)
        add_word(job, words, *name, false);
    json_object_set_new(job->result->settings, "words", words);
    json_auto_t *operands = json_array(), *flags = json_array(), *seen = json_object();
    const ballast_option *option;
    for (int i = 0; (option = ballast_option_at(job->given->job, i, NULL)); i++) {
        if (option->flags & BALLAST_SAME_RESULT || json_object_get(seen, option->name) ||
            !bl_job_has(job, option))
            continue;
        json_object_set_new(seen, option->name, json_true());
        add_option_words(job, option, grouped && option == &bl_input_option,
                         option->flags & BALLAST_OPERAND ? operands : flags);
        json_t *value = option->type == BALLAST_PATHS    ? json_array()
                        : option->type == BALLAST_SWITCH ? json_true()
                                                         : bl_json_text(bl_job_text(job, option));
        for (const char **each = option->type == BALLAST_PATHS ? bl_option_list(job->given, option)
                                                               : NULL;
             each && *each; each++)
            add_word(job, value, *each, false);
        json_object_set_new(job->result->settings, option->name, value);
    }
    json_array_extend(words, operands);
    json_array_extend(words, flags);
}

bool bl_job_start(bl_options *given, bl_result *result, bl_file_run *job)
{
    bl_context *ctx = given->pool->ctx;
    *job = (bl_file_run){ctx,
                         given->pool,
                         given,
                         bl_options_for_base(given, given->job),
                         result,
                         result->summary,
                         .should_stop = ctx->should_stop};
    job->estimate = (bl_estimate){(const bl_job *)given->job->base, job->options};
    bl_result_set(result, "command", json_string(given->job->name));
    json_object_set_new(result->settings, "command", json_string(given->job->name));
    bl_job_store_words(job, false);
    return bl_ok(ctx);
}

bool bl_job_describe_output(bl_file_run *job)
{
    const bl_destination named = {.path = bl_job_text(job, &bl_output_option),
                                  .force = bl_job_has(job, &bl_force_option),
                                  .compress = bl_job_has(job, &bl_compress_option),
                                  .per_shard = bl_job_has(job, &bl_per_shard_option),
                                  .shards = (int)bl_option_integer(job->given, &bl_shards_option)};
    if (!named.path)
        return bl_fail(job->ctx, BALLAST_ERR_INPUT, "no output was named; add {output=PATH}");
    job->estimate.output = named.path;
    job->estimate.compress = named.compress;
    job->estimate.shards = named.shards;
    return (job->destination = bl_copy(job->pool, &named, 1, sizeof named));
}

bool bl_job_open_output(bl_file_run *job)
{
    /* Inputs named outright are caught here; those behind folders and globs, once they are read. */
    return bl_job_describe_output(job) &&
           bl_check_destination(job->ctx, job->destination,
                                bl_option_list(job->given, &bl_input_option));
}

bool bl_job_open_optional_output(bl_file_run *job)
{
    return !bl_job_has(job, &bl_output_option) || bl_job_open_output(job);
}

bool bl_job_compute(bl_file_run *job, ballast_inputs inputs)
{
    /* Threads need not take turns while HDF5 is left alone. */
    const bool reads = inputs.table && inputs.table->feed;
    if (!reads)
        bl_take_turns(job->ctx, false);
    const bool done = bl_run_job(job->estimate.job, &inputs, job->options, job->result);
    if (!reads)
        bl_take_turns(job->ctx, true);
    return done;
}

bl_record bl_job_record(const bl_file_run *job, const bl_input *source, const bl_input *target)
{
    bl_phase(job->ctx, "write");
    bl_result_set(job->result, "warnings", json_copy(job->ctx->warnings));
    return (bl_record){job->result->settings, job->summary, source, target};
}

bool bl_job_write(const bl_file_run *job, const bl_input *source, const bl_input *target)
{
    if (!job->destination)
        return true;
    const bl_record record = bl_job_record(job, source, target);
    return bl_write_arrays(job->ctx, job->destination, &record, job->result->arrays,
                           job->result->array_count);
}

json_t *bl_job_suggest(const bl_file_run *job, const char *name)
{
    if (!json_object_get(job->summary, "suggested"))
        bl_result_set(job->result, "suggested", json_array());
    json_t *call = json_pack("[s]", name);
    return json_array_append_new(json_object_get(job->summary, "suggested"), call) == 0 ? call
                                                                                        : NULL;
}

void bl_suggest_option(const bl_file_run *job, json_t *call, const char *name, const char *value)
{
    const char *entry = value ? bl_format(job->pool, "%s=%s", name, value) : NULL;
    if (entry)
        json_array_append_new(call, bl_json_text(entry));
}

void bl_suggest_same(const bl_file_run *job, json_t *call, const char *names)
{
    for (char **name = bl_split(job->pool, names, ',', NULL); name && *name; name++) {
        char *passed = *name;
        const char *given = strsep(&passed, ":");
        for (const bl_entry *each = job->given->entries;
             each < job->given->entries + job->given->count; each++)
            if (strcmp(each->name, given) == 0)
                bl_suggest_option(job, call,
                                  bl_phrase(job->pool, "%s%s", passed ? passed : given,
                                            each->continues ? "+" : ""),
                                  each->value);
    }
}
