#include "io/write/record.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "io/read/schema.h"
#include "io/write/convention.h"
#include "io/write/object.h"
#include "io/write/object_digests.h"

enum { NUMBER_BYTES = 32, PATH_BYTES = 32 };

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

/* only_shard is the one file of input to list, or negative for all. */
static bool add_input(bl_context *ctx, json_t *list, const char *role, const bl_input *input,
                      int only_shard)
{
    if (!input)
        return true;
    const bl_schema *schema = input->schema;
    const char *const *datasets = schema ? schema->file_sets[0]->digested : NULL;
    for (int i = 0; i < input->table.shard_count; i++)
        if ((only_shard < 0 || i == only_shard) &&
            !add_file(ctx, list, role, &input->table.shards[i], input->digests[i], datasets))
            return false;
    for (int64_t s = 1; schema && s < schema->file_set_count; s++) {
        const bl_file_set *set = schema->file_sets[s];
        for (int i = 0; set->digests && i < set->count; i++)
            if (!add_file(ctx, list, "side", &set->shards[i], set->digests[i], set->digested))
                return false;
    }
    return true;
}

static bool put_inputs(const bl_output *output, hid_t file, int part)
{
    bl_context *ctx = output->ctx;
    int only_shard = output->destination->per_shard ? part : -1;
    json_auto_t *list = json_array();
    return add_input(ctx, list, "source", output->record->source, only_shard) &&
           add_input(ctx, list, "target", output->record->target, -1) &&
           put_member(output, file, "inputs", list);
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
static bool put_settings(const bl_output *output, hid_t file, const json_t *given)
{
    bl_context *ctx = output->ctx;
    json_auto_t *settings = json_deep_copy(given);
    json_t *words = json_object_get(settings, "words");
    bool whole = settings || !given;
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
    return whole ? put_member(output, file, "settings", settings)
                 : bl_fail(ctx, BALLAST_ERR_MEMORY, "no memory left to store the settings");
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
    if (!bl_put_integers(ctx, file, "/", "ballast_format", &format_version, BL_SCALAR) ||
        !put_settings(output, file, output->record->settings) ||
        !put_member(output, file, "summary", output->record->summary) ||
        !put_inputs(output, file, part) || !put_digests(output, file, part, digests, row_digests) ||
        !bl_put_texts(ctx, file, group, "version", &version, BL_SCALAR) ||
        !bl_put_integers(ctx, file, group, "part", place, BL_COUNT(place)) ||
        (contents->decorate && !contents->decorate(ctx, file, contents->decoration)))
        return false;
    json_auto_t *objects = bl_object_digests(ctx, file, row_digests, NULL);
    return objects && put_member(output, file, "objects", objects);
}
