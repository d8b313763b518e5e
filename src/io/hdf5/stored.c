#include "io/hdf5/stored.h"

#include "io/hdf5/h5.h"

json_t *bl_stored_json(bl_context *ctx, const char *path, const char *name)
{
    BL_SCRATCH(scratch, ctx);
    BL_HANDLE file = bl_h5_open(ctx, path);
    const char *dataset = bl_format(scratch, "/ballast/%s", name);
    int64_t count = 0;
    const char **text = bl_ok(ctx) ? bl_h5_texts(scratch, file, dataset, NULL, &count) : NULL;
    return count == 1 ? json_loads(text[0], 0, NULL) : NULL;
}
