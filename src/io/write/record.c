#include "io/write/record.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "io/hdf5/stored.h"
#include "io/read/file_list.h"
#include "io/read/schema.h"
#include "io/write/convention.h"
#include "io/write/object.h"
#include "io/write/object_digests.h"

enum { NUMBER_BYTES = 32, PATH_BYTES = 32, MOST_REPEATED_BYTES = 16 << 10 };

static const int64_t format_version = 1;

static const char *home_of(const bl_output *output)
{
    return output->contents->record_home ? output->contents->record_home : "";
}

static bool put_member(const bl_output *output, hid_t file, const char *name, const json_t *value)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%s/ballast/%s", home_of(output), name);
    return bl_put_json(output->ctx, file, path, value) &&
           (!*home_of(output) || bl_mark_for_anndata(output->ctx, file, path));
}

static bool add_file(bl_context *ctx, json_t *list, const char *role, const bl_shard *shard,
                     bl_digest digest, const char *const *datasets)
{
    BL_SCRATCH(scratch, ctx);
    json_t *entry =
        json_pack("{s:s, s:o, s:I, s:s}", "role", role, "name", bl_json_text(shard->name), "rows",
                  (json_int_t)shard->rows, "digest", bl_digest_text(scratch, digest));
    bool added = json_array_append_new(list, entry) == 0;
    if (added && datasets) {
        json_t *paths = json_array();
        added = json_object_set_new(entry, "datasets", paths) == 0;
        for (; added && *datasets; datasets++)
            added = json_array_append_new(paths, bl_json_text(*datasets)) == 0;
    }
    return added || bl_fail(ctx, BALLAST_ERR_MEMORY, "no memory left to list the inputs");
}

static bool add_shards(bl_context *ctx, json_t *list, const char *role, const bl_input *input,
                       int first, int end)
{
    const char *const *datasets = input->schema ? input->schema->file_sets[0]->digested : NULL;
    for (int i = first; i < end; i++)
        if (!add_file(ctx, list, role, &input->table.shards[i], input->digests[i], datasets))
            return false;
    return true;
}

static bool add_input(bl_context *ctx, json_t *list, const char *role, const bl_input *input,
                      bool with_shards)
{
    if (!input)
        return true;
    if (with_shards && !add_shards(ctx, list, role, input, 0, input->table.shard_count))
        return false;
    const bl_schema *schema = input->schema;
    for (int64_t s = 1; schema && s < schema->file_set_count; s++) {
        const bl_file_set *set = schema->file_sets[s];
        for (int i = 0; set->digests && i < set->count; i++)
            if (!add_file(ctx, list, "side", &set->shards[i], set->digests[i], set->digested))
                return false;
    }
    return true;
}

/* Those that belong to no part in particular. */
static bool add_common_inputs(const bl_output *output, json_t *list)
{
    const bl_record *record = output->record;
    return add_input(output->ctx, list, "source", record->source,
                     !output->destination->per_shard) &&
           add_input(output->ctx, list, "target", record->target, true);
}

static bool put_inputs(const bl_output *output, hid_t file, int part, bool whole)
{
    json_auto_t *list = json_array();
    return (!output->destination->per_shard ||
            add_shards(output->ctx, list, "source", output->record->source, part, part + 1)) &&
           (!whole || add_common_inputs(output, list)) && put_member(output, file, "inputs", list);
}

static bool put_digests(const bl_output *output, hid_t file, int part, const bl_digest *digests,
                        json_t *list)
{
    bl_context *ctx = output->ctx;
    BL_SCRATCH(scratch, ctx);
    for (int d = 0; d < output->contents->count; d++) {
        const bl_output_dataset *dataset = &output->contents->datasets[d];
        bool index = part == BL_INDEX_PART;
        json_int_t first = index ? 0 : bl_part_first(output, d, part);
        json_int_t rows = index ? (int64_t)dataset->dims[0] : bl_part_rows(output, d, part);
        json_t *entry = json_pack(
            "{s:o, s:I, s:I, s:s}", "dataset", bl_json_text(bl_dataset_path(output, d, part)),
            "first_row", first, "rows", rows, "digest", bl_digest_text(scratch, digests[d]));
        if (json_array_append_new(list, entry) != 0)
            return bl_fail(ctx, BALLAST_ERR_MEMORY, "no memory left to list the digests");
    }
    return put_member(output, file, "digests", list);
}

/* Numbers among the words are spelt as the job understood them, so 3e3 and 3000 give one file. */
static json_t *whole_settings(bl_context *ctx, const json_t *given)
{
    json_auto_t *settings = given ? json_deep_copy(given) : json_object();
    json_t *words = json_object_get(settings, "words");
    bool whole = settings;
    for (size_t i = 1; whole && i < json_array_size(words); i++) {
        const char *option = json_string_value(json_array_get(words, i - 1));
        const json_t *number = json_object_get(settings, option + strspn(option, "-"));
        double typed = 0;
        if (option[0] != '-' || !json_is_number(number) ||
            !bl_parse_real(json_string_value(json_array_get(words, i)), &typed) ||
            typed != json_number_value(number))
            continue;
        char text[NUMBER_BYTES];
        snprintf(text, sizeof text, "%.*g", DBL_DIG, typed);
        if (fabs(typed) < 1e15 && strtod(text, NULL) == typed)
            whole = json_array_set_new(words, i, json_string(text)) == 0;
    }
    return whole ? json_incref(settings)
                 : bl_fail_null(ctx, BALLAST_ERR_MEMORY, "no memory left to store the settings");
}

static json_t *settings_without_lists(bl_context *ctx, const json_t *given)
{
    json_auto_t *settings = json_object();
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)given, name, value)
    {
        if (!json_is_array(value) && json_object_set(settings, name, value) != 0)
            return bl_fail_null(ctx, BALLAST_ERR_MEMORY, "no memory left to store the settings");
    }
    return json_incref(settings);
}

bl_digest bl_digest_long_lists(const bl_output *output)
{
    bl_digest digest = {0};
    if (output->parts == 1)
        return digest;
    json_auto_t *lists = json_pack("[o]", whole_settings(output->ctx, output->record->settings));
    char *text = lists && add_common_inputs(output, lists)
                     ? json_dumps(lists, JSON_COMPACT | JSON_SORT_KEYS)
                     : NULL;
    if (!text)
        bl_record_failure(output->ctx, BALLAST_ERR_MEMORY, "no memory left to list the inputs");
    else if (strlen(text) > MOST_REPEATED_BYTES)
        bl_digest_add(&digest, 0, text, 1, strlen(text));
    free(text);
    return digest;
}

static bool has_long_lists(const bl_output *output)
{
    return output->lists.low != 0 || output->lists.high != 0;
}

static bool point_to_lists(const bl_output *output, hid_t file, const char *group)
{
    BL_SCRATCH(scratch, output->ctx);
    const char *pointer[] = {output->destination->per_shard ? bl_part_name(scratch, output, 0)
                                                            : BL_INDEX_NAME,
                             bl_digest_text(scratch, output->lists)};
    return bl_ok(output->ctx) &&
           bl_put_texts(output->ctx, file, group, BL_LISTS_ATTRIBUTE, pointer, BL_COUNT(pointer));
}

bool bl_put_record(const bl_output *output, hid_t file, int part, const bl_digest *digests)
{
    bl_context *ctx = output->ctx;
    const bl_contents *contents = output->contents;
    const char *version = ballast_version();
    const int64_t place[] = {part, bl_is_folder(output->destination) ? output->parts : 0};
    char group[PATH_BYTES];
    snprintf(group, sizeof group, "%s/ballast", home_of(output));
    json_auto_t *row_digests = json_array();
    const bool whole =
        !has_long_lists(output) || bl_keeps_lists(part, output->destination->per_shard);
    json_auto_t *settings =
        (whole ? whole_settings : settings_without_lists)(ctx, output->record->settings);
    if (!bl_ok(ctx) ||
        !bl_put_integers(ctx, file, "/", "ballast_format", &format_version, BL_SCALAR) ||
        !put_member(output, file, "settings", settings) ||
        !put_member(output, file, "summary", output->record->summary) ||
        !put_inputs(output, file, part, whole) ||
        !put_digests(output, file, part, digests, row_digests) ||
        !bl_put_texts(ctx, file, group, "version", &version, BL_SCALAR) ||
        !bl_put_integers(ctx, file, group, "part", place, BL_COUNT(place)) ||
        (has_long_lists(output) && !point_to_lists(output, file, group)) ||
        (contents->decorate && !contents->decorate(ctx, file, contents->decoration)))
        return false;
    json_auto_t *objects = bl_object_digests(ctx, file, row_digests, NULL);
    return objects && put_member(output, file, "objects", objects);
}
