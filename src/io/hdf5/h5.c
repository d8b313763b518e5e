#include "io/hdf5/h5.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/hdf5/lzf_filter.h"
#include "io/hdf5/plain_file.h"

enum { REASON_BYTES = 400, MAX_SMALL_ARRAY = 1 << 24 };

void bl_h5_close(hid_t *handle)
{
    if (*handle > 0)
        H5Idec_ref(*handle);
    *handle = H5I_INVALID_HID;
}

void bl_h5_start(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    bl_lzf_register();
}

/* The innermost entry says most. System errors come wrapped in times and addresses. */
static herr_t note_reason(unsigned depth, const H5E_error2_t *entry, void *reason)
{
    static const char system_mark[] = "error message = '";
    if (depth > 0 || !entry->desc)
        return 0;
    const char *system = strstr(entry->desc, system_mark);
    if (system) {
        system += strlen(system_mark);
        snprintf(reason, REASON_BYTES, "%.*s (%.*s)", (int)strcspn(system, "'"), system,
                 (int)strcspn(entry->desc, ":,"), entry->desc);
    } else {
        snprintf(reason, REASON_BYTES, "%s", entry->desc);
    }
    return 0;
}

static const char *remedy_for(const char *reason)
{
    static const struct {
        const char *words, *remedy;
    } remedies[] = {
        {"to lock", "; wait for the program that is writing it or, if this file system has no "
                    "locks, set HDF5_USE_FILE_LOCKING=FALSE"},
        {"open for write", "; wait for the program that is writing it or, if that died, run "
                           "h5clear -s on it"},
        {"truncated", "; copy or write the file again"},
        {"version", "; it is damaged, or too new for this build (" H5_VERS_INFO
                    "): in h5py, write it without libver='latest'"},
    };
    for (int i = 0; i < BL_COUNT(remedies); i++)
        if (strstr(reason, remedies[i].words))
            return remedies[i].remedy;
    return "";
}

void bl_h5_record_failure(bl_context *ctx, ballast_status status, const char *format, ...)
{
    char reason[REASON_BYTES] = "HDF5 gives no reason", what[BL_MESSAGE_BYTES];
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_reason, reason);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    bl_record_failure(ctx, status, "%s: %s%s", what, reason, remedy_for(reason));
}

static bool check_openable(bl_context *ctx, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "cannot open %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return bl_fail(ctx, BALLAST_ERR_INPUT, "%s is not a regular file, as HDF5 requires", path);
    if (status.st_size == 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s is empty (0 bytes), so not an HDF5 file; write it again or leave it out",
                       path);
    return true;
}

hid_t bl_h5_open(bl_context *ctx, const char *path)
{
    bl_h5_start();
    if (!check_openable(ctx, path))
        return H5I_INVALID_HID;
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file >= 0)
        return file;
    hid_t errors = H5Eget_current_stack();
    bool foreign = H5Fis_hdf5(path) == 0;
    H5Eset_current_stack(errors);
    if (foreign && !bl_refuse_convertible(ctx, path))
        return H5I_INVALID_HID;
    if (foreign) {
        BL_SCRATCH(scratch, ctx);
        const char *word = bl_shell_word(scratch, path);
        bl_record_failure(
            ctx, BALLAST_ERR_INPUT,
            "%s is not an HDF5 file; netCDF-3 needs nccopy -k nc4, and if it is CSV or "
            "TSV, convert it with: ballast import %s -o table.h5",
            path, word ? word : path);
    } else {
        bl_h5_record_failure(ctx, BALLAST_ERR_INPUT, "cannot open %s", path);
    }
    return H5I_INVALID_HID;
}

H5I_type_t bl_h5_kind(hid_t location, const char *path)
{
    BL_HANDLE object = H5Oopen(location, path, H5P_DEFAULT);
    return object < 0 ? H5I_BADID : H5Iget_type(object);
}

bool bl_h5_has_attribute(hid_t location, const char *path, const char *name)
{
    return path && name &&
           (strcmp(path, ".") == 0 ? H5Aexists(location, name)
                                   : H5Aexists_by_name(location, path, name, H5P_DEFAULT)) > 0;
}

bool bl_path_within(const char *path, const char *group)
{
    size_t length = strlen(group);
    return strncmp(path, group, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

typedef struct link_list {
    bl_pool *pool;
    const char *prefix;
    bl_texts *names;
} link_list;

static herr_t add_link(hid_t group, const char *name, const H5L_info_t *link, void *user)
{
    (void)group;
    (void)link;
    const link_list *list = user;
    const char *text = bl_format(list->pool, "%s%s", list->prefix, name);
    return bl_texts_add(list->pool, list->names, text) ? 0 : -1;
}

bool bl_h5_paths(bl_pool *pool, hid_t file, bl_texts *paths)
{
    return H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add_link, &(link_list){pool, "/", paths}) >=
           0;
}

const char **bl_h5_members(bl_pool *pool, hid_t location, const char *path, int64_t *count)
{
    bl_texts names = {0};
    if (H5Literate_by_name(location, path, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_link,
                           &(link_list){pool, "", &names}, H5P_DEFAULT) < 0) {
        bl_h5_record_failure(pool->ctx, BALLAST_ERR_INPUT, "cannot list the group %s", path);
        return NULL;
    }
    bl_sort_naturally(names.items, names.count);
    *count = names.count;
    return names.items ? names.items : BL_NEW(pool, const char *, 1);
}

/* An attribute or a dataset that is read whole. */
typedef struct small_array {
    hid_t handle, type;
    bool is_attribute;
    int64_t count;
} small_array;

static void close_small_array(small_array *array)
{
    bl_h5_close(&array->type);
    bl_h5_close(&array->handle);
}

#define SMALL_ARRAY __attribute__((cleanup(close_small_array))) small_array

static small_array open_small_array(hid_t location, const char *path, const char *attribute)
{
    small_array array = {H5I_INVALID_HID, H5I_INVALID_HID, attribute != NULL, 0};
    if (!path || (attribute && !bl_h5_has_attribute(location, path, attribute)))
        return array;
    array.handle = attribute ? H5Aopen_by_name(location, path, attribute, H5P_DEFAULT, H5P_DEFAULT)
                             : H5Dopen2(location, path, H5P_DEFAULT);
    if (array.handle < 0)
        return array;
    BL_HANDLE space = attribute ? H5Aget_space(array.handle) : H5Dget_space(array.handle);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    array.type = attribute ? H5Aget_type(array.handle) : H5Dget_type(array.handle);
    array.count = count > 0 && count <= MAX_SMALL_ARRAY ? count : 0;
    return array;
}

static void *read_small_array(bl_pool *pool, const small_array *array, hid_t type)
{
    void *values = array->count ? bl_alloc(pool, array->count, H5Tget_size(type)) : NULL;
    if (!values)
        return NULL;
    herr_t status = array->is_attribute
                        ? H5Aread(array->handle, type, values)
                        : H5Dread(array->handle, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    return status < 0 ? NULL : values;
}

const char **bl_h5_texts(bl_pool *pool, hid_t location, const char *path, const char *attribute,
                         int64_t *count)
{
    *count = 0;
    BL_SCRATCH(scratch, pool->ctx);
    SMALL_ARRAY array = open_small_array(location, path, attribute);
    if (array.count == 0 || H5Tget_class(array.type) != H5T_STRING)
        return NULL;
    void *stored = read_small_array(scratch, &array, array.type);
    if (!stored)
        return NULL;
    const char **texts = BL_NEW(pool, const char *, array.count + 1);
    size_t size = H5Tget_size(array.type);
    bool variable = H5Tis_variable_str(array.type) > 0;
    for (int64_t i = 0; i < array.count; i++) {
        char *text = variable ? ((char **)stored)[i] : (char *)stored + (size_t)i * size;
        size_t length = !text ? 0 : variable ? strlen(text) : strnlen(text, size);
        while (!variable && length > 0 && text[length - 1] == ' ')
            length--;
        if (texts)
            texts[i] = bl_format(pool, "%.*s", (int)length, text ? text : "");
        if (variable)
            H5free_memory(text);
    }
    if (!bl_ok(pool->ctx))
        return NULL;
    *count = array.count;
    return texts;
}

static void *read_numbers(bl_pool *pool, hid_t location, const char *path, const char *attribute,
                          hid_t type, int64_t *count)
{
    SMALL_ARRAY array = open_small_array(location, path, attribute);
    H5T_class_t class = array.count ? H5Tget_class(array.type) : H5T_NO_CLASS;
    bool numbers = class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_ENUM;
    void *values = numbers ? read_small_array(pool, &array, type) : NULL;
    *count = values ? array.count : 0;
    return values;
}

double *bl_h5_reals(bl_pool *pool, hid_t location, const char *path, const char *attribute,
                    int64_t *count)
{
    return read_numbers(pool, location, path, attribute, H5T_NATIVE_DOUBLE, count);
}

long double *bl_h5_exact_numbers(bl_pool *pool, hid_t location, const char *path,
                                 const char *attribute, int64_t *count)
{
    return read_numbers(pool, location, path, attribute, H5T_NATIVE_LDOUBLE, count);
}

const char *bl_h5_text(bl_pool *pool, hid_t location, const char *path, const char *attribute)
{
    int64_t count = 0;
    const char **texts = bl_h5_texts(pool, location, path, attribute, &count);
    return texts ? texts[0] : NULL;
}

bool bl_h5_read_slab(hid_t dataset, hid_t type, int axis, int64_t first, int64_t count, void *out)
{
    hsize_t start[H5S_MAX_RANK] = {0}, extent[H5S_MAX_RANK];
    hid_t stored = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(stored, extent, NULL);
    start[axis] = (hsize_t)first;
    extent[axis] = (hsize_t)count;
    hid_t memory = rank > axis ? H5Screate_simple(rank, extent, NULL) : H5I_INVALID_HID;
    bool read = count == 0 ||
                (H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, extent, NULL) >= 0 &&
                 H5Dread(dataset, type, memory, stored, H5P_DEFAULT, out) >= 0);
    /* Closing would erase the reason. */
    hid_t errors = read ? H5I_INVALID_HID : H5Eget_current_stack();
    bl_h5_close(&memory);
    bl_h5_close(&stored);
    if (!read)
        H5Eset_current_stack(errors);
    return read;
}

bool bl_visit_pointers(hid_t type, size_t offset, bl_pointer_visitor *visit, void *user)
{
    H5T_class_t kind = H5Tget_class(type);
    if (kind == H5T_VLEN || kind == H5T_REFERENCE ||
        (kind == H5T_STRING && H5Tis_variable_str(type) > 0))
        return visit && visit(type, offset, user);
    bool going = true;
    if (kind == H5T_ARRAY) {
        BL_HANDLE element = H5Tget_super(type);
        size_t size = H5Tget_size(element);
        size_t end = H5Tget_size(type);
        for (size_t at = 0; going && at < end; at += size)
            going = bl_visit_pointers(element, offset + at, visit, user);
    }
    int members = kind == H5T_COMPOUND ? H5Tget_nmembers(type) : 0;
    for (unsigned m = 0; going && (int)m < members; m++) {
        BL_HANDLE member = H5Tget_member_type(type, m);
        going = bl_visit_pointers(member, offset + H5Tget_member_offset(type, m), visit, user);
    }
    return going;
}

bool bl_has_pointers(hid_t type)
{
    return !bl_visit_pointers(type, 0, NULL, NULL);
}
