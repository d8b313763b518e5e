#include "io/hdf5/stored.h"

#include <string.h>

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

json_t *bl_stored_json(bl_context *ctx, const char *path, const char *name)
{
    BL_SCRATCH(scratch, ctx);
    BL_HANDLE file = bl_h5_open(ctx, path);
    const char *dataset = bl_format(scratch, "%s/ballast/%s", bl_record_home(file), name);
    int64_t count = 0;
    const char **text = bl_ok(ctx) ? bl_h5_texts(scratch, file, dataset, NULL, &count) : NULL;
    return count == 1 ? json_loads(text[0], 0, NULL) : NULL;
}
