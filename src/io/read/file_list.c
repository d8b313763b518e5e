#include "io/read/file_list.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "comm/collective.h"
#include "io/hdf5/plain_file.h"
#include "io/read/digest.h"
#include "stats/sort.h"

static const char *const temporary_endings[] = {".tmp", ".part", ".partial", ".bak", "~", NULL};
static const char *const hdf5_endings[] = {".h5", ".hdf5", ".hdf", ".h5ad", ".nc", ".nc4", NULL};

static bool ends_in_any(const char *name, const char *const *endings)
{
    size_t length = strlen(name);
    for (; *endings; endings++)
        if (length >= strlen(*endings) && !strcasecmp(name + length - strlen(*endings), *endings))
            return true;
    return false;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A file that is named like HDF5 counts even if it is damaged, so that it is refused, not lost. */
static bool is_shard(const char *path)
{
    const char *name = basename(path);
    if (name[0] == '.' || ends_in_any(name, temporary_endings))
        return false;
    if (ends_in_any(name, hdf5_endings))
        return !is_folder(path);
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && H5Fis_hdf5(path) != 0;
}

static bool add_folder(bl_pool *pool, const char *folder, bl_texts *paths)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT, "cannot list the folder %s: %s", folder,
                       strerror(errno));
    int length = (int)strlen(folder);
    while (length > 0 && folder[length - 1] == '/')
        length--;
    for (const struct dirent *entry; bl_ok(pool->ctx) && (entry = readdir(listing));) {
        const char *path = bl_format(pool, "%.*s/%s", length, folder, entry->d_name);
        if (path && is_shard(path))
            bl_texts_add(pool, paths, path);
    }
    closedir(listing);
    return bl_ok(pool->ctx);
}

static bool add_matches(bl_pool *pool, const char *pattern, bl_texts *paths)
{
    glob_t matches = {0};
    int status = glob(pattern, GLOB_NOSORT, NULL, &matches);
    for (size_t i = 0; status == 0 && bl_ok(pool->ctx) && i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        if (is_folder(path))
            add_folder(pool, path, paths);
        else if (is_shard(path))
            bl_texts_add(pool, paths, bl_format(pool, "%s", path));
    }
    globfree(&matches);
    if (status != 0)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT, "no file matches %s", pattern);
    return bl_ok(pool->ctx);
}

static bool add_spec(bl_pool *pool, const char *spec, bl_texts *paths)
{
    struct stat status;
    bool exists = stat(spec, &status) == 0;
    if (!exists && !strpbrk(spec, "*?["))
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT, "cannot open %s: %s", spec, strerror(errno));
    if (exists && !S_ISDIR(status.st_mode))
        return bl_texts_add(pool, paths, spec);
    int64_t before = paths->count;
    if (!(exists ? add_folder(pool, spec, paths) : add_matches(pool, spec, paths)))
        return false;
    if (paths->count == before)
        return bl_refuse_convertible(pool->ctx, spec) &&
               bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "there is no HDF5 file in %s; subfolders are not searched, and CSV files "
                       "need `ballast import` first",
                       spec);
    bl_sort_naturally(paths->items + before, paths->count - before);
    return true;
}

/* The index of a --shards folder shows the rows of the parts once more. */
static bool is_redundant_index(const bl_texts *paths, const char *path)
{
    if (strcmp(basename(path), BL_INDEX_NAME) != 0)
        return false;
    char first_part[sizeof BL_PART_NAME + 1];
    snprintf(first_part, sizeof first_part, BL_PART_NAME, 0);
    size_t folder = (size_t)(basename(path) - path);
    for (int64_t i = 0; i < paths->count; i++)
        if (strncmp(paths->items[i], path, folder) == 0 &&
            strcmp(paths->items[i] + folder, first_part) == 0)
            return true;
    return false;
}

static uint64_t identity_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return bl_hash_bytes(path, strlen(path));
    const uint64_t place[] = {(uint64_t)status.st_dev, (uint64_t)status.st_ino};
    return bl_hash_bytes(place, sizeof place);
}

/* What rank 0 learns of one file. */
typedef struct listed_file {
    uint64_t identity;
    int64_t spec;
} listed_file;

static listed_file *list_on_this_rank(bl_pool *pool, const char *const *specs, bl_texts *kept)
{
    bl_h5_start();
    bl_texts paths = {0};
    listed_file *files = NULL;
    int64_t capacity = 0;
    for (int64_t spec = 0; specs[spec]; spec++) {
        int64_t before = paths.count;
        if (!add_spec(pool, specs[spec], &paths) ||
            !(files = bl_grow(pool, files, &capacity, paths.count, sizeof *files)))
            return NULL;
        for (int64_t i = before; i < paths.count; i++)
            files[i] = (listed_file){identity_of(paths.items[i]), spec};
    }
    for (int64_t i = 0; i < paths.count; i++) {
        if (is_redundant_index(&paths, paths.items[i]))
            continue;
        files[kept->count] = files[i];
        if (!bl_texts_add(pool, kept, paths.items[i]))
            return NULL;
    }
    return files;
}

/* The list as it travels: this, each file's spec, and then the names. */
typedef struct list_head {
    uint64_t identity;
    int64_t count;
    int64_t repeated; /* the first file that repeats an earlier one, or count */
} list_head;

static list_head *pack_list(bl_pool *pool, const char *const *specs, int64_t *bytes)
{
    bl_texts paths = {0};
    const listed_file *files = list_on_this_rank(pool, specs, &paths);
    const int64_t count = paths.count;
    *bytes = (int64_t)sizeof(list_head);
    for (int64_t i = 0; files && i < count; i++)
        *bytes += (int64_t)(sizeof(int) + strlen(paths.items[i]) + 1);
    list_head *head = bl_alloc(pool, *bytes, 1);
    bl_keyed *order = BL_NEW(pool, bl_keyed, count);
    if (!files || !head || !order)
        return NULL;
    int *spec = (int *)(head + 1);
    char *name = (char *)(spec + count);
    for (int64_t i = 0; i < count; i++) {
        spec[i] = (int)files[i].spec;
        name = stpcpy(name, paths.items[i]) + 1;
        order[i] = (bl_keyed){files[i].identity, i};
    }
    *head = (list_head){bl_hash_bytes(order, (size_t)count * sizeof *order), count, count};
    if (!bl_sort_local(pool->ctx, order, count))
        return NULL;
    for (int64_t i = 1; i < count; i++)
        if (order[i].key == order[i - 1].key)
            head->repeated = BL_MIN(head->repeated, order[i].id);
    return head;
}

bool bl_list_files(bl_pool *pool, const char *const *specs, bl_file_list *list)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    *list = (bl_file_list){0};
    if (!specs || !specs[0])
        return bl_fail(ctx, BALLAST_ERR_INPUT, "no input was given; name a file, folder or glob");
    int64_t bytes = 0;
    list_head *head = ctx->rank == 0 ? pack_list(scratch, specs, &bytes) : NULL;
    if (!(head = bl_broadcast_copy(pool, head, &bytes)))
        return false;
    list->identity = head->identity;
    list->spec = (int *)(head + 1);
    const char *name = (const char *)(list->spec + head->count);
    for (int64_t i = 0; i < head->count; i++, name += strlen(name) + 1)
        if (!bl_texts_add(pool, &list->paths, name))
            return false;
    if (head->repeated < head->count)
        bl_warn(ctx, "%s is given more than once, and its rows count each time",
                list->paths.items[head->repeated]);
    return true;
}
