#include "io/write/model_file.h"

#include <string.h>

#include "comm/collective.h"
#include "io/hdf5/excerpts.h"
#include "io/write/object.h"
#include "io/write/output.h"
#include "model/description.h"

static const char description_path[] = "/model/description";

static bool put_description(bl_context *ctx, hid_t file, const void *user)
{
    const ballast_model *model = user;
    BL_SCRATCH(scratch, ctx);
    json_auto_t *description = bl_describe_model(model);
    const char *sum = bl_model_checksum(scratch, description, model);
    return sum && bl_put_json(ctx, file, description_path, description) &&
           bl_put_texts(ctx, file, "/model", "checksum", &sum, BL_SCALAR);
}

bool bl_write_model(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                    const ballast_model *model)
{
    BL_SCRATCH(scratch, ctx);
    const bl_model *fitted = &model->fitted;
    bl_array *arrays = BL_NEW(scratch, bl_array, fitted->array_count);
    for (int64_t i = 0; arrays && i < fitted->array_count; i++) {
        const bl_model_array *array = &fitted->arrays[i];
        bl_layout rows = bl_layout_of(ctx, array->columns > 0 ? array->rows : 0);
        arrays[i] = (bl_array){bl_format(scratch, "model/arrays/%s", array->name), array->type,
                               rows, array->columns > 1 ? array->columns : 0,
                               (const char *)array->values +
                                   (size_t)rows.first * bl_model_row_bytes(array)};
    }
    return bl_ok(ctx) &&
           bl_write_decorated_arrays(ctx, destination, record, arrays, (int)fitted->array_count,
                                     put_description, model);
}

static bool read_array(bl_pool *pool, hid_t file, bl_model_array *array)
{
    const char *path = bl_format(pool, "/model/arrays/%s", array->name);
    BL_HANDLE dataset = path ? H5Dopen2(file, path, H5P_DEFAULT) : H5I_INVALID_HID;
    BL_HANDLE space = H5Dget_space(dataset);
    if (H5Sget_simple_extent_npoints(space) != array->rows * array->columns)
        return false;
    void *values = bl_alloc(pool, array->rows, bl_model_row_bytes(array));
    array->values = values;
    return values && H5Dread(dataset, bl_plain_dataset(path, array->type, 0, 0).type, H5S_ALL,
                             H5S_ALL, H5P_DEFAULT, values) >= 0;
}

static bool read_whole(bl_pool *pool, hid_t file, const char *text, ballast_model *model)
{
    json_auto_t *description = json_loads(text, 0, NULL);
    if (!bl_model_described(pool, description, model))
        return false;
    for (int64_t i = 0; i < model->fitted.array_count; i++) {
        if (!read_array(pool, file, &model->fitted.arrays[i]))
            return false;
    }
    int64_t count = 0;
    const char **stored = bl_h5_texts(pool, file, "/model", "checksum", &count);
    const char *found = bl_model_checksum(pool, description, model);
    return count == 1 && found && strcmp(stored[0], found) == 0;
}

static bool read_file(bl_pool *pool, const bl_excerpts *excerpts, const char *path,
                      ballast_model *model)
{
    bl_context *ctx = pool->ctx;
    BL_HANDLE file = bl_open_excerpted(ctx, excerpts, path);
    if (file < 0)
        return false;
    int64_t texts = 0, versions = 0;
    const char **text = bl_h5_texts(pool, file, description_path, NULL, &texts);
    const double *version = bl_h5_reals(pool, file, ".", "ballast_format", &versions);
    if (texts != 1 || versions != 1)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s is not a ballast model; make one with ballast train, or with weigh "
                       "covariate {save-model}",
                       path);
    if (*version > 1)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s is in format %g, and this ballast reads format 1; use a newer ballast",
                       path, *version);
    return read_whole(pool, file, text[0], model) ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the model in %s is damaged, or needs a newer ballast; copy the file again, or "
                   "train it again",
                   path);
}

static void rehearse(bl_pool *scratch, const bl_excerpts *excerpts, const void *path)
{
    read_file(scratch, excerpts, path, &(ballast_model){0});
}

const ballast_model *bl_read_model(bl_context *ctx, bl_pool *pool, const char *path)
{
    ballast_model *model = BL_NEW(pool, ballast_model, 1);
    BL_SCRATCH(scratch, ctx);
    bl_excerpts excerpts;
    if (model && bl_share_excerpts(scratch, rehearse, path, &excerpts))
        read_file(pool, &excerpts, path, model);
    return bl_agree(ctx) ? model : NULL;
}
