#include "io/hdf5/stored.h"

#include <string.h>

#include "comm/collective.h"

bool bl_is_in_record(const char *path)
{
    return bl_path_within(path, "/ballast") ||
           bl_path_within(path, BL_ANNDATA_RECORD_HOME "/ballast");
}

const char *bl_record_home(hid_t file)
{
    bool moved = H5Lexists(file, "ballast", H5P_DEFAULT) == 0 &&
                 H5Aexists(file, "ballast_format") > 0 &&
                 bl_h5_kind(file, BL_ANNDATA_RECORD_HOME "/ballast") == H5I_GROUP;
    return moved ? BL_ANNDATA_RECORD_HOME : "";
}

const char *bl_record_path(bl_pool *pool, hid_t file, const char *path)
{
    return path && bl_path_within(path, "/ballast")
               ? bl_format(pool, "%s%s", bl_record_home(file), path)
               : path;
}

const char *bl_path_without_home(hid_t file, const char *path)
{
    return bl_path_within(path, BL_ANNDATA_RECORD_HOME "/ballast")
               ? path + strlen(bl_record_home(file))
               : path;
}

bl_lists_pointer bl_find_lists(bl_pool *pool, const char *path)
{
    BL_HANDLE file = bl_h5_open(pool->ctx, path);
    int64_t count = 0;
    const char **texts =
        bl_h5_texts(pool, file, bl_record_path(pool, file, "/ballast"), BL_LISTS_ATTRIBUTE, &count);
    const char *beside = count == 2 ? bl_format(pool, "%.*s%s", (int)(basename(path) - path), path,
                                                basename(texts[0]))
                                    : NULL;
    return beside ? (bl_lists_pointer){beside, texts[1]} : (bl_lists_pointer){"", ""};
}

/* Empty if there is none. */
static const char *stored_text(bl_pool *pool, const char *path, const char *name)
{
    BL_HANDLE file = bl_h5_open(pool->ctx, path);
    const char *dataset = bl_format(pool, "%s/ballast/%s", bl_record_home(file), name);
    int64_t count = 0;
    const char **text = bl_ok(pool->ctx) ? bl_h5_texts(pool, file, dataset, NULL, &count) : NULL;
    return count == 1 ? text[0] : "";
}

json_t *bl_stored_json(bl_context *ctx, const char *path, const char *name)
{
    BL_SCRATCH(scratch, ctx);
    return json_loads(stored_text(scratch, path, name), 0, NULL);
}

json_t *bl_shared_json(bl_context *ctx, const char *path, const char *name)
{
    BL_SCRATCH(scratch, ctx);
    const char *text = ctx->rank == 0 ? stored_text(scratch, path, name) : "";
    text = bl_broadcast_copy(scratch, text, &(int64_t){(int64_t)strlen(text) + 1});
    return text ? json_loads(text, 0, NULL) : NULL;
}
