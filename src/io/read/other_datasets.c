#include "io/read/other_datasets.h"

#include <string.h>

#include "comm/collective.h"
#include "io/read/catalog.h"
#include "io/read/convention.h"
#include "io/read/conventions.h"
#include "io/read/join.h"
#include "io/read/reference.h"
#include "io/read/resolve.h"

enum { MAX_LEGEND_ENTRIES = 1 << 20, MAX_LEGEND_BYTES = 1 << 28 };

/* The path of a dataset of the input that has the rows. */
static const char *lead_of(const bl_schema *schema)
{
    int64_t d = 0;
    while (schema->datasets[d]->files != schema->file_sets[0])
        d++;
    return schema->datasets[d]->path;
}

static bool has_rows(const bl_catalog_entry *entry, bl_axis axis, const bl_shard *shard)
{
    return axis <= BL_AXIS_INDEX && entry->format.rank > 0 &&
           (int64_t)entry->format.dims[0] == shard->rows;
}

/* Where no convention tells, short lists of names, categories or coordinates are copied. */
static bool is_legend(bl_context *ctx, hid_t file, const bl_catalog_entry *entry, bl_axis axis)
{
    BL_SCRATCH(scratch, ctx);
    const bl_row_format *format = &entry->format;
    const char *path = bl_stored_path(scratch, entry->path, format, 0);
    BL_HANDLE dataset = path ? H5Dopen2(file, path, H5P_DEFAULT) : H5I_INVALID_HID;
    BL_HANDLE space = H5Dget_space(dataset);
    const hssize_t entries = H5Sget_simple_extent_npoints(space);
    if (entries < 0 || !format->fields)
        return false;
    if (axis != BL_AXIS_UNKNOWN)
        return axis == BL_AXIS_OTHER &&
               (double)entries * (double)format->cell_bytes <= MAX_LEGEND_BYTES;
    return format->rank == 1 && entries <= MAX_LEGEND_ENTRIES &&
           ((!bl_has_records(format) && bl_field_is_text(format->fields)) ||
            strstr(entry->path, "categories") || bl_is_label(ctx, file, entry->path));
}

static bool set_aside(bl_pool *pool, hid_t file, const bl_catalog_entry *entry, bl_axis axis,
                      bl_other_datasets *others)
{
    const char *path = bl_format(pool, "%s", entry->path);
    if (!path || axis == BL_AXIS_SHAPE)
        return path != NULL;
    if (!is_legend(pool->ctx, file, entry, axis))
        return bl_texts_add(pool, &others->left_out, path);
    for (int m = 0; m < bl_member_count(&entry->format); m++)
        bl_texts_add(pool, &others->legends, bl_stored_path(pool, path, &entry->format, m));
    return bl_ok(pool->ctx);
}

/* Files can disagree on what their columns mean only once those are listed. */
static bl_dataset *candidate_at(bl_schema *schema, hid_t file, const char *path)
{
    bl_dataset *dataset = bl_find_dataset(schema, schema->file_sets[0], "carry", path);
    if (dataset && !dataset->columns && dataset->files->count > 1 && dataset->format.rank <= 2 &&
        !bl_list_columns(schema->pool, file, dataset) && dataset->format.cells > BL_MAX_COLUMNS)
        bl_take_input_fault(schema->pool);
    return bl_ok(schema->pool->ctx) ? dataset : NULL;
}

/* Collective, after a failure. */
static bool suggest_carry(bl_context *ctx)
{
    BL_SCRATCH(scratch, ctx);
    bl_agree(ctx);
    const char *reason = bl_take_input_fault(scratch);
    return reason && bl_fail(ctx, BALLAST_ERR_INPUT,
                             "%s. To resample without it, name what to keep with {carry}", reason);
}

static bool note_later_only(const bl_schema *schema, const bl_shard *shard, bool all, bl_pool *pool,
                            json_t *known, bl_texts *found)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    BL_HANDLE file = bl_h5_open(ctx, shard->name);
    bl_catalog catalog;
    if (file < 0 || !bl_catalog_of(scratch, file, &catalog))
        return false;
    for (const bl_catalog_entry *entry = catalog.entries; entry < catalog.entries + catalog.count;
         entry++) {
        if (json_object_get(known, entry->path))
            continue;
        if (all && has_rows(entry, bl_axis_of(ctx, file, entry->path, lead_of(schema)), shard))
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s lacks %s, which has a value for each row of %s",
                           bl_reference_file(schema->file_sets[0]), entry->path, shard->name);
        json_object_set_new_nocheck(known, entry->path, json_true());
        bl_texts_add(pool, found, bl_format(pool, "%s", entry->path));
    }
    return bl_ok(ctx);
}

static bool find_later_only(const bl_schema *schema, const bl_catalog *catalog, bool all,
                            bl_texts *later_only)
{
    BL_SCRATCH(scratch, schema->pool->ctx);
    const bl_file_set *files = schema->file_sets[0];
    json_auto_t *known = json_object();
    for (int64_t i = 0; i < catalog->count; i++)
        json_object_set_new_nocheck(known, catalog->entries[i].path, json_true());
    bl_texts own = {0}, found = {0};
    const bl_layout share = bl_even_share(scratch->ctx, files->count);
    for (int64_t i = share.first; i < share.first + share.count; i++)
        if (i != files->reference && files->shards[i].rows > 0 &&
            !note_later_only(schema, &files->shards[i], all, scratch, known, &own))
            return false;
    if (!bl_texts_gather(schema->pool, &own, &found))
        return false;
    bl_sort_naturally(found.items, found.count);
    for (int64_t i = 0; i < found.count; i++)
        if (i == 0 || strcmp(found.items[i], found.items[i - 1]) != 0)
            bl_texts_add(schema->pool, later_only, found.items[i]);
    return bl_ok(scratch->ctx);
}

bool bl_join_other_datasets(bl_schema *schema, bool all, bl_other_datasets *others)
{
    bl_pool *pool = schema->pool;
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_file_set *files = schema->file_sets[0];
    BL_HANDLE file = bl_open_reference(ctx, files);
    bl_catalog catalog;
    if (file < 0 || !bl_catalog_of(scratch, file, &catalog))
        return false;
    bl_dataset **candidates = BL_NEW(scratch, bl_dataset *, catalog.count);
    bl_dataset **indexes = BL_NEW(pool, bl_dataset *, catalog.count);
    bl_dataset **of_entry = BL_NEW(scratch, bl_dataset *, catalog.count);
    bl_axis *axes = BL_NEW(scratch, bl_axis, catalog.count);
    *others =
        (bl_other_datasets){(const bl_dataset **)indexes, .anndata = bl_is_anndata(ctx, file)};
    int64_t count = 0;
    for (int64_t i = 0; i < catalog.count && bl_ok(ctx); i++) {
        const bl_catalog_entry *entry = &catalog.entries[i];
        axes[i] = bl_axis_of(ctx, file, entry->path, lead_of(schema));
        if (!has_rows(entry, axes[i], &files->shards[files->reference]))
            continue;
        candidates[count++] = of_entry[i] = candidate_at(schema, file, entry->path);
        if (axes[i] == BL_AXIS_INDEX)
            indexes[others->index_count++] = of_entry[i];
    }
    if (!bl_ok(ctx) ||
        (!all && !bl_join_datasets(schema, indexes, others->index_count, BL_PER_ROW)))
        return false;
    if (!bl_join_datasets(schema, candidates, count, all ? BL_PER_ROW : BL_OPTIONAL) ||
        !find_later_only(schema, &catalog, all, &others->later_only))
        return suggest_carry(ctx);
    for (int64_t i = 0; i < catalog.count && bl_ok(ctx); i++)
        if (!of_entry[i] || !of_entry[i]->joined)
            set_aside(pool, file, &catalog.entries[i], axes[i], others);
    return bl_ok(ctx);
}
