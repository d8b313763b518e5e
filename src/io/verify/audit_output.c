/* The part of io/verify/audit.h that checks the output itself. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "comm/collective.h"
#include "io/hdf5/stored.h"
#include "io/read/file_list.h"
#include "io/verify/audit_claims.h"
#include "io/write/object_digests.h"
#include "io/write/record.h"

enum { MAX_PARTS = 1 << 24 };

void bl_found_output_release(bl_found_output *output)
{
    json_decref(output->descriptions);
    json_decref(output->settings);
}

static bool has_kind(const char *path, mode_t kind)
{
    struct stat status;
    return path && stat(path, &status) == 0 && (status.st_mode & S_IFMT) == kind;
}

static const char *member_of(bl_pool *pool, const char *folder, const char *name)
{
    size_t length = strlen(folder);
    while (length > 0 && folder[length - 1] == '/')
        length--;
    return bl_format(pool, "%.*s/%s", (int)length, folder, name);
}

bool bl_add_outputs_at(bl_pool *pool, const char *path, bl_texts *outputs)
{
    const char *source = member_of(pool, path, "source"), *target = member_of(pool, path, "target");
    if (has_kind(source, S_IFDIR) && has_kind(target, S_IFDIR))
        return bl_texts_add(pool, outputs, source) && bl_texts_add(pool, outputs, target);
    return bl_ok(pool->ctx) && bl_texts_add(pool, outputs, path);
}

static bool list_files(bl_pool *pool, bl_found_output *output)
{
    if (!output->folder)
        return bl_texts_add(pool, &output->files, output->path);
    bl_file_list list;
    const char *index = member_of(pool, output->path, BL_INDEX_NAME);
    if (!index || !bl_list_files(pool, (const char *[]){output->path, NULL}, &list))
        return false;
    output->files = list.paths;
    for (int64_t i = 0; i < list.paths.count; i++)
        if (strcmp(list.paths.items[i], index) == 0)
            return true;
    return !has_kind(index, S_IFREG) || bl_texts_add(pool, &output->files, index);
}

/* False if the record itself is among what changed. */
static bool compare_objects(bl_pool *pool, const char *name, json_t *recorded, json_t *actual,
                            bl_texts *found)
{
    static const char *const record[] = {"/ballast", "/ballast/settings", "/ballast/inputs",
                                         "/ballast/digests"};
    const char *path;
    json_t *digest;
    json_object_foreach(recorded, path, digest)
    {
        const json_t *now = json_object_get(actual, path);
        if (!json_equal(digest, now))
            BL_NOTE(pool, found, "%s in %s: %s", path, name,
                    now ? "its attributes, type, shape or content have changed" : "it is missing");
    }
    json_object_foreach(actual, path, digest)
    {
        if (!json_object_get(recorded, path))
            BL_NOTE(pool, found, "%s in %s: it was added later", path, name);
    }
    bool sound = true;
    for (int i = 0; i < BL_COUNT(record); i++)
        sound &=
            json_equal(json_object_get(recorded, record[i]), json_object_get(actual, record[i]));
    return sound;
}

static json_t *describe_file(bl_context *ctx, hid_t file, const char *name, json_t *digests,
                             const json_t *objects)
{
    BL_SCRATCH(scratch, ctx);
    int64_t numbers = 0, versions = 0;
    const char *record = bl_record_path(scratch, file, "/ballast");
    const double *place = bl_h5_reals(scratch, file, record, "part", &numbers);
    const char **version = bl_h5_texts(scratch, file, record, "version", &versions);
    if (numbers != 2 || versions != 1 ||
        !(place[0] >= BL_INDEX_PART && place[0] < BL_MAX(place[1], 1) && place[1] >= 0 &&
          place[1] <= MAX_PARTS))
        return bl_fail_null(ctx, BALLAST_ERR_INPUT, "%s: its record is damaged", name);
    json_auto_t *settings = bl_stored_json(ctx, name, "settings");
    bool per_shard = json_object_get(settings, "per-shard");
    json_auto_t *inputs = per_shard ? bl_stored_json(ctx, name, "inputs") : NULL;
    const char *lists = bl_find_lists(scratch, name).digest;
    json_t *job = json_sprintf("%.0f %s %s %s %zu", place[1],
                               *lists ? lists : bl_text_at(objects, "/ballast/settings"),
                               bl_text_at(objects, "/ballast/summary"),
                               *lists || per_shard ? "" : bl_text_at(objects, "/ballast/inputs"),
                               json_array_size(digests));
    json_t *description = json_pack(
        "{s:i, s:i, s:o, s:O, s:o, s:O*, s:b}", "part", (int)place[0], "parts", (int)place[1],
        "version", bl_json_text(*version), "digests", digests, "job", job, "source",
        json_array_get(inputs, 0), "abridged", *lists && !bl_keeps_lists((int)place[0], per_shard));
    if (!description)
        bl_record_failure(ctx, BALLAST_ERR_MEMORY, "no memory left for the record of %s", name);
    return description;
}

/* NULL after a failure, or a finding that the record has changed. */
static json_t *examine_file(bl_pool *pool, const char *name, bl_texts *found)
{
    bl_context *ctx = pool->ctx;
    BL_HANDLE file = bl_h5_open(ctx, name);
    if (file < 0)
        return NULL;
    json_auto_t *digests = bl_stored_json(ctx, name, "digests");
    json_auto_t *recorded = bl_stored_json(ctx, name, "objects");
    if (!json_is_array(digests) || !json_is_object(recorded))
        return bl_fail_null(ctx, BALLAST_ERR_INPUT, "%s: %s", name,
                            H5Aexists(file, "ballast_format") != 0
                                ? "its record is damaged"
                                : "ballast did not write it, so it has no record to check");
    json_auto_t *actual = bl_object_digests(ctx, file, digests, recorded);
    if (!actual && ctx->status == BALLAST_ERR_INPUT)
        bl_note_fault(pool, name, found);
    return actual && compare_objects(pool, name, recorded, actual, found)
               ? describe_file(ctx, file, name, digests, recorded)
               : NULL;
}

static bool describe_files(bl_audit *audit, bl_found_output *output)
{
    bl_context *ctx = audit->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_texts found = {0}, own = {0}, all = {0};
    const bl_layout share = bl_even_share(ctx, output->files.count);
    for (int64_t i = share.first; i < share.first + share.count; i++) {
        json_auto_t *description = examine_file(scratch, output->files.items[i], &found);
        char *text =
            json_dumps(description ? description : json_null(), JSON_COMPACT | JSON_ENCODE_ANY);
        bool kept =
            bl_note_fault(scratch, NULL, &found) && BL_NOTE(scratch, &own, "%s", text ? text : "");
        free(text);
        if (!kept)
            return false;
    }
    if (!bl_texts_gather(audit->pool, &found, &audit->differences) ||
        !bl_texts_gather(scratch, &own, &all))
        return false;
    output->descriptions = json_array();
    for (int64_t i = 0; i < all.count; i++)
        if (json_array_append_new(output->descriptions,
                                  json_loads(all.items[i], JSON_DECODE_ANY, NULL)))
            return bl_fail(ctx, BALLAST_ERR_MEMORY, "no memory left for the records of %s",
                           output->path);
    return true;
}

/* A file of the job that most files are from, so that a stray one is the one to be named. */
static int64_t choose_lead(const json_t *descriptions)
{
    int64_t lead = -1, margin = 0;
    for (size_t i = 0; i < json_array_size(descriptions); i++) {
        const json_t *job = json_object_get(json_array_get(descriptions, i), "job");
        if (!job)
            continue;
        if (margin == 0)
            lead = (int64_t)i;
        margin +=
            json_equal(job, json_object_get(json_array_get(descriptions, (size_t)lead), "job"))
                ? 1
                : -1;
    }
    return lead;
}

static const char *part_name(bl_pool *pool, const bl_found_output *output, int64_t part)
{
    const char *name =
        part == BL_INDEX_PART ? BL_INDEX_NAME : bl_format(pool, BL_PART_NAME, (int)part);
    return name ? member_of(pool, output->path, name) : NULL;
}

/* Why a file with a sound record has no place in its folder; NULL if it has. */
static const char *misplacement(bl_pool *pool, const bl_found_output *output, size_t i, bool *seen)
{
    const json_t *description = json_array_get(output->descriptions, i);
    const json_t *lead = json_array_get(output->descriptions, (size_t)output->lead);
    int64_t part = bl_integer_at(description, "part");
    if (strcmp(bl_text_at(description, "job"), bl_text_at(lead, "job")) != 0)
        return "it is from another job than the rest of the folder";
    const char *name = part_name(pool, output, part);
    if (name && !json_object_get(description, "source") &&
        strcmp(name, output->files.items[i]) != 0)
        return bl_format(pool, "it was written as %s", name);
    if (seen[part])
        return "it is a second copy of another file in the folder";
    seen[part] = true;
    return NULL;
}

static bool check_folder(bl_audit *audit, bl_found_output *output)
{
    bl_pool *pool = audit->pool;
    const json_t *lead = json_array_get(output->descriptions, (size_t)output->lead);
    const int64_t parts = bl_integer_at(lead, "parts");
    const bool per_shard = json_object_get(lead, "source");
    if (parts == 0)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "%s holds separate outputs, such as %s, and not the parts of one; name them "
                       "one by one",
                       output->path, output->files.items[output->lead]);
    bool *places = BL_NEW(pool, bool, parts + 1);
    if (!places)
        return false;
    bool *seen = places - BL_INDEX_PART;
    for (size_t i = 0; i < json_array_size(output->descriptions); i++) {
        const char *why = json_is_object(json_array_get(output->descriptions, i))
                              ? misplacement(pool, output, i, seen)
                              : NULL;
        if (why)
            BL_NOTE(pool, &audit->differences, "%s: %s", output->files.items[i], why);
    }
    for (int64_t part = per_shard ? 0 : BL_INDEX_PART; part < parts && bl_ok(pool->ctx); part++) {
        const char *name = seen[part] ? NULL : part_name(pool, output, part);
        if (name && per_shard)
            BL_NOTE(pool, &audit->differences,
                    "%s: it lacks the file for input %" PRId64 " of %" PRId64, output->path,
                    part + 1, parts);
        else if (name && !has_kind(name, S_IFREG))
            BL_NOTE(pool, &audit->differences, "%s: it is missing", name);
    }
    return bl_ok(pool->ctx);
}

bool bl_audit_records(bl_audit *audit, const char *path, bl_found_output *output)
{
    *output = (bl_found_output){path, has_kind(path, S_IFDIR)};
    if (!list_files(audit->pool, output) || !describe_files(audit, output))
        return false;
    audit->files += output->files.count;
    output->lead = choose_lead(output->descriptions);
    return output->lead < 0 || !output->folder || check_folder(audit, output);
}

static const char *whole_record_in(const bl_found_output *output, const json_t *job)
{
    for (size_t i = 0; i < json_array_size(output->descriptions); i++) {
        const json_t *description = json_array_get(output->descriptions, i);
        if (json_equal(json_object_get(description, "job"), job) &&
            json_is_false(json_object_get(description, "abridged")))
            return output->files.items[i];
    }
    return NULL;
}

bool bl_find_whole_record(bl_audit *audit, bl_found_output *output)
{
    bl_pool *pool = audit->pool;
    const char *lead = output->files.items[output->lead];
    const json_t *job =
        json_object_get(json_array_get(output->descriptions, (size_t)output->lead), "job");
    output->whole = whole_record_in(output, job);
    if (!output->whole) {
        const char *path = pool->ctx->rank == 0 ? bl_find_lists(pool, lead).path : "";
        BL_FOUND_OUTPUT(beside);
        if (!(path = bl_broadcast_copy(pool, path, &(int64_t){(int64_t)strlen(path) + 1})) ||
            !bl_audit_records(&(bl_audit){pool}, path, &beside))
            return false;
        if (!(output->whole = whole_record_in(&beside, job)))
            return BL_NOTE(pool, &audit->differences, "%s",
                           bl_phrase(pool,
                                     "%s: its inputs are listed in %s, which is missing, damaged "
                                     "or from another job; put that back, or add {no-inputs}",
                                     output->path, path));
    }
    output->settings = bl_shared_json(pool->ctx, output->whole, "settings");
    return bl_ok(pool->ctx);
}

bool bl_audit_rows(bl_audit *audit, const bl_found_output *output)
{
    BL_SCRATCH(scratch, audit->pool->ctx);
    json_auto_t *lists = json_array();
    bl_claim *claims = NULL;
    int64_t count = 0, capacity = 0;
    for (int64_t i = 0; i < output->files.count; i++) {
        const char *file = output->files.items[i];
        const json_t *description = json_array_get(output->descriptions, (size_t)i);
        /* The rows that an index shows are those of the parts beside it. */
        if (output->folder && bl_integer_at(description, "part") == BL_INDEX_PART)
            continue;
        const json_t *digests = json_object_get(description, "digests");
        audit->rows += bl_integer_at(json_array_get(digests, 0), "rows");
        for (size_t d = 0; d < json_array_size(digests); d++) {
            const json_t *entry = json_array_get(digests, d);
            const char *path = bl_text_at(entry, "dataset");
            json_t *datasets = json_pack("[s]", path);
            if (json_array_append_new(lists, datasets) != 0)
                return bl_fail(scratch->ctx, BALLAST_ERR_MEMORY, "no memory left to check %s",
                               file);
            if (!(claims = bl_grow(scratch, claims, &capacity, count + 1, sizeof *claims)))
                return false;
            claims[count++] = (bl_claim){file,
                                         bl_format(scratch, "%s in %s", path, file),
                                         datasets,
                                         bl_integer_at(entry, "first_row"),
                                         bl_integer_at(entry, "rows"),
                                         bl_text_at(entry, "digest")};
        }
    }
    return bl_check_claims(audit, claims, count);
}
