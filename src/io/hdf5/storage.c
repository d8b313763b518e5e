#include "io/hdf5/storage.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "comm/layout.h"

enum { MAX_NESTING = 8, MAX_OPEN_SOURCES = 64, FILTER_NAME_BYTES = 80 };

typedef struct storage_check {
    bl_pool *pool;
    const char *name;
    bl_access *access;
    bl_texts *files;
    const bl_row_format *format;
} storage_check;

static bool check_dataset(const storage_check *check, hid_t dataset, int depth);

bool bl_check_filters(bl_context *ctx, hid_t dataset, const char *name)
{
    BL_HANDLE properties = H5Dget_create_plist(dataset);
    for (int i = 0; i < H5Pget_nfilters(properties); i++) {
        char title[FILTER_NAME_BYTES] = "";
        size_t setting_count = 0;
        unsigned flags = 0;
        H5Z_filter_t filter = H5Pget_filter2(properties, (unsigned)i, &flags, &setting_count, NULL,
                                             sizeof title, title, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s needs the HDF5 filter %d (%s), which is not installed; point "
                           "HDF5_PLUGIN_PATH at its plugin, or store the data with gzip",
                           name, (int)filter, title[0] ? title : "unnamed");
    }
    return true;
}

/* Returns the number of chunks that the dataset has room for. */
static double note_chunks(const storage_check *check, hid_t dataset, hid_t properties)
{
    enum { STORED_POINTER_BYTES = 16 };
    hsize_t dims[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    BL_HANDLE space = H5Dget_space(dataset);
    BL_HANDLE type = H5Dget_type(dataset);
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    if (rank < 1 || H5Pget_chunk(properties, rank, chunk) != rank)
        return 0;
    const int down = check->format->arrangement == BL_BY_COLUMNS ? rank - 1 : 0;
    size_t size = H5Tis_variable_str(type) > 0 ? STORED_POINTER_BYTES : H5Tget_size(type);
    double chunks = 1, bytes = (double)size * (double)chunk[down];
    for (int axis = 0; axis < rank; axis++) {
        if (axis == down)
            continue;
        double across = (double)bl_divide_up((int64_t)dims[axis], (int64_t)chunk[axis]);
        chunks *= across;
        bytes *= across * (double)chunk[axis];
    }
    bl_access *access = check->access;
    access->chunk_rows = BL_MAX(access->chunk_rows, (int64_t)chunk[down]);
    access->band_chunks = BL_MAX(access->band_chunks, (int64_t)BL_MIN(chunks, 0x1p20));
    access->band_bytes = BL_MAX(access->band_bytes, (int64_t)BL_MIN(bytes, 0x1p50));
    return chunks * (double)bl_divide_up((int64_t)dims[down], (int64_t)chunk[down]);
}

/* HDF5 reads what was never written as the fill value, which means nothing unless someone chose
 * it. */
static bool check_written(const storage_check *check, hid_t dataset, hid_t properties)
{
    BL_HANDLE space = H5Dget_space(dataset);
    const bool chunked = H5Pget_layout(properties) == H5D_CHUNKED;
    const double pieces = chunked ? note_chunks(check, dataset, properties) : 1;
    H5D_fill_value_t fill = H5D_FILL_VALUE_DEFAULT;
    H5D_fill_time_t time = H5D_FILL_TIME_IFSET;
    H5Pfill_value_defined(properties, &fill);
    H5Pget_fill_time(properties, &time);
    if (check->format->gaps_allowed || H5Sget_simple_extent_npoints(space) == 0 ||
        (fill == H5D_FILL_VALUE_USER_DEFINED && time != H5D_FILL_TIME_NEVER))
        return true;
    hsize_t written = 0;
    if (!chunked)
        written = H5Dget_storage_size(dataset) > 0 || H5Pget_external_count(properties) > 0;
    else if (H5Dget_num_chunks(dataset, space, &written) < 0)
        return bl_h5_fail(check->pool->ctx, BALLAST_ERR_INPUT,
                          "cannot read %s, which may be corrupt", check->name);
    return (double)written >= pieces ||
           bl_fail(check->pool->ctx, BALLAST_ERR_INPUT,
                   "%s has values that were never written (%.0f%% of them), as when a writer is "
                   "killed; write it again or, if they stand for zeros, give the dataset the "
                   "attribute sparse=1",
                   check->name, ceil(100 * (1 - (double)written / pieces)));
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

/* In a numbered series of sources, %b stands for the number. Sets *numbered if it occurs. */
static const char *mapping_name(bl_pool *pool, mapping_name_getter *get, hid_t properties,
                                size_t mapping, int64_t number, bool *numbered)
{
    ssize_t length = BL_MAX(get(properties, mapping, NULL, 0), 0);
    char *pattern = BL_NEW(pool, char, length + 1);
    char *name = BL_NEW(pool, char, 10 * length + 1), *end = name;
    if (!pattern || !name)
        return NULL;
    get(properties, mapping, pattern, (size_t)length + 1);
    for (const char *at = pattern; *at; at++) {
        if (*at == '%' && at[1] && *++at == 'b') {
            *numbered = true;
            end += snprintf(end, 20, "%" PRId64, number);
        } else {
            *end++ = *at;
        }
    }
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

/* One mapping of a virtual dataset. */
typedef struct mapping {
    const char *holder;
    hid_t properties;
    size_t position;
    hssize_t points; /* that it must fill */
    int64_t blocks;  /* that they come in, if the mapping has no end; else 0 */
} mapping;

/* Cut a selection without end to the extent of `space`. Returns its blocks, or 0 if it has an end
 * and so stays as it is. */
static int64_t cut_to_extent(hid_t selection, hid_t space)
{
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    hsize_t dims[H5S_MAX_RANK];
    const hsize_t corner[H5S_MAX_RANK] = {0};
    int rank = H5Sget_simple_extent_dims(space, dims, NULL), axis = 0;
    if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS ||
        rank != H5Sget_simple_extent_ndims(selection) ||
        H5Sget_regular_hyperslab(selection, start, stride, count, block) < 0)
        return 0;
    while (axis < rank && count[axis] != H5S_UNLIMITED && block[axis] != H5S_UNLIMITED)
        axis++;
    if (axis == rank)
        return 0;
    const int64_t room = BL_MAX((int64_t)dims[axis] - (int64_t)start[axis], 0);
    if (block[axis] == H5S_UNLIMITED)
        block[axis] = (hsize_t)room;
    else
        count[axis] = (hsize_t)bl_divide_up(room, (int64_t)stride[axis]);
    H5Sselect_hyperslab(selection, H5S_SELECT_SET, start, stride, count, block);
    H5Sselect_hyperslab(selection, H5S_SELECT_AND, corner, NULL, dims, NULL);
    return BL_MAX((int64_t)count[axis], 1);
}

static bool source_suffices(hid_t source, const mapping *map, hssize_t points)
{
    hsize_t dims[H5S_MAX_RANK], low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    BL_HANDLE space = H5Dget_space(source);
    BL_HANDLE wanted = H5Pget_virtual_srcspace(map->properties, map->position);
    if (H5Sget_select_type(wanted) != H5S_SEL_HYPERSLABS)
        return H5Sget_simple_extent_npoints(space) == points;
    if (cut_to_extent(wanted, space) > 0)
        return H5Sget_select_npoints(wanted) >= points;
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    if (rank != H5Sget_simple_extent_ndims(wanted) || H5Sget_select_bounds(wanted, low, high) < 0)
        return false;
    for (int axis = 0; axis < rank; axis++)
        if (high[axis] >= dims[axis])
            return false;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static bool check_source(const storage_check *check, const mapping *map, int64_t number,
                         bool *numbered, int depth)
{
    bl_context *ctx = check->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const char *name = mapping_name(scratch, H5Pget_virtual_filename, map->properties,
                                    map->position, number, numbered);
    const char *path = mapping_name(scratch, H5Pget_virtual_dsetname, map->properties,
                                    map->position, number, numbered);
    if (!name || !path)
        return false;
    const char *found = locate_source(scratch, map->holder, name);
    if (!found)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s is a virtual dataset whose source file %s is missing; put it back "
                       "beside %s",
                       check->name, name, map->holder);
    BL_HANDLE file = bl_h5_open(ctx, found);
    BL_HANDLE source = file < 0 ? H5I_INVALID_HID : H5Dopen2(file, path, H5P_DEFAULT);
    if (source < 0)
        return bl_h5_fail(ctx, BALLAST_ERR_INPUT,
                          "%s is a virtual dataset whose source %s in %s cannot be opened",
                          check->name, path, found);
    if (!source_suffices(source, map, map->points / (*numbered ? BL_MAX(map->blocks, 1) : 1)))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       map->blocks ? "%s is a virtual dataset whose source %s in %s is too short "
                                     "for its part; complete it, or map fewer rows"
                                   : "%s is a virtual dataset whose source %s in %s no longer has "
                                     "the shape that was mapped; make the virtual dataset again",
                       check->name, path, found);
    return bl_texts_add(check->pool, check->files, bl_format(check->pool, "%s", found)) &&
           check_dataset(check, source, depth + 1);
}

static void note_source_rows(bl_access *access, hid_t region, int64_t sources)
{
    hsize_t low[H5S_MAX_RANK] = {0}, high[H5S_MAX_RANK] = {0};
    H5Sget_select_bounds(region, low, high);
    const int64_t rows = BL_MAX((int64_t)(high[0] - low[0] + 1) / sources, 1);
    access->shortness = BL_MAX(access->shortness, INT64_MAX - rows);
}

/* Take a region out of the selection of what is not mapped yet. */
static void cover(hid_t gap, hid_t region)
{
    if (H5Sget_select_type(region) == H5S_SEL_ALL)
        H5Sselect_none(gap);
    else if (H5Sget_select_npoints(gap) > 0)
        H5Smodify_select(gap, H5S_SELECT_NOTB, region);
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
    hsize_t dims[H5S_MAX_RANK];
    const hsize_t corner[H5S_MAX_RANK] = {0};
    BL_HANDLE gap = H5Dget_space(dataset);
    H5Sget_simple_extent_dims(gap, dims, NULL);
    H5Sselect_hyperslab(gap, H5S_SELECT_SET, corner, NULL, dims, NULL);
    int64_t sources = 0;
    for (size_t i = 0; i < count; i++) {
        BL_HANDLE region = H5Pget_virtual_vspace(properties, i);
        mapping map = {holder, properties, i, .blocks = cut_to_extent(region, gap)};
        map.points = H5Sget_select_npoints(region);
        if (map.points <= 0)
            continue;
        int64_t checked = 0;
        for (bool numbered = false; checked == 0 || (numbered && checked < map.blocks); checked++)
            if (!check_source(check, &map, checked, &numbered, depth))
                return false;
        sources += checked;
        note_source_rows(check->access, region, checked);
        cover(gap, region);
    }
    check->access->sources = BL_MAX(check->access->sources, sources);
    if (H5Sget_select_npoints(gap) > 0)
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
    if (H5Pget_layout(properties) == H5D_VIRTUAL)
        return check_virtual(check, dataset, properties, depth);
    return bl_check_filters(check->pool->ctx, dataset, check->name) &&
           check_written(check, dataset, properties);
}

static bool note_holder(bl_pool *pool, hid_t dataset, bl_texts *files)
{
    /* An external link leads to another file than the one that was opened. */
    const char *holder = file_name_of(pool, dataset);
    bool noted = holder && files->count > 0 && !strcmp(holder, files->items[files->count - 1]);
    if (noted)
        bl_release(pool, holder);
    return noted || bl_texts_add(pool, files, holder);
}

int bl_member_count(const bl_row_format *format)
{
    return bl_is_sparse(format) ? BL_MAX_MEMBERS : format->arrangement == BL_MASKED ? 2 : 1;
}

const char *bl_stored_path(bl_pool *pool, const char *path, const bl_row_format *format, int member)
{
    return format->members[member] ? bl_format(pool, "%s/%s", path, format->members[member]) : path;
}

bool bl_check_storage(bl_pool *pool, hid_t file, const char *path, const bl_row_format *format,
                      const char *name, bl_access *access, bl_texts *files)
{
    BL_SCRATCH(scratch, pool->ctx);
    const storage_check check = {pool, name, access, files, format};
    for (int m = 0; m < bl_member_count(format); m++) {
        const char *member = bl_stored_path(scratch, path, format, m);
        BL_HANDLE dataset = member ? H5Dopen2(file, member, H5P_DEFAULT) : H5I_INVALID_HID;
        if (!note_holder(pool, dataset, files) || !check_dataset(&check, dataset, 0))
            return false;
    }
    return true;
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
