#include "io/hdf5/storage.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/layout.h"

enum { MAX_NESTING = 8, MAX_OPEN_SOURCES = 64, FILTER_NAME_BYTES = 80 };

typedef struct storage_check {
    bl_pool *pool;
    const char *name;
    bl_access *access;
    bl_texts *files;
} storage_check;

static bool check_dataset(const storage_check *check, hid_t dataset, int depth);

static bool check_filters(const storage_check *check, hid_t properties)
{
    for (int i = 0; i < H5Pget_nfilters(properties); i++) {
        char name[FILTER_NAME_BYTES] = "";
        size_t setting_count = 0;
        unsigned flags = 0;
        H5Z_filter_t filter = H5Pget_filter2(properties, (unsigned)i, &flags, &setting_count, NULL,
                                             sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return bl_fail(check->pool->ctx, BALLAST_ERR_INPUT,
                           "%s needs the HDF5 filter %d (%s), which is not installed; point "
                           "HDF5_PLUGIN_PATH at its plugin, or store the data with gzip",
                           check->name, (int)filter, name[0] ? name : "unnamed");
    }
    return true;
}

static void note_chunks(bl_access *access, hid_t dataset, hid_t properties)
{
    enum { STORED_POINTER_BYTES = 16 };
    hsize_t dims[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    BL_HANDLE space = H5Dget_space(dataset);
    BL_HANDLE type = H5Dget_type(dataset);
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    if (rank < 1 || H5Pget_chunk(properties, rank, chunk) != rank)
        return;
    size_t size = H5Tis_variable_str(type) > 0 ? STORED_POINTER_BYTES : H5Tget_size(type);
    double chunks = 1, bytes = (double)size * (double)chunk[0];
    for (int axis = 1; axis < rank; axis++) {
        double across = (double)bl_divide_up((int64_t)dims[axis], (int64_t)chunk[axis]);
        chunks *= across;
        bytes *= across * (double)chunk[axis];
    }
    access->chunk_rows = BL_MAX(access->chunk_rows, (int64_t)chunk[0]);
    access->band_chunks = BL_MAX(access->band_chunks, (int64_t)BL_MIN(chunks, 0x1p20));
    access->band_bytes = BL_MAX(access->band_bytes, (int64_t)BL_MIN(bytes, 0x1p50));
}

static char *file_name_of(bl_pool *pool, hid_t object)
{
    ssize_t length = BL_MAX(H5Fget_name(object, NULL, 0), 0);
    char *name = BL_NEW(pool, char, length + 1);
    if (name)
        H5Fget_name(object, name, (size_t)length + 1);
    return name;
}

typedef ssize_t mapping_name_getter(hid_t properties, size_t mapping, char *name, size_t size);

/* NULL also for a numbered series (%b), which simply ends at its first missing member. */
static char *mapping_name(bl_pool *pool, mapping_name_getter *get, hid_t properties, size_t mapping)
{
    ssize_t length = BL_MAX(get(properties, mapping, NULL, 0), 0);
    char *name = BL_NEW(pool, char, length + 1), *plain = name;
    if (!name)
        return NULL;
    get(properties, mapping, name, (size_t)length + 1);
    for (const char *at = name; *at; at++) {
        if (*at == '%' && *++at != '%')
            return NULL;
        *plain++ = *at;
    }
    *plain = '\0';
    return name;
}

static const char *beside(bl_pool *pool, const char *file, const char *name)
{
    const char *slash = strrchr(file, '/');
    return bl_format(pool, "%.*s%s", slash ? (int)(slash - file) + 1 : 0, file, name);
}

static bool exists(const char *path)
{
    return path && access(path, F_OK) == 0;
}

/* The places where HDF5 looks, in its order. NULL if the file is in none of them. */
static const char *locate_source(bl_pool *pool, const char *holder, const char *name)
{
    if (strcmp(name, ".") == 0)
        return holder;
    if (name[0] == '/' && exists(name))
        return name;
    if (name[0] == '/')
        name = strrchr(name, '/') + 1;
    const char *prefixes = getenv("HDF5_VDS_PREFIX");
    int count = 0;
    char **folders = prefixes ? bl_split(pool, prefixes, ':', &count) : NULL;
    for (int i = 0; folders && i < count; i++) {
        const char *path = bl_format(pool, "%s/%s", folders[i], name);
        if (exists(path))
            return path;
    }
    const char *path = beside(pool, holder, name);
    if (exists(path) || exists(name))
        return exists(path) ? path : name;
    char real[4096];
    path = realpath(holder, real) ? beside(pool, real, name) : NULL;
    return exists(path) ? path : NULL;
}

/* Negative for a selection without end. */
static hssize_t selected_points(hid_t space)
{
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    if (H5Sget_select_type(space) == H5S_SEL_HYPERSLABS &&
        H5Sget_regular_hyperslab(space, start, stride, count, block) >= 0)
        for (int axis = 0; axis < H5Sget_simple_extent_ndims(space); axis++)
            if (count[axis] == H5S_UNLIMITED || block[axis] == H5S_UNLIMITED)
                return -1;
    return H5Sget_select_npoints(space);
}

static bool source_suffices(hid_t source, hid_t properties, size_t mapping, hssize_t points)
{
    hsize_t dims[H5S_MAX_RANK], low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    BL_HANDLE space = H5Dget_space(source);
    BL_HANDLE wanted = H5Pget_virtual_srcspace(properties, mapping);
    if (H5Sget_select_type(wanted) != H5S_SEL_HYPERSLABS)
        return H5Sget_simple_extent_npoints(space) == points;
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    if (rank != H5Sget_simple_extent_ndims(wanted) || H5Sget_select_bounds(wanted, low, high) < 0)
        return false;
    for (int axis = 0; axis < rank; axis++)
        if (high[axis] >= dims[axis])
            return false;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static bool check_source(const storage_check *check, const char *holder, hid_t properties,
                         size_t mapping, hssize_t points, int depth)
{
    bl_context *ctx = check->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const char *name = mapping_name(scratch, H5Pget_virtual_filename, properties, mapping);
    const char *path = mapping_name(scratch, H5Pget_virtual_dsetname, properties, mapping);
    if (!name || !path)
        return bl_ok(ctx);
    const char *found = locate_source(scratch, holder, name);
    if (!found)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s is a virtual dataset whose source file %s is missing; put it back "
                       "beside %s",
                       check->name, name, holder);
    BL_HANDLE file = bl_h5_open(ctx, found);
    BL_HANDLE source = file < 0 ? H5I_INVALID_HID : H5Dopen2(file, path, H5P_DEFAULT);
    if (source < 0)
        return bl_h5_fail(ctx, BALLAST_ERR_INPUT,
                          "%s is a virtual dataset whose source %s in %s cannot be opened",
                          check->name, path, found);
    if (points > 0 && !source_suffices(source, properties, mapping, points))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s is a virtual dataset whose source %s in %s no longer has the shape that "
                       "was mapped; make the virtual dataset again",
                       check->name, path, found);
    return bl_texts_add(check->pool, check->files, bl_format(check->pool, "%s", found)) &&
           check_dataset(check, source, depth + 1);
}

static void note_source_rows(bl_access *access, hid_t region)
{
    hsize_t low[H5S_MAX_RANK] = {0}, high[H5S_MAX_RANK] = {0};
    H5Sget_select_bounds(region, low, high);
    access->shortness = BL_MAX(access->shortness, INT64_MAX - (int64_t)(high[0] - low[0] + 1));
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static bool check_virtual(const storage_check *check, hid_t dataset, hid_t properties, int depth)
{
    bl_context *ctx = check->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const char *holder = file_name_of(scratch, dataset);
    size_t count = 0;
    if (!holder || H5Pget_virtual_count(properties, &count) < 0)
        return bl_h5_fail(ctx, BALLAST_ERR_INPUT, "cannot list the sources of %s", check->name);
    if (depth == MAX_NESTING)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s is a virtual dataset that is its own source, or is nested over %d deep",
                       check->name, MAX_NESTING);
    check->access->sources = BL_MAX(check->access->sources, (int64_t)count);
    hssize_t mapped = 0;
    bool endless = false;
    for (size_t i = 0; i < count; i++) {
        BL_HANDLE region = H5Pget_virtual_vspace(properties, i);
        hssize_t points = selected_points(region);
        if (points != 0 && !check_source(check, holder, properties, i, points, depth))
            return false;
        if (points > 0)
            note_source_rows(check->access, region);
        mapped += points;
        endless |= points < 0;
    }
    BL_HANDLE space = H5Dget_space(dataset);
    if (!endless && mapped < H5Sget_simple_extent_npoints(space))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s is a virtual dataset with a part that no source fills; map all of it, "
                       "or give the source files as the input",
                       check->name);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static bool check_dataset(const storage_check *check, hid_t dataset, int depth)
{
    BL_HANDLE properties = H5Dget_create_plist(dataset);
    if (properties < 0)
        return bl_h5_fail(check->pool->ctx, BALLAST_ERR_INPUT, "cannot read %s", check->name);
    H5D_layout_t layout = H5Pget_layout(properties);
    if (layout == H5D_VIRTUAL)
        return check_virtual(check, dataset, properties, depth);
    if (layout == H5D_CHUNKED)
        note_chunks(check->access, dataset, properties);
    return check_filters(check, properties);
}

bool bl_check_storage(bl_pool *pool, hid_t dataset, const char *name, bl_access *access,
                      bl_texts *files)
{
    /* An external link leads to another file than the one that was opened. */
    const char *holder = file_name_of(pool, dataset);
    bool noted = holder && files->count > 0 && !strcmp(holder, files->items[files->count - 1]);
    if (noted)
        bl_release(pool, holder);
    return (noted || bl_texts_add(pool, files, holder)) &&
           check_dataset(&(storage_check){pool, name, access, files}, dataset, 0);
}

hid_t bl_open_for_rows(hid_t file, const char *path, const bl_access *access)
{
    enum { SLOTS_PER_CHUNK = 16, SPARE_SLOTS = 521, SPARE_BYTES = 1 << 18 };
    BL_HANDLE properties = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(properties, (size_t)access->band_chunks * SLOTS_PER_CHUNK + SPARE_SLOTS,
                       (size_t)(access->band_bytes + access->band_bytes / 2) + SPARE_BYTES,
                       H5D_CHUNK_CACHE_W0_DEFAULT);
    return H5Dopen2(file, path, properties);
}

int64_t bl_rows_per_opening(const bl_access *access)
{
    bool many = access->sources > MAX_OPEN_SOURCES && access->shortness > 0;
    return many ? (INT64_MAX - access->shortness) * MAX_OPEN_SOURCES : INT64_MAX;
}
