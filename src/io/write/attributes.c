#include "io/write/attributes.h"

#include <string.h>

#include "io/write/object.h"

enum { PATH_BYTES = 4096 };

typedef struct copying {
    bl_context *ctx;
    hid_t from, to;
    const char *source, *path;
    char *values; /* of the attribute whose references are being redirected */
} copying;

static bool redirect_all(const copying *copy, hid_t type, void *values, size_t count);

/* Point a reference at the output's object of the same path. False if there is none. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the type is nested */
static bool redirect(hid_t type, size_t offset, void *user)
{
    const copying *copy = user;
    char *at = copy->values + offset;
    if (H5Tget_class(type) == H5T_STRING)
        return true;
    if (H5Tget_class(type) == H5T_VLEN) {
        hvl_t list;
        memcpy(&list, at, sizeof list);
        BL_HANDLE element = H5Tget_super(type);
        return redirect_all(copy, element, list.p, list.len);
    }
    char path[PATH_BYTES];
    hobj_ref_t reference;
    memcpy(&reference, at, sizeof reference);
    if (H5Tequal(type, H5T_STD_REF_OBJ) <= 0 ||
        H5Rget_name(copy->from, H5R_OBJECT, &reference, path, sizeof path) <= 0 ||
        H5Rcreate(&reference, copy->to, path, H5R_OBJECT, H5I_INVALID_HID) < 0)
        return false;
    memcpy(at, &reference, sizeof reference);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the type is nested */
static bool redirect_all(const copying *copy, hid_t type, void *values, size_t count)
{
    copying inner = *copy;
    inner.values = values;
    size_t size = H5Tget_size(type);
    for (size_t i = 0; i < count; i++)
        if (!bl_visit_pointers(type, i * size, redirect, &inner))
            return false;
    return true;
}

/* PyTables repeats a table's length in an attribute. */
static bool put_row_count(const copying *copy, const char *name)
{
    BL_HANDLE dataset = H5Dopen2(copy->to, copy->path, H5P_DEFAULT);
    BL_HANDLE space = H5Dget_space(dataset);
    hsize_t dims[H5S_MAX_RANK] = {0};
    H5Sget_simple_extent_dims(space, dims, NULL);
    int64_t rows = (int64_t)dims[0];
    return bl_put_integers(copy->ctx, copy->to, copy->path, name, &rows, BL_SCALAR);
}

static bool copy_attribute(const copying *copy, hid_t object, const char *name)
{
    BL_SCRATCH(scratch, copy->ctx);
    if (H5Aexists_by_name(copy->to, copy->path, name, H5P_DEFAULT) > 0)
        return true;
    if (strcmp(name, "NROWS") == 0 && H5Iget_type(object) == H5I_DATASET)
        return put_row_count(copy, name);
    BL_HANDLE attribute = H5Aopen(object, name, H5P_DEFAULT);
    BL_HANDLE space = H5Aget_space(attribute);
    BL_HANDLE stored_type = H5Aget_type(attribute);
    BL_HANDLE type = H5Tcopy(stored_type);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    void *values = count < 0 ? NULL : bl_alloc(scratch, count, H5Tget_size(type));
    if (!values || (count > 0 && H5Aread(attribute, type, values) < 0))
        return bl_h5_fail(copy->ctx, BALLAST_ERR_INPUT, "cannot read the attribute %s of %s", name,
                          copy->source);
    if (H5Tdetect_class(type, H5T_REFERENCE) <= 0 ||
        redirect_all(copy, type, values, (size_t)count))
        bl_put_attribute(copy->ctx, copy->to, copy->path, name, type, space, values);
    if (count > 0)
        H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
    return bl_ok(copy->ctx);
}

static herr_t visit_attribute(hid_t object, const char *name, const H5A_info_t *info, void *user)
{
    (void)info;
    return copy_attribute(user, object, name) ? 0 : -1;
}

bool bl_copy_attributes(bl_context *ctx, hid_t from, const char *source, hid_t to, const char *path)
{
    copying copy = {ctx, from, to, source, path};
    return (source && path &&
            H5Aiterate_by_name(from, source, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_attribute,
                               &copy, H5P_DEFAULT) >= 0) ||
           bl_h5_fail(ctx, BALLAST_ERR_INPUT, "cannot read the attributes of %s",
                      source ? source : "");
}
