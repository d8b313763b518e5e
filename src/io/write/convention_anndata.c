
#include <string.h>

#include "io/read/conventions.h"
#include "io/write/convention.h"
#include "io/write/object.h"

static bool put_encoding(bl_context *ctx, hid_t file, const char *path, const char *type,
                         const char *version)
{
    return bl_put_texts(ctx, file, path, "encoding-type", &type, BL_SCALAR) &&
           bl_put_texts(ctx, file, path, "encoding-version", &version, BL_SCALAR);
}

bool bl_mark_for_anndata(bl_context *ctx, hid_t file, const char *path)
{
    if (!path || bl_h5_has_attribute(file, path, "encoding-type"))
        return path != NULL;
    BL_HANDLE dataset = H5Dopen2(file, path, H5P_DEFAULT);
    if (dataset < 0)
        return put_encoding(ctx, file, path, "dict", "0.1.0");
    BL_HANDLE type = H5Dget_type(dataset);
    BL_HANDLE space = H5Dget_space(dataset);
    const char *text = H5Sget_simple_extent_ndims(space) == 0 ? "string" : "string-array";
    return put_encoding(ctx, file, path, H5Tget_class(type) == H5T_STRING ? text : "array",
                        "0.2.0");
}

/* Any sparse matrix is written as CSR. 10x counts its cells as the columns of CSC. */
static bool put_shape(const bl_amending *work, const bl_carried_dataset *carried)
{
    bl_context *ctx = work->pool->ctx;
    const char *pointers = bl_member_path(work->pool, carried->path, "indptr");
    const char *listed = bl_member_path(work->pool, carried->path, "shape");
    const char *barcodes = bl_member_path(work->pool, carried->path, "barcodes");
    if (!bl_ok(ctx))
        return false;
    BL_HANDLE dataset = H5Dopen2(work->to, pointers, H5P_DEFAULT);
    BL_HANDLE length = H5Dget_space(dataset);
    const int64_t rows = H5Sget_simple_extent_npoints(length) - 1;
    const int64_t columns = carried->dataset->format.cells;
    BL_HANDLE pair = H5Screate_simple(1, &(hsize_t){2}, NULL);
    if (bl_h5_kind(work->to, barcodes) == H5I_DATASET)
        return bl_put_dataset(ctx, work->to, listed, H5T_NATIVE_INT64, pair,
                              (int64_t[]){columns, rows});
    bl_remove_attributes(work->to, carried->path, "h5sparse_*");
    return put_encoding(ctx, work->to, carried->path, "csr_matrix", "0.1.0") &&
           bl_put_integers(ctx, work->to, carried->path, "shape", (int64_t[]){rows, columns}, 2);
}

static bool amend(const bl_amending *work, const bl_carried_dataset *carried)
{
    if (bl_is_sparse(&carried->dataset->format))
        return put_shape(work, carried);
    return !*work->carried->record_home || !carried->dataset->files->spec ||
           bl_mark_for_anndata(work->pool->ctx, work->to, carried->path);
}

static bool is_listed(const bl_texts *list, const char *name)
{
    for (int64_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], name) == 0)
            return true;
    return false;
}

/* Removes the categories of a column that has lost its codes. */
static bool has_column(const bl_amending *work, const char *frame, const char *name)
{
    const char *path = bl_member_path(work->pool, frame, name);
    if (path && bl_group_kind_of(work->pool->ctx, work->from, path) == BL_GROUP_CATEGORICAL &&
        bl_group_kind_of(work->pool->ctx, work->to, path) != BL_GROUP_CATEGORICAL)
        H5Ldelete(work->to, path, H5P_DEFAULT);
    return path && bl_h5_kind(work->to, path) != H5I_BADID;
}

static bool put_column_order(const bl_amending *work, const char *frame)
{
    bl_pool *pool = work->pool;
    int64_t count = 0;
    const char **old = bl_h5_texts(pool, work->from, frame, "column-order", &count);
    bl_texts order = {0};
    for (int64_t i = 0; i < count; i++)
        if (has_column(work, frame, old[i]))
            bl_texts_add(pool, &order, old[i]);
    bool changed = order.count < count;
    for (int i = 0; i < work->carried->count; i++) {
        const bl_carried_dataset *carried = &work->carried->each[i];
        const bl_place at = bl_place_of(pool, work->to, carried->path);
        if (carried->dataset->files->spec && !strcmp(at.group, frame) &&
            !is_listed(&order, at.name))
            changed = bl_texts_add(pool, &order, at.name);
    }
    return bl_ok(pool->ctx) && (!changed || bl_put_texts(pool->ctx, work->to, frame, "column-order",
                                                         order.items, order.count));
}

static bool finish(const bl_amending *work)
{
    bl_pool *pool = work->pool;
    const char *home = work->carried->record_home;
    if (!*home)
        return true;
    if (bl_h5_kind(work->to, "/raw/X") == H5I_BADID && bl_h5_kind(work->to, "/raw") == H5I_GROUP)
        H5Ldelete(work->to, "/raw", H5P_DEFAULT);
    const char *const groups[] = {home, bl_member_path(pool, home, "ballast"), "/obsm"};
    for (int g = 0; g < BL_COUNT(groups) && bl_ok(pool->ctx); g++) {
        if (bl_h5_kind(work->to, groups[g]) != H5I_GROUP ||
            !bl_mark_for_anndata(pool->ctx, work->to, groups[g]) || groups[g] == home)
            continue;
        int64_t count = 0;
        const char **names = bl_h5_members(pool, work->to, groups[g], &count);
        for (int64_t i = 0; names && i < count; i++) {
            const char *path = bl_member_path(pool, groups[g], names[i]);
            if (bl_h5_has_attribute(work->to, path, "column-order"))
                put_column_order(work, path);
            bl_mark_for_anndata(pool->ctx, work->to, path);
        }
    }
    return bl_ok(pool->ctx) &&
           (bl_h5_kind(work->to, "/obs") != H5I_GROUP || put_column_order(work, "/obs"));
}

const bl_writing_convention bl_anndata_writer = {amend, finish};
