#include "io/write/object.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "io/hdf5/plain_file.h"

enum { NAME_BYTES = 256 };

bool bl_fail_storing(bl_context *ctx, const char *what)
{
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
        return bl_fail_writing(ctx, what);
    return bl_h5_fail(ctx, BALLAST_ERR_IO, "cannot write %s", what);
}

hid_t bl_timeless_properties(hid_t kind)
{
    hid_t properties = H5Pcreate(kind);
    if (H5Pset_obj_track_times(properties, false) < 0)
        bl_h5_close(&properties);
    return properties;
}

hid_t bl_space_of_rows(int rank, const hsize_t *dims, int64_t rows)
{
    hsize_t shape[H5S_MAX_RANK];
    memcpy(shape, dims, (size_t)rank * sizeof *dims);
    shape[0] = (hsize_t)rows;
    return H5Screate_simple(rank, shape, NULL);
}

hid_t bl_text_type(size_t size)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    if (H5Tset_size(type, size) < 0 || H5Tset_cset(type, H5T_CSET_UTF8) < 0 ||
        (size != H5T_VARIABLE && H5Tset_strpad(type, H5T_STR_NULLPAD) < 0))
        bl_h5_close(&type);
    return type;
}

bool bl_select_rows(hid_t space, int64_t first, int64_t count)
{
    const hsize_t start[H5S_MAX_RANK] = {(hsize_t)first};
    hsize_t shape[H5S_MAX_RANK];
    if (H5Sget_simple_extent_dims(space, shape, NULL) < 0)
        return false;
    shape[0] = (hsize_t)count;
    return H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, shape, NULL) >= 0;
}

bool bl_create_parents(bl_context *ctx, hid_t file, const char *path)
{
    BL_SCRATCH(scratch, ctx);
    BL_HANDLE properties = bl_timeless_properties(H5P_GROUP_CREATE);
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *name = bl_format(scratch, "%.*s", (int)(slash - path), path);
        if (!name)
            return false;
        if (H5Lexists(file, name, H5P_DEFAULT) > 0)
            continue;
        BL_HANDLE group = H5Gcreate2(file, name, H5P_DEFAULT, properties, H5P_DEFAULT);
        if (group < 0)
            return bl_fail_storing(ctx, name);
    }
    return true;
}

hid_t bl_create_dataset(bl_context *ctx, hid_t file, const char *path, hid_t type, hid_t space,
                        hid_t properties)
{
    if (!bl_create_parents(ctx, file, path))
        return H5I_INVALID_HID;
    hid_t dataset = H5Dcreate2(file, path, type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    if (dataset < 0)
        bl_fail_storing(ctx, path);
    return dataset;
}

bool bl_close_dataset(bl_context *ctx, hid_t *dataset, const char *path)
{
    herr_t status = H5Dclose(*dataset);
    *dataset = H5I_INVALID_HID;
    return status >= 0 || bl_fail_storing(ctx, path);
}

bool bl_put_attribute(bl_context *ctx, hid_t file, const char *path, const char *name, hid_t type,
                      hid_t space, const void *values)
{
    BL_HANDLE object = H5Oopen(file, path, H5P_DEFAULT);
    if (H5Aexists(object, name) > 0)
        H5Adelete(object, name);
    BL_HANDLE attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return (attribute >= 0 &&
            (H5Sget_simple_extent_npoints(space) == 0 || H5Awrite(attribute, type, values) >= 0)) ||
           bl_fail_storing(ctx, name);
}

static hid_t space_of_list(int64_t count)
{
    hsize_t length = (hsize_t)count;
    return count == BL_SCALAR ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &length, NULL);
}

bool bl_put_integers(bl_context *ctx, hid_t file, const char *path, const char *name,
                     const int64_t *values, int64_t count)
{
    BL_HANDLE space = space_of_list(count);
    return bl_put_attribute(ctx, file, path, name, H5T_NATIVE_INT64, space, values);
}

bool bl_put_texts(bl_context *ctx, hid_t file, const char *path, const char *name,
                  const char *const *texts, int64_t count)
{
    BL_HANDLE type = bl_text_type(H5T_VARIABLE);
    BL_HANDLE space = space_of_list(count);
    return bl_put_attribute(ctx, file, path, name, type, space, (const void *)texts);
}

bool bl_put_fixed_text(bl_context *ctx, hid_t file, const char *path, const char *name,
                       const char *text, H5T_cset_t characters)
{
    if (!name || !text)
        return false;
    BL_HANDLE type = bl_text_type(BL_MAX(strlen(text), 1));
    BL_HANDLE space = H5Screate(H5S_SCALAR);
    H5Tset_cset(type, characters);
    return bl_put_attribute(ctx, file, path, name, type, space, text);
}

void bl_remove_attributes(hid_t file, const char *path, const char *pattern)
{
    char name[NAME_BYTES];
    for (hsize_t i = 0; H5Aget_name_by_idx(file, path, H5_INDEX_NAME, H5_ITER_INC, i, name,
                                           sizeof name, H5P_DEFAULT) >= 0;)
        if (fnmatch(pattern, name, 0) != 0 || H5Adelete_by_name(file, path, name, H5P_DEFAULT) < 0)
            i++;
}

bool bl_put_dataset(bl_context *ctx, hid_t file, const char *path, hid_t type, hid_t space,
                    const void *values)
{
    BL_HANDLE properties = bl_timeless_properties(H5P_DATASET_CREATE);
    BL_HANDLE dataset = bl_create_dataset(ctx, file, path, type, space, properties);
    if (dataset < 0 || (H5Sget_simple_extent_npoints(space) > 0 &&
                        H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0))
        return bl_fail_storing(ctx, path);
    return bl_close_dataset(ctx, &dataset, path);
}

bool bl_put_json(bl_context *ctx, hid_t file, const char *path, const json_t *value)
{
    BL_SCRATCH(scratch, ctx);
    size_t size = value ? json_dumpb(value, NULL, 0, JSON_COMPACT) : 0;
    char *buffer = BL_NEW(scratch, char, (int64_t)size + 1);
    if (!buffer)
        return false;
    if (value && (size == 0 || json_dumpb(value, buffer, size, JSON_COMPACT) != size))
        return bl_fail(ctx, BALLAST_ERR_MEMORY, "no memory left to store %s", path);
    const char *text = value ? buffer : "{}";
    BL_HANDLE type = bl_text_type(strlen(text));
    BL_HANDLE space = H5Screate(H5S_SCALAR);
    return bl_put_dataset(ctx, file, path, type, space, text);
}
