#include "io/read/resolve.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "io/hdf5/stored.h"
#include "io/read/catalog.h"
#include "io/read/column_spec.h"
#include "io/read/conventions.h"
#include "io/read/file_list.h"
#include "io/read/reference.h"
#include "table/column_list.h"

/* One COL being looked up in an open reference file. */
typedef struct lookup {
    bl_schema *schema;
    bl_pool *scratch;
    bl_file_set *files;
    hid_t file;
    const char *option;
} lookup;

static bl_file_set *file_set_of(bl_schema *schema, const char *const *specs, bool is_side)
{
    bl_pool *pool = schema->pool;
    bl_file_list list;
    for (int64_t i = 1; i < schema->file_set_count; i++)
        if (strcmp(schema->file_sets[i]->spec, specs[0]) == 0)
            return schema->file_sets[i];
    if (!bl_list_files(pool, specs, &list))
        return NULL;
    for (int64_t i = 0; i < schema->file_set_count; i++)
        if (schema->file_sets[i]->identity == list.identity)
            return schema->file_sets[i];

    bl_file_set *files = BL_NEW(pool, bl_file_set, 1);
    bl_shard *shards = BL_NEW(pool, bl_shard, list.paths.count);
    bl_digest *digests = BL_NEW(pool, bl_digest, list.paths.count);
    const char **digested = BL_NEW(pool, const char *, 1);
    if (!files || !shards || !digests || !digested)
        return NULL;
    for (int64_t i = 0; i < list.paths.count; i++)
        shards[i].name = list.paths.items[i];
    *files = (bl_file_set){.spec = is_side ? specs[0] : NULL,
                           .shards = shards,
                           .count = (int)list.paths.count,
                           .digested = digested,
                           .digests = digests,
                           .shard_spec = list.spec,
                           .identity = list.identity,
                           .checked = !is_side};
    return bl_share_reference(pool, files) &&
                   BL_APPEND(pool, schema->file_sets, schema->file_set_count,
                             schema->file_set_capacity, files)
               ? files
               : NULL;
}

bl_schema *bl_schema_create(bl_pool *pool, const char *const *specs)
{
    bl_schema *schema = BL_NEW(pool, bl_schema, 1);
    if (!schema)
        return NULL;
    *schema = (bl_schema){.pool = pool, .rows = -1};
    return file_set_of(schema, specs, false) ? schema : NULL;
}

/* Whether the file is empty as far as path goes. */
static bool lacks_rows(bl_context *ctx, hid_t file, const char *path)
{
    BL_SCRATCH(scratch, ctx);
    bl_row_format format;
    if (!bl_format_at(scratch, file, path, &format))
        return bl_ok(ctx) && bl_file_is_empty(ctx, file);
    bl_measure_rows(ctx, file, &(bl_dimension){0}, &format);
    return format.rank > 0 && format.dims[0] == 0;
}

static hid_t open_reference(bl_context *ctx, bl_file_set *files, const char *path)
{
    for (int i = 0; !files->has_reference && i < files->count; i++) {
        hid_t file = bl_open_shared(ctx, files, i);
        if (file < 0 || !lacks_rows(ctx, file, path)) {
            files->reference = i;
            files->has_reference = true;
            return file;
        }
        bl_h5_close(&file);
    }
    files->has_reference = true;
    return bl_open_reference(ctx, files);
}

static const char *reference_name(const lookup *at)
{
    return bl_reference_file(at->files);
}

static bl_dataset *dataset_at(const lookup *at, const char *path)
{
    bl_schema *schema = at->schema;
    bl_pool *pool = schema->pool;
    path = bl_record_path(pool, at->file, path);
    for (int64_t i = 0; path && i < schema->known_count; i++)
        if (schema->known[i]->files == at->files && strcmp(schema->known[i]->path, path) == 0)
            return schema->known[i];
    bl_row_format format;
    if (!path || !bl_format_at(pool, at->file, path, &format)) {
        if (bl_ok(pool->ctx))
            bl_fail_missing_dataset(pool->ctx, at->file, reference_name(at), at->option, path);
        return NULL;
    }
    bl_measure_rows(pool->ctx, at->file, &at->files->dimension, &format);
    const bl_dataset found = {at->files, bl_format(pool, "%s", path), format};
    bl_dataset *dataset = found.path ? bl_copy(pool, &found, 1, sizeof found) : NULL;
    return dataset && BL_APPEND(pool, schema->known, schema->known_count, schema->known_capacity,
                                dataset)
               ? dataset
               : NULL;
}

bl_dataset *bl_find_dataset(bl_schema *schema, bl_file_set *files, const char *option,
                            const char *path)
{
    BL_HANDLE file = open_reference(schema->pool->ctx, files, path);
    return file < 0 ? NULL : dataset_at(&(lookup){schema, NULL, files, file, option}, path);
}

static bool append(bl_pool *pool, bl_sources *list, bl_source column)
{
    if (list->count == BL_MAX_COLUMNS)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "more than %d columns are named, which is the limit", BL_MAX_COLUMNS);
    return BL_APPEND(pool, list->items, list->count, list->capacity, column);
}

static bool add_dataset(const lookup *at, const char *path, bool implied, bl_sources *found)
{
    bl_dataset *dataset = dataset_at(at, path);
    if (!dataset)
        return false;
    if (dataset->format.rank == 0)
        return implied || bl_fail(at->scratch->ctx, BALLAST_ERR_INPUT,
                                  "{%s}: %s in %s is a single value, not one for each row",
                                  at->option, path, reference_name(at));
    if (!dataset->columns && !bl_list_columns(at->schema->pool, at->file, dataset))
        return false;
    for (int i = 0; i < dataset->column_count; i++) {
        bl_source column = dataset->columns[i];
        column.implied |= implied;
        if (!append(at->scratch, found, column))
            return false;
    }
    return true;
}

/* How the rows of a group that stands for one dataset are arranged; else BL_BY_ROWS. */
static bl_arrangement arrangement_of_group(const lookup *at, const char *path)
{
    bl_row_format format;
    return bl_h5_kind(at->file, path) == H5I_GROUP &&
                   bl_format_at(at->scratch, at->file, path, &format)
               ? format.arrangement
               : BL_BY_ROWS;
}

static bool add_members(const lookup *at, const char *group, const char *pattern, bl_sources *found)
{
    bl_context *ctx = at->scratch->ctx;
    int64_t count = 0;
    const char **names = bl_h5_members(at->scratch, at->file, group, &count);
    for (int64_t i = 0; names && i < count; i++) {
        const char *path = bl_member_path(at->scratch, group, names[i]);
        if (!path || fnmatch(pattern, names[i], 0) != 0 || bl_is_label(ctx, at->file, path))
            continue;
        H5I_type_t kind = bl_h5_kind(at->file, path);
        if (kind == H5I_GROUP && bl_group_kind_of(ctx, at->file, path) == BL_GROUP_CATEGORICAL)
            path = bl_member_path(at->scratch, path, "codes");
        else if (kind != H5I_DATASET && kind != H5I_BADID &&
                 arrangement_of_group(at, path) != BL_MASKED)
            continue;
        if (!add_dataset(at, path, true, found))
            return false;
    }
    return bl_ok(at->scratch->ctx);
}

/* A frame's columns in its own order, and then its index. A column that no dataset offers keeps its
 * place, without a dataset. */
static bool add_frame(const lookup *at, const char *group, bl_sources *found)
{
    bl_sources stored = {0};
    int64_t count = 0;
    const char **order = bl_column_order(at->scratch, at->file, group, &count);
    if (!bl_ok(at->scratch->ctx) || !add_members(at, group, "*", order ? &stored : found) || !order)
        return bl_ok(at->scratch->ctx);
    const char **names = BL_NEW(at->scratch, const char *, stored.count);
    for (int64_t i = 0; names && i < stored.count; i++)
        names[i] = bl_source_field(&stored.items[i])->aside ? NULL : stored.items[i].name;
    const int64_t *position =
        names ? bl_match_texts(at->scratch, order, count, names, stored.count) : NULL;
    for (int64_t i = 0; position && i < count; i++)
        append(at->scratch, found,
               stored.items && position[i] >= 0 ? stored.items[position[i]]
                                                : (bl_source){.name = order[i]});
    for (int64_t i = 0; i < stored.count; i++)
        if (bl_source_field(&stored.items[i])->aside &&
            bl_has_records(&stored.items[i].dataset->format))
            append(at->scratch, found, stored.items[i]);
    return bl_ok(at->scratch->ctx);
}

/* pattern is NULL if the group itself was named. */
static bool add_group(const lookup *at, const char *group, const char *pattern, bool has_part,
                      bl_sources *found)
{
    bl_context *ctx = at->scratch->ctx;
    bl_group_kind kind = bl_group_kind_of(ctx, at->file, group);
    if (kind == BL_GROUP_SPARSE)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "%s in %s is a sparse matrix whose shape or encoding is missing, or does not "
            "fit its parts; write it again with anndata, or store it dense",
            group, reference_name(at));
    if (kind == BL_GROUP_CATEGORICAL)
        return add_dataset(at, bl_member_path(at->scratch, group, "codes"), false, found);
    if (pattern ? kind == BL_GROUP_FRAME && strcmp(pattern, "*") == 0 : kind != BL_GROUP_PLAIN)
        return add_frame(at, group, found);
    if (!pattern && !has_part)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s in %s is a group, not a dataset; {%s} '%s/*' takes each numeric dataset "
                       "in it",
                       group, reference_name(at), at->option, group[1] ? group : "");
    return add_members(at, group, pattern ? pattern : "*", found);
}

static bool add_path(const lookup *at, const bl_column_spec *spec, bl_sources *found)
{
    const bl_place place = bl_place_of(at->scratch, at->file, spec->path);
    H5I_type_t kind = bl_h5_kind(at->file, spec->path);
    if (kind == H5I_GROUP && arrangement_of_group(at, spec->path) == BL_BY_ROWS)
        return add_group(at, spec->path, NULL, spec->part, found);
    if (kind == H5I_BADID && strpbrk(place.name, "*?[") &&
        bl_h5_kind(at->file, place.group) == H5I_GROUP)
        return add_group(at, place.group, place.name, spec->part, found);
    /* Values are nothing without their mask. */
    const bool masked =
        strcmp(place.name, "values") == 0 && arrangement_of_group(at, place.group) == BL_MASKED;
    return add_dataset(at, masked ? place.group : spec->path, false, found);
}

static bool is_named(const bl_source *column, const char *word)
{
    const char *field = column->dataset && bl_has_records(&column->dataset->format)
                            ? bl_source_field(column)->name
                            : NULL;
    size_t length = strlen(word);
    return (column->name && strcmp(column->name, word) == 0) ||
           (field && strncmp(field, word, length) == 0 && (!field[length] || field[length] == '.'));
}

int64_t bl_choose_columns(const bl_source *columns, int64_t count, const char *word, bool *chosen)
{
    int64_t found = 0, first = 0, last = 0;
    for (int64_t i = 0; i < count; i++) {
        if (is_named(&columns[i], word)) {
            chosen[i] = true;
            found++;
        }
    }
    if (found > 0 || !bl_parse_range(word, &first, &last) || first > last || last >= count)
        return found;
    for (int64_t i = first; i <= last; i++)
        chosen[i] = true;
    return last - first + 1;
}

bool bl_fail_missing_column(bl_context *ctx, const bl_source *columns, int64_t count,
                            const char *option, const char *owner, const char *word)
{
    BL_SCRATCH(scratch, ctx);
    bl_texts names = {0};
    for (int64_t i = 0; i < count; i++)
        if (columns[i].name && !bl_texts_add(scratch, &names, columns[i].name))
            return false;
    int64_t first = 0, last = 0;
    bool range = bl_parse_range(word, &first, &last);
    if (range || names.count == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{%s}: there is no column '%s' in %s; %s 0 to %" PRId64, option, word, owner,
                       range ? "indices run upwards from" : "they have no names, only the indices",
                       count - 1);
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "{%s}: there is no column '%s' in %s; the nearest are %s", option, word, owner,
                   bl_nearest_texts(scratch, word, &names));
}

static bool add_spec(bl_schema *schema, const char *option, const bl_column_spec *spec,
                     bl_sources *columns)
{
    bl_context *ctx = schema->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_file_set *files = spec->file ? file_set_of(schema, (const char *[]){spec->file, NULL}, true)
                                    : schema->file_sets[0];
    BL_HANDLE file = files ? open_reference(ctx, files, spec->path) : H5I_INVALID_HID;
    const lookup at = {schema, scratch, files, file, option};
    bl_sources found = {0};
    if (file < 0 || !add_path(&at, spec, &found))
        return false;
    if (found.count == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "{%s}: %s in %s has no columns", option, spec->path,
                       reference_name(&at));
    bool *chosen = BL_NEW(scratch, bool, found.count);
    const char *owner = bl_format(scratch, "%s of %s", spec->path, reference_name(&at));
    if (!chosen || !owner)
        return false;
    if (spec->part && bl_choose_columns(found.items, found.count, spec->part, chosen) == 0)
        return bl_fail_missing_column(ctx, found.items, found.count, option, owner, spec->part);
    const int64_t before = columns->count;
    for (bl_source *column = found.items; column < found.items + found.count; column++) {
        if (spec->part ? !chosen[column - found.items]
                       : !column->dataset || bl_source_field(column)->aside)
            continue;
        if (!column->dataset)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "{%s}: the column '%s' of %s is stored as Python objects or complex "
                           "numbers; for text, save the frame with format='table'",
                           option, column->name, owner);
        column->implied &= !spec->part;
        if (!append(schema->pool, columns, *column))
            return false;
    }
    if (columns->count == before)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "{%s}: %s has no columns of numbers", option, owner);
    return true;
}

bool bl_find_columns(bl_schema *schema, const char *option, const char *text, bl_sources *columns)
{
    int count = 0;
    const bl_column_spec *specs = bl_parse_columns(schema->pool, option, text, &count);
    for (int i = 0; specs && i < count; i++)
        if (!add_spec(schema, option, &specs[i], columns))
            return false;
    return specs != NULL;
}
