#include "io/read/reference.h"

#include "io/read/catalog.h"
#include "io/read/conventions.h"

enum { MOST_REHEARSED_COLUMNS = 1 << 16 };

static herr_t read_attribute(hid_t object, const char *name, const H5A_info_t *info, void *ctx)
{
    (void)info;
    BL_SCRATCH(scratch, ctx);
    BL_HANDLE attribute = H5Aopen(object, name, H5P_DEFAULT);
    BL_HANDLE type = H5Aget_type(attribute);
    BL_HANDLE space = H5Aget_space(attribute);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    /* Other values came with the attribute itself. */
    void *values =
        count > 0 && bl_has_pointers(type) ? bl_alloc(scratch, count, H5Tget_size(type)) : NULL;
    if (values && H5Aread(attribute, type, values) >= 0)
        H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
    return 0;
}

static void read_attributes(bl_pool *pool, hid_t file)
{
    bl_texts paths = {0};
    if (!bl_texts_add(pool, &paths, "/") || !bl_h5_paths(pool, file, &paths))
        return;
    for (int64_t i = 0; i < paths.count && bl_ok(pool->ctx); i++)
        H5Aiterate_by_name(file, paths.items[i], H5_INDEX_NAME, H5_ITER_NATIVE, NULL,
                           read_attribute, pool->ctx, H5P_DEFAULT);
}

static void read_columns(bl_context *ctx, hid_t file, const bl_catalog_entry *entry,
                         const char *lead)
{
    BL_SCRATCH(scratch, ctx);
    const bl_row_format *format = &entry->format;
    bl_axis_of(ctx, file, entry->path, lead);
    if (format->rank > 0 && format->cells <= MOST_REHEARSED_COLUMNS)
        bl_list_columns(scratch, file, &(bl_dataset){.path = entry->path, .format = *format});
    bl_take_input_fault(scratch);
}

/* As far as the first file with rows. */
static void rehearse(bl_pool *pool, const bl_excerpts *excerpts, const void *user)
{
    const bl_file_set *files = user;
    for (int i = 0; i < files->count; i++) {
        BL_SCRATCH(scratch, pool->ctx);
        BL_HANDLE file = bl_open_excerpted(pool->ctx, excerpts, files->shards[i].name);
        bl_catalog catalog;
        if (file < 0 || !bl_catalog_of(scratch, file, &catalog))
            return;
        const bl_catalog_entry *main = bl_main_dataset(&catalog);
        if (!main || main->format.dims[0] == 0)
            continue;
        read_attributes(scratch, file);
        for (int64_t e = 0; e < catalog.count && bl_ok(pool->ctx); e++)
            read_columns(pool->ctx, file, &catalog.entries[e], main->path);
        return;
    }
}

bool bl_share_reference(bl_pool *pool, bl_file_set *files)
{
    return bl_share_excerpts(pool, rehearse, files, &files->excerpts);
}
