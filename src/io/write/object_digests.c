#include "io/write/object_digests.h"

#include <string.h>

#include "base/json.h"
#include "io/hdf5/stored.h"
#include "io/read/digest.h"

enum { NAME_BYTES = 4096 };

/* A digest whose rows are the pieces of one object, in order. */
typedef struct hasher {
    bl_context *ctx;
    bl_digest digest;
    uint64_t pieces;
} hasher;

static void add_bytes(hasher *hash, const void *bytes, size_t size)
{
    bl_digest_add(&hash->digest, hash->pieces++, bytes, 1, size);
}

static void add_number(hasher *hash, int64_t number)
{
    add_bytes(hash, &number, sizeof number);
}

static void add_text(hasher *hash, const char *text)
{
    add_bytes(hash, text ? text : "", text ? strlen(text) : 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the type is nested */
static void add_type(hasher *hash, hid_t type)
{
    H5T_class_t kind = H5Tget_class(type);
    add_number(hash, kind);
    add_number(hash, (int64_t)H5Tget_size(type));
    if (kind == H5T_INTEGER || kind == H5T_FLOAT)
        add_number(hash, H5Tget_order(type));
    if (kind == H5T_INTEGER)
        add_number(hash, H5Tget_sign(type));
    if (kind == H5T_ENUM || kind == H5T_ARRAY || kind == H5T_VLEN) {
        BL_HANDLE element = H5Tget_super(type);
        add_type(hash, element);
    }
    /* HDF5 reorders members as it pleases, so each is hashed by itself. */
    int members = kind == H5T_COMPOUND || kind == H5T_ENUM ? H5Tget_nmembers(type) : 0;
    for (unsigned m = 0; (int)m < members; m++) {
        hasher member = {hash->ctx};
        char *name = H5Tget_member_name(type, m);
        add_text(&member, name);
        H5free_memory(name);
        int64_t place = 0;
        if (kind == H5T_COMPOUND) {
            BL_HANDLE member_type = H5Tget_member_type(type, m);
            add_type(&member, member_type);
            place = (int64_t)H5Tget_member_offset(type, m);
        } else if (H5Tget_size(type) <= sizeof place) {
            H5Tget_member_value(type, m, &place);
        }
        bl_digest_add(&hash->digest, (uint64_t)place, &member.digest, 1, sizeof member.digest);
    }
}

static void add_shape(hasher *hash, hid_t space)
{
    hsize_t dims[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    add_bytes(hash, dims, (size_t)BL_MAX(rank, 0) * sizeof *dims);
}

typedef struct value_walk {
    hasher *hash;
    char *values;
} value_walk;

static void consume_values(hasher *hash, hid_t type, void *values, size_t count);

/* References count for nothing, since they are addresses in the file. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the type is nested */
static bool consume_pointer(hid_t type, size_t offset, void *user)
{
    const value_walk *walk = user;
    char *at = walk->values + offset;
    if (H5Tget_class(type) == H5T_STRING) {
        char *text;
        memcpy((void *)&text, at, sizeof text);
        add_text(walk->hash, text);
        H5free_memory(text);
    } else if (H5Tget_class(type) == H5T_VLEN) {
        hvl_t list;
        memcpy(&list, at, sizeof list);
        BL_HANDLE element = H5Tget_super(type);
        consume_values(walk->hash, element, list.p, list.len);
        H5free_memory(list.p);
    }
    memset(at, 0, H5Tget_size(type));
    return true;
}

/* Hashes values as HDF5 read them, and frees what they point to. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the type is nested */
static void consume_values(hasher *hash, hid_t type, void *values, size_t count)
{
    size_t size = H5Tget_size(type);
    for (size_t i = 0; i < count; i++)
        bl_visit_pointers(type, i * size, consume_pointer, &(value_walk){hash, values});
    add_bytes(hash, count ? values : "", count * size);
}

/* Values that cannot be read count as none: a list of names may have been copied with a filter that
 * this build lacks, and a damaged one then differs all the same. */
static void add_contents(hasher *hash, hid_t holder, bool with_values)
{
    BL_SCRATCH(scratch, hash->ctx);
    bool attribute = H5Iget_type(holder) == H5I_ATTR;
    BL_HANDLE type = attribute ? H5Aget_type(holder) : H5Dget_type(holder);
    BL_HANDLE space = attribute ? H5Aget_space(holder) : H5Dget_space(holder);
    add_type(hash, type);
    add_shape(hash, space);
    hssize_t count = with_values ? H5Sget_simple_extent_npoints(space) : 0;
    void *values = count > 0 ? bl_alloc(scratch, count, H5Tget_size(type)) : NULL;
    if (values && (attribute ? H5Aread(holder, type, values)
                             : H5Dread(holder, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values)) >= 0)
        consume_values(hash, type, values, (size_t)count);
}

static herr_t add_attribute(hid_t object, const char *name, const H5A_info_t *info, void *user)
{
    (void)info;
    BL_HANDLE attribute = H5Aopen(object, name, H5P_DEFAULT);
    add_text(user, name);
    add_contents(user, attribute, true);
    return 0;
}

static void add_virtual_sources(hasher *hash, hid_t dataset)
{
    BL_HANDLE properties = H5Dget_create_plist(dataset);
    size_t count = 0;
    if (H5Pget_layout(properties) == H5D_VIRTUAL)
        H5Pget_virtual_count(properties, &count);
    for (size_t i = 0; i < count; i++) {
        char name[NAME_BYTES] = "";
        H5Pget_virtual_filename(properties, i, name, sizeof name - 1);
        add_text(hash, name);
        H5Pget_virtual_dsetname(properties, i, name, sizeof name - 1);
        add_text(hash, name);
    }
}

static const char *digest_of(bl_pool *pool, hid_t file, const char *path, bool per_row)
{
    hasher hash = {pool->ctx};
    BL_HANDLE object = H5Oopen(file, path, H5P_DEFAULT);
    add_number(&hash, H5Iget_type(object) == H5I_GROUP);
    if (H5Iget_type(object) == H5I_DATASET) {
        add_contents(&hash, object, !per_row);
        add_virtual_sources(&hash, object);
    }
    add_number(&hash,
               H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, add_attribute, &hash) < 0);
    return bl_digest_text(pool, hash.digest);
}

json_t *bl_object_digests(bl_context *ctx, hid_t file, const json_t *row_digests,
                          const json_t *only)
{
    BL_SCRATCH(scratch, ctx);
    json_auto_t *per_row = json_object(); /* a set of paths */
    json_auto_t *digests = json_object();
    for (size_t i = 0; i < json_array_size(row_digests); i++)
        if (json_object_set_new(
                per_row,
                bl_path_without_home(file, bl_text_at(json_array_get(row_digests, i), "dataset")),
                json_true()) != 0)
            bl_record_failure(ctx, BALLAST_ERR_MEMORY, "no memory left to list the digests");
    bl_texts paths = {0};
    if (!bl_texts_add(scratch, &paths, "/") || !bl_h5_paths(scratch, file, &paths))
        bl_h5_record_failure(ctx, BALLAST_ERR_INPUT, "cannot list the groups of a file");
    for (int64_t i = 0; i < paths.count && bl_ok(ctx); i++) {
        const char *listed = bl_path_without_home(file, paths.items[i]);
        if (strcmp(listed, BL_OBJECTS_PATH) == 0)
            continue;
        json_auto_t *text = bl_json_text(listed);
        const char *key = json_string_value(text), *digest = "";
        if (key && (!only || json_object_get(only, key)))
            digest = digest_of(scratch, file, paths.items[i], json_object_get(per_row, key));
        if (json_object_set_new(digests, key, json_string(digest)) != 0)
            bl_record_failure(ctx, BALLAST_ERR_MEMORY, "no memory left to list the digests");
    }
    return bl_ok(ctx) ? json_incref(digests) : NULL;
}
