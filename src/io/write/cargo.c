#include "io/write/cargo.h"

#include <string.h>

#include "io/read/catalog.h"
#include "io/read/conventions.h"
#include "io/read/scan.h"
#include "io/write/flat.h"

enum { MAX_LEGEND_ENTRIES = 1 << 20, LISTED_BYTES = 1600 };

bool bl_path_within(const char *path, const char *group)
{
    size_t length = strlen(group);
    return strncmp(path, group, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

unsigned bl_member_at(hid_t type, size_t offset)
{
    unsigned found = 0;
    size_t start = 0;
    int members = H5Tget_nmembers(type);
    for (unsigned m = 0; (int)m < members; m++) {
        size_t at = H5Tget_member_offset(type, m);
        if (at >= start && at <= offset) {
            found = m;
            start = at;
        }
    }
    return found;
}

/* One candidate for each dataset of the schema, in its order. */
typedef struct choice {
    bl_pool *pool;
    bl_schema *schema;
    bl_carried *candidates;
    bool *named; /* per candidate: the job read it, or --carry names it */
    bl_cargo *cargo;
} choice;

static void want(const choice *chosen, const bl_source *sources, int count)
{
    int64_t d = 0;
    for (int i = 0; i < count; i++) {
        if (!sources[i].dataset)
            continue;
        while (chosen->candidates[d].dataset != sources[i].dataset)
            d = (d + 1) % chosen->schema->dataset_count;
        chosen->candidates[d].wanted[sources[i].field] = true;
        chosen->named[d] = true;
    }
}

static bool list_candidates(choice *chosen, bool everything)
{
    const bl_schema *schema = chosen->schema;
    chosen->candidates = BL_NEW(chosen->pool, bl_carried, schema->dataset_count);
    chosen->named = BL_NEW(chosen->pool, bool, schema->dataset_count);
    if (!chosen->candidates || !chosen->named)
        return false;
    for (int64_t d = 0; d < schema->dataset_count; d++) {
        const bl_dataset *dataset = schema->datasets[d];
        bool *wanted = BL_NEW(chosen->pool, bool, dataset->format.field_count);
        if (!wanted)
            return false;
        memset(wanted, everything, (size_t)dataset->format.field_count);
        chosen->candidates[d] = (bl_carried){dataset, wanted};
    }
    const bl_source others[] = {schema->label, schema->weight, schema->fold_by, schema->time,
                                schema->split};
    want(chosen, schema->features, schema->feature_count);
    want(chosen, others, BL_COUNT(others));
    return true;
}

/* Widen the choice to whole members, less those that hold references to the input's objects. */
static bool settle_fields(bl_context *ctx, const bl_carried *carried)
{
    BL_SCRATCH(scratch, ctx);
    const bl_row_format *format = &carried->dataset->format;
    BL_HANDLE type = bl_format_type(format);
    if (!format->compound) {
        carried->wanted[0] = carried->wanted[0] && bl_can_flatten(type);
        return true;
    }
    bool *member_wanted = BL_NEW(scratch, bool, H5Tget_nmembers(type));
    unsigned *member_of = BL_NEW(scratch, unsigned, format->field_count);
    if (!member_wanted || !member_of)
        return false;
    for (int f = 0; f < format->field_count; f++) {
        member_of[f] = bl_member_at(type, format->fields[f].offset);
        member_wanted[member_of[f]] |= carried->wanted[f];
    }
    for (int f = 0; f < format->field_count; f++) {
        BL_HANDLE member = H5Tget_member_type(type, member_of[f]);
        carried->wanted[f] = member_wanted[member_of[f]] && bl_can_flatten(member);
    }
    return true;
}

static bool has_wanted_field(const bl_carried *carried)
{
    return memchr(carried->wanted, true, (size_t)carried->dataset->format.field_count) != NULL;
}

/* A dataset that the job read from another file takes the place of the input's at that path. */
static bool is_displaced(const choice *chosen, int64_t d)
{
    const bl_dataset *dataset = chosen->candidates[d].dataset;
    for (int64_t e = 0; chosen->schema->file_set_count > 1 && e < chosen->schema->dataset_count;
         e++) {
        const bl_dataset *other = chosen->candidates[e].dataset;
        if (e == d || !chosen->named[e] ||
            !(bl_path_within(other->path, dataset->path) ||
              bl_path_within(dataset->path, other->path)))
            continue;
        if (chosen->named[d])
            bl_record_failure(chosen->pool->ctx, BALLAST_ERR_INPUT,
                              "%s of %s and %s of %s would have the same place in the output; "
                              "rename one of them",
                              dataset->path, bl_reference_file(dataset->files), other->path,
                              bl_reference_file(other->files));
        return true;
    }
    return false;
}

static bool decide(const choice *chosen, int64_t d)
{
    bl_cargo *cargo = chosen->cargo;
    const bl_carried *candidate = &chosen->candidates[d];
    const bl_dataset *dataset = candidate->dataset;
    if (!settle_fields(chosen->pool->ctx, candidate))
        return false;
    if (!has_wanted_field(candidate) || bl_path_within(dataset->path, "/ballast") ||
        is_displaced(chosen, d))
        return bl_texts_add(chosen->pool, &cargo->left_out, dataset->path);
    cargo->carried[cargo->count++] = *candidate;
    for (int f = 0; f < dataset->format.field_count; f++)
        if (!candidate->wanted[f] && !bl_texts_add(chosen->pool, &cargo->left_out,
                                                   bl_format(chosen->pool, "%s:%s", dataset->path,
                                                             dataset->format.fields[f].name)))
            return false;
    return true;
}

/* Short lists that describe columns or codes rather than rows: names, as pandas and AnnData keep
 * them, tables of categories, and netCDF's coordinates. */
static bool is_legend(hid_t file, const char *path)
{
    BL_HANDLE dataset = H5Dopen2(file, path, H5P_DEFAULT);
    BL_HANDLE space = H5Dget_space(dataset);
    BL_HANDLE type = H5Dget_type(dataset);
    if (type < 0 || H5Sget_simple_extent_ndims(space) != 1 ||
        H5Sget_simple_extent_npoints(space) > MAX_LEGEND_ENTRIES)
        return false;
    return H5Tget_class(type) == H5T_STRING || strstr(path, "categories") || bl_is_axis(file, path);
}

static bool is_carried(const bl_cargo *cargo, const char *path)
{
    for (int i = 0; i < cargo->count; i++)
        if (strcmp(cargo->carried[i].dataset->path, path) == 0)
            return true;
    return false;
}

static bool sort_out_the_rest(const choice *chosen, const char *const *paths)
{
    bl_context *ctx = chosen->pool->ctx;
    bl_texts legends = {0};
    bl_texts left_out = {0};
    if (ctx->rank == 0 && *paths) {
        BL_HANDLE file = bl_h5_open(ctx, bl_reference_file(chosen->schema->file_sets[0]));
        for (; *paths && bl_ok(ctx); paths++) {
            bool copied = is_legend(file, *paths) && !is_carried(chosen->cargo, *paths);
            bl_texts_add(chosen->pool, copied ? &legends : &left_out, *paths);
        }
    }
    return bl_texts_gather(chosen->pool, &legends, &chosen->cargo->legends) &&
           bl_texts_gather(chosen->pool, &left_out, &chosen->cargo->left_out);
}

/* A long list takes several warnings, so that none is cut short. */
static void warn_of_left_out(bl_context *ctx, const char *why, const bl_texts *left_out)
{
    for (int64_t next = 0; next < left_out->count;) {
        char list[BL_MESSAGE_BYTES];
        int used = 0;
        for (; next < left_out->count && used < LISTED_BYTES; next++)
            used += snprintf(list + used, sizeof list - (size_t)used, "%s%.300s", used ? ", " : "",
                             left_out->items[next]);
        bl_warn(ctx, "left out of the output (%s): %s", why, list);
    }
}

/* Adds path to `known` and, if it was not there yet, to `unknown` unless that is NULL. */
static bool add_unknown(bl_pool *pool, json_t *known, const char *path, bl_texts *unknown)
{
    if (json_object_get(known, path))
        return true;
    if (json_object_set_new_nocheck(known, path, json_true()) != 0)
        return bl_fail(pool->ctx, BALLAST_ERR_MEMORY, "no memory left to list the datasets");
    return !unknown || bl_texts_add(pool, unknown, bl_format(pool, "%s", path));
}

/* The output's datasets are chosen from the reference file, so those that only other files have
 * would go unmentioned. */
static bool warn_of_latecomers(const bl_schema *schema, const char *const *left_out)
{
    bl_context *ctx = schema->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_file_set *files = schema->file_sets[0];
    json_auto_t *known = json_object();
    for (int64_t d = 0; d < schema->dataset_count; d++)
        if (schema->datasets[d]->files == files)
            add_unknown(scratch, known, schema->datasets[d]->path, NULL);
    for (; *left_out; left_out++)
        add_unknown(scratch, known, *left_out, NULL);
    bl_texts own = {0}, all = {0}, distinct = {0};
    for (int i = ctx->rank; i < files->count && bl_ok(ctx); i += ctx->ranks) {
        if (i == files->reference || files->shards[i].rows == 0)
            continue;
        BL_SCRATCH(of_file, ctx);
        BL_HANDLE file = bl_h5_open(ctx, files->shards[i].name);
        bl_catalog catalog;
        if (file < 0 || !bl_catalog_of(of_file, file, &catalog))
            return false;
        for (int64_t e = 0; e < catalog.count; e++)
            add_unknown(scratch, known, catalog.entries[e].path, &own);
    }
    if (!bl_texts_gather(scratch, &own, &all))
        return false;
    bl_sort_naturally(all.items, all.count);
    for (int64_t i = 0; i < all.count; i++)
        if (i == 0 || strcmp(all.items[i], all.items[i - 1]) != 0)
            bl_texts_add(scratch, &distinct, all.items[i]);
    warn_of_left_out(ctx, "in later files, but not in the first", &distinct);
    return bl_ok(ctx);
}

static const bl_source *resolve_carry(bl_schema *schema, const char *carry, int *count)
{
    const bl_source *sources = bl_schema_resolve(schema, "--carry", carry, count);
    for (int i = 0; sources && i < *count; i++) {
        if (bl_path_within(sources[i].dataset->path, "/ballast")) {
            bl_record_failure(schema->pool->ctx, BALLAST_ERR_INPUT,
                              "--carry cannot take %s, as the output has a /ballast of its own; "
                              "look it up through the new /ballast/parent",
                              sources[i].dataset->path);
            return NULL;
        }
    }
    return sources;
}

bool bl_digest_cargo(const bl_cargo *cargo)
{
    bl_schema *schema = cargo->input->schema;
    for (int i = 0; i < cargo->count; i++) {
        bl_dataset *dataset = (bl_dataset *)cargo->carried[i].dataset;
        bl_file_set *files = dataset->files;
        int64_t count = 0;
        while (files->digested[count] && strcmp(files->digested[count], dataset->path) != 0)
            count++;
        if (files->digested[count] || dataset->format.row_bytes == 0)
            continue;
        bl_texts paths = {files->digested, count, count + 1};
        if (!bl_texts_add(schema->pool, &paths, dataset->path) ||
            !bl_add_digests_as_cut(schema, dataset, files->shards, files->count, files->digests))
            return false;
        files->digested = paths.items;
    }
    return true;
}

const bl_cargo *bl_choose_cargo(bl_context *ctx, bl_pool *pool, const bl_input *input,
                                const char *carry, const bl_destination *destination)
{
    choice chosen = {pool, input->schema, .cargo = BL_NEW(pool, bl_cargo, 1)};
    int named_count = 0;
    const bl_source *named = NULL;
    if (carry && strcmp(carry, "none") != 0)
        named = resolve_carry(chosen.schema, carry, &named_count);
    const char **left_out = bl_ok(ctx) ? bl_join_other_datasets(chosen.schema) : NULL;
    if (!left_out || !bl_check_destination(ctx, destination, chosen.schema->files.items) ||
        !list_candidates(&chosen, !carry))
        return NULL;
    want(&chosen, named, named_count);
    chosen.cargo->input = input;
    chosen.cargo->carried = BL_NEW(pool, bl_carried, chosen.schema->dataset_count);
    for (int64_t d = 0; d < chosen.schema->dataset_count && bl_ok(ctx); d++)
        decide(&chosen, d);
    if (!bl_ok(ctx) || !sort_out_the_rest(&chosen, left_out))
        return NULL;
    warn_of_left_out(ctx, "not one entry per row, or not carried", &chosen.cargo->left_out);
    return warn_of_latecomers(chosen.schema, left_out) ? chosen.cargo : NULL;
}
