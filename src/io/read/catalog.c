#include "io/read/catalog.h"

#include <string.h>
#include <unistd.h>

#include "io/hdf5/stored.h"
#include "io/read/conventions.h"

bool bl_is_private(hid_t file, const char *path)
{
    const char *search = strstr(path, "/_i_");
    return bl_is_in_record(path) || bl_path_within(path, "/#refs#") ||
           (search && (strchr(search + 1, '/') || bl_h5_kind(file, path) == H5I_GROUP));
}

static bool note_members(bl_pool *pool, const bl_catalog_entry *entry, json_t *members)
{
    for (int m = 0; entry->format.members[0] && m < bl_member_count(&entry->format); m++)
        json_object_set_new_nocheck(members, bl_stored_path(pool, entry->path, &entry->format, m),
                                    json_true());
    return bl_ok(pool->ctx);
}

bool bl_catalog_of(bl_pool *pool, hid_t file, bl_catalog *catalog)
{
    bl_texts paths = {0};
    if (!bl_h5_paths(pool, file, &paths))
        return bl_h5_fail(pool->ctx, BALLAST_ERR_INPUT, "cannot list a file, which may be corrupt");
    bl_sort_naturally(paths.items, paths.count);
    *catalog = (bl_catalog){BL_NEW(pool, bl_catalog_entry, paths.count), 0};
    json_auto_t *members = json_object();
    bl_dimension dimension = {0};
    for (int64_t i = 0; catalog->entries && i < paths.count; i++) {
        bl_catalog_entry entry = {paths.items[i]};
        if (json_object_get(members, entry.path) || bl_is_private(file, entry.path))
            continue;
        const bool found = bl_format_at(pool, file, entry.path, &entry.format);
        bl_measure_rows(pool->ctx, file, &dimension, &entry.format);
        if (found || bl_h5_kind(file, entry.path) == H5I_BADID)
            catalog->entries[catalog->count++] = entry;
        if (!note_members(pool, &entry, members))
            return false;
    }
    return catalog->entries != NULL;
}

const bl_catalog_entry *bl_main_dataset(const bl_catalog *catalog)
{
    const bl_catalog_entry *largest = NULL;
    double most = 0;
    for (int64_t i = 0; i < catalog->count; i++) {
        const bl_catalog_entry *entry = &catalog->entries[i];
        double bytes = (double)entry->format.dims[0] * (double)entry->format.row_bytes;
        if (entry->format.rank > 0 && strcmp(entry->path, "/X") == 0)
            return entry;
        if (bytes > most) {
            largest = entry;
            most = bytes;
        }
    }
    return largest;
}

bool bl_file_is_empty(bl_context *ctx, hid_t file)
{
    BL_SCRATCH(scratch, ctx);
    bl_catalog catalog = {0};
    bool empty = bl_catalog_of(scratch, file, &catalog);
    for (int64_t i = 0; empty && i < catalog.count; i++)
        empty = catalog.entries[i].format.fields && catalog.entries[i].format.dims[0] == 0;
    return empty;
}

const char *bl_describe_shape(bl_pool *pool, const bl_row_format *format)
{
    const char *dims = "";
    for (int axis = 0; axis < format->rank; axis++)
        dims = bl_phrase(pool, "%s%s%llu", dims, axis ? ", " : "",
                         (unsigned long long)format->dims[axis]);
    return bl_phrase(pool, "(%s)", dims);
}

static bool list_candidates(bl_pool *pool, hid_t file, bl_texts *candidates)
{
    bl_catalog catalog;
    if (!bl_catalog_of(pool, file, &catalog))
        return false;
    for (int64_t i = 0; i < catalog.count; i++) {
        const bl_catalog_entry *entry = &catalog.entries[i];
        bl_texts_add(pool, candidates, entry->path);
        for (int f = 0; bl_has_records(&entry->format) && f < entry->format.field_count; f++)
            bl_texts_add(pool, candidates,
                         bl_format(pool, "%s:%s", entry->path, entry->format.fields[f].name));
    }
    return bl_ok(pool->ctx);
}

bool bl_fail_missing_dataset(bl_context *ctx, hid_t file, const char *file_name, const char *option,
                             const char *path)
{
    BL_SCRATCH(scratch, ctx);
    H5L_info_t link;
    if (H5Lget_info(file, path, &link, H5P_DEFAULT) >= 0) {
        if (link.type != H5L_TYPE_HARD)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s in %s is a link to a file or dataset that is missing; h5ls shows "
                           "where it points",
                           path, file_name);
        BL_HANDLE dataset = H5Dopen2(file, path, H5P_DEFAULT);
        (void)dataset;
        return bl_h5_fail(ctx, BALLAST_ERR_INPUT, "cannot open %s in %s", path, file_name);
    }
    if (access(path + 1, F_OK) == 0 && strchr(path, '.'))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "{%s}: %s is a file, not a dataset in %s; to take a column from it, write "
                       "%s:/path",
                       option, path + 1, file_name, path + 1);
    bl_texts candidates = {0};
    const char *word = bl_shell_word(scratch, file_name);
    if (!word || !list_candidates(scratch, file, &candidates))
        return false;
    if (candidates.count == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "%s has no dataset %s, nor any other", file_name,
                       path);
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "%s has no dataset %s; the nearest are %s. Name one with {%s}, or see: ballast "
                   "inspect -i %s",
                   file_name, path, bl_nearest_texts(scratch, path, &candidates), option, word);
}
