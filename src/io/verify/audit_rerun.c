/* The part of io/verify/audit.h that compares an output with its rerun. The output has been checked
 * against its record, so it is enough to compare the records. */
#include <inttypes.h>
#include <string.h>

#include "comm/collective.h"
#include "io/hdf5/stored.h"
#include "io/verify/audit_claims.h"

typedef struct comparison {
    bl_pool *pool;
    const bl_moves *moves;
    const char *file, *rerun_file;
    bl_texts found;
} comparison;

#define DIFFER(pair, ...) BL_NOTE((pair)->pool, &(pair)->found, __VA_ARGS__)

static bool names_new_place(const bl_moves *moves, const char *text)
{
    bool named = moves->from && strstr(text, moves->from);
    for (int64_t i = 0; i < moves->after.count; i++)
        named |= strstr(text, moves->after.items[i]) != NULL;
    return named;
}

/* Equal, but for texts that name a moved input, as warnings and the names of sources do. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the summary is nested */
static bool is_alike(const bl_moves *moves, json_t *old, json_t *new)
{
    if (json_equal(old, new))
        return true;
    if (!old || !new || json_typeof(old) != json_typeof(new))
        return false;
    if (json_is_string(old))
        return names_new_place(moves, json_string_value(new));
    bool alike = (json_is_array(old) || json_is_object(old)) &&
                 json_array_size(old) == json_array_size(new) &&
                 json_object_size(old) == json_object_size(new);
    for (size_t i = 0; i < json_array_size(old); i++)
        alike = alike && is_alike(moves, json_array_get(old, i), json_array_get(new, i));
    const char *key;
    json_t *value;
    json_object_foreach(old, key, value) alike =
        alike && is_alike(moves, value, json_object_get(new, key));
    return alike;
}

static void compare_summaries(comparison *pair)
{
    json_auto_t *old = bl_stored_json(pair->pool->ctx, pair->file, "summary");
    json_auto_t *new = bl_stored_json(pair->pool->ctx, pair->rerun_file, "summary");
    const char *key;
    json_t *value;
    json_object_foreach(old, key, value)
    {
        if (!is_alike(pair->moves, value, json_object_get(new, key)))
            DIFFER(pair, "the summary of %s: the rerun gives another '%s'", pair->file, key);
    }
}

/* Those of the file with this description. */
static json_t *inputs_of(bl_context *ctx, const bl_found_output *output, const json_t *description)
{
    json_t *inputs = bl_stored_json(ctx, output->whole, "inputs");
    json_t *source = json_object_get(description, "source");
    if (source)
        json_array_set(inputs, 0, source);
    return inputs;
}

/* A folder or glob may have gained files since the job ran. */
static void compare_inputs(comparison *pair, const json_t *old, const json_t *new)
{
    for (size_t i = 0; i < BL_MAX(json_array_size(old), json_array_size(new)); i++) {
        const json_t *was = json_array_get(old, i), *is = json_array_get(new, i);
        if (strcmp(bl_text_at(was, "digest"), bl_text_at(is, "digest")) != 0) {
            DIFFER(pair, "the inputs of %s: the rerun read %s where the job read %s", pair->file,
                   is ? bl_text_at(is, "name") : "nothing more",
                   was ? bl_text_at(was, "name") : "nothing more");
            return;
        }
    }
}

static bool is_record(const char *path)
{
    static const char *const record[] = {"/ballast", "/ballast/settings", "/ballast/summary",
                                         "/ballast/inputs", "/ballast/digests"};
    for (int i = 0; i < BL_COUNT(record); i++)
        if (strcmp(path, record[i]) == 0)
            return true;
    return false;
}

static void compare_contents(comparison *pair, const json_t *description,
                             const json_t *rerun_description)
{
    json_auto_t *old = bl_stored_json(pair->pool->ctx, pair->file, "objects");
    json_auto_t *new = bl_stored_json(pair->pool->ctx, pair->rerun_file, "objects");
    const json_t *digests = json_object_get(description, "digests");
    for (size_t d = 0; d < json_array_size(digests); d++)
        if (!json_equal(json_array_get(digests, d),
                        json_array_get(json_object_get(rerun_description, "digests"), d)))
            DIFFER(pair, "%s in %s: the rerun gives other rows",
                   bl_text_at(json_array_get(digests, d), "dataset"), pair->file);
    const char *path;
    json_t *digest;
    json_object_foreach(old, path, digest)
    {
        if (!is_record(path) && !json_equal(digest, json_object_get(new, path)))
            DIFFER(pair, "%s in %s: the rerun gives other attributes, type, shape or content", path,
                   pair->file);
    }
    json_object_foreach(new, path, digest)
    {
        if (!json_object_get(old, path))
            DIFFER(pair, "%s in %s: only the rerun writes it", path, pair->file);
    }
}

static const json_t *description_at(const bl_found_output *output, int64_t i)
{
    return json_array_get(output->descriptions, (size_t)i);
}

static size_t dataset_count(const bl_found_output *output)
{
    return json_array_size(json_object_get(description_at(output, output->lead), "digests"));
}

/* Of a generated pair, the source is the one with a dataset more. */
static bool open_rerun(bl_audit *own, const bl_found_output *output, const char *path,
                       bl_found_output *rerun)
{
    bl_texts paths = {0};
    if (!bl_add_outputs_at(own->pool, path, &paths))
        return false;
    for (int64_t i = 0; i < paths.count; i++) {
        bl_found_output_release(rerun);
        if (!bl_audit_records(own, paths.items[i], rerun))
            return false;
        if (own->differences.count > 0)
            return bl_fail(own->pool->ctx, BALLAST_ERR_IO, "the rerun left no sound output (%s)",
                           own->differences.items[0]);
        if (dataset_count(rerun) == dataset_count(output))
            break;
    }
    return (rerun->files.count > 0 && bl_find_whole_record(own, rerun) && rerun->whole) ||
           bl_fail(own->pool->ctx, BALLAST_ERR_IO, "the rerun left no output in %s", path);
}

bool bl_audit_rerun(bl_audit *audit, const bl_found_output *output, const char *path)
{
    bl_context *ctx = audit->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    BL_FOUND_OUTPUT(rerun);
    if (!open_rerun(&(bl_audit){scratch}, output, path, &rerun))
        return false;
    int64_t parts = bl_integer_at(description_at(output, output->lead), "parts");
    int64_t rerun_parts = bl_integer_at(description_at(&rerun, rerun.lead), "parts");
    if (parts != rerun_parts)
        return BL_NOTE(audit->pool, &audit->differences,
                       "%s: the job wrote %" PRId64 " files and the rerun %" PRId64
                       ", so an input folder has gained or lost some",
                       output->path, parts, rerun_parts);
    comparison pair = {scratch, &audit->moves};
    const bl_layout share = bl_even_share(ctx, output->files.count);
    for (int64_t i = share.first; i < share.first + share.count; i++) {
        /* In two folders the search ends where it starts. */
        int64_t twin = i % rerun.files.count,
                part = bl_integer_at(description_at(output, i), "part");
        for (int64_t tried = 0; tried < rerun.files.count &&
                                bl_integer_at(description_at(&rerun, twin), "part") != part;
             tried++)
            twin = (twin + 1) % rerun.files.count;
        pair.file = output->files.items[i];
        pair.rerun_file = rerun.files.items[twin];
        if (i == 0) {
            json_auto_t *old = inputs_of(ctx, output, description_at(output, i));
            json_auto_t *new = inputs_of(ctx, &rerun, description_at(&rerun, twin));
            compare_inputs(&pair, old, new);
        }
        compare_contents(&pair, description_at(output, i), description_at(&rerun, twin));
        if (i == 0)
            compare_summaries(&pair);
    }
    return bl_texts_gather(audit->pool, &pair.found, &audit->differences);
}
