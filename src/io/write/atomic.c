#include "io/write/atomic.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/hdf5/h5.h"
#include "io/hdf5/plain_file.h"

static const char *folder_of(bl_pool *pool, const char *path)
{
    char *copy = bl_format(pool, "%s", path);
    return copy ? dirname(copy) : NULL;
}

/* "out/" names the same output as "out". */
static const char *without_final_slashes(bl_pool *pool, const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return bl_format(pool, "%.*s", (int)length, path);
}

static bool refuse_existing(bl_context *ctx, const char *path)
{
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "output %s already exists; choose another name, or replace it with {force}",
                   path);
}

static bool is_same(const char *path, const struct stat *other)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == other->st_dev &&
           status.st_ino == other->st_ino;
}

/* Whether an input lies below a folder, either as named or once its links are followed. */
static bool lies_in(bl_context *ctx, const char *input, const struct stat *folder)
{
    BL_SCRATCH(scratch, ctx);
    const char *named = folder_of(scratch, input);
    if (named && is_same(named, folder))
        return true;
    char resolved[PATH_MAX];
    if (!realpath(input, resolved))
        return false;
    for (char *slash = strrchr(resolved, '/'); slash; slash = strrchr(resolved, '/')) {
        *slash = '\0';
        if (is_same(resolved, folder))
            return true;
    }
    return false;
}

bool bl_check_not_input(bl_context *ctx, const char *named, const char *const *inputs)
{
    BL_SCRATCH(scratch, ctx);
    const char *path = without_final_slashes(scratch, named);
    struct stat output;
    if (!path)
        return false;
    if (!inputs || !*inputs || stat(path, &output) != 0)
        return true;
    for (; *inputs; inputs++) {
        if (is_same(*inputs, &output))
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "output %s is also an input (%s); choose another name", path, *inputs);
        if (S_ISDIR(output.st_mode) && lies_in(ctx, *inputs, &output))
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "output %s holds the input %s; choose another name", path, *inputs);
    }
    return true;
}

static bool is_ballast_file(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    bl_h5_start();
    BL_HANDLE file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    return file >= 0 && H5Aexists(file, "ballast_format") > 0;
}

/* --force removes a folder only if nothing in it could be anybody's own work. */
static bool check_folder_is_output(bl_context *ctx, const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return bl_fail_writing(ctx, path);
    for (struct dirent *entry = readdir(folder); entry && bl_ok(ctx); entry = readdir(folder)) {
        BL_SCRATCH(scratch, ctx);
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        const char *member = bl_format(scratch, "%s/%s", path, entry->d_name);
        if (member && !is_ballast_file(member))
            bl_record_failure(ctx, BALLAST_ERR_INPUT,
                              "output %s is a folder that holds %s, which ballast did not write, "
                              "so {force} will not replace it; choose another name",
                              path, entry->d_name);
    }
    closedir(folder);
    return bl_ok(ctx);
}

static bool check_replaceable(bl_context *ctx, const char *path, bool force)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT || bl_fail(ctx, BALLAST_ERR_INPUT, "cannot use %s as the output: %s",
                                          path, strerror(errno));
    if (!force)
        return refuse_existing(ctx, path);
    if (S_ISDIR(status.st_mode))
        return check_folder_is_output(ctx, path);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "output %s is neither a plain file nor a folder, so {force} will not "
                       "replace it; choose another name",
                       path);
    return true;
}

bool bl_check_path(bl_context *ctx, const char *path, bool force, const char *const *inputs)
{
    BL_SCRATCH(scratch, ctx);
    if (path[0] == '\0')
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the output's name is empty; give one with {output}");
    const char *name = without_final_slashes(scratch, path);
    const char *folder = folder_of(scratch, path);
    if (!name || !folder || !bl_check_not_input(ctx, name, inputs))
        return false;
    struct stat status;
    if (stat(folder, &status) != 0 && errno == ENOENT)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "the folder %s of output %s does not exist; create it first", folder, path);
    if (!check_replaceable(ctx, name, force))
        return false;
    if (access(folder, W_OK | X_OK) != 0)
        return bl_fail(ctx, BALLAST_ERR_IO, "cannot write %s in the folder %s: %s; write elsewhere",
                       path, folder, strerror(errno));
    return true;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* NFS and Lustre take no flags for rename. */
static bool flags_unsupported(void)
{
    return errno == EINVAL || errno == ENOSYS;
}

static bool rename_without_replacing(const char *built, const char *path)
{
    if (renameat2(AT_FDCWD, built, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
        return true;
    /* A link never replaces anything. None can be made to a folder, nor on BeeGFS from one folder
     * to another, but the attempt still tells if the name is taken. */
    return flags_unsupported() &&
           (link(built, path) == 0 || (errno != EEXIST && rename(built, path) == 0));
}

static bool swap(bl_pool *pool, const char *built, const char *path)
{
    if (renameat2(AT_FDCWD, built, AT_FDCWD, path, RENAME_EXCHANGE) == 0)
        return true;
    const char *aside = flags_unsupported() ? bl_format(pool, "%s" BL_SET_ASIDE, built) : NULL;
    if (!aside || rename(path, aside) != 0)
        return false;
    if (rename(built, path) == 0)
        return true;
    int cause = errno;
    (void)rename(aside, path);
    errno = cause;
    return false;
}

static bool move_into_place(bl_pool *pool, const char *built, const char *path, bool force)
{
    struct stat status;
    if (!force || lstat(path, &status) != 0)
        return rename_without_replacing(built, path);
    if (!S_ISDIR(status.st_mode) && !is_folder(built))
        return rename(built, path) == 0;
    return swap(pool, built, path);
}

bool bl_publish(bl_context *ctx, const char *built, const char *path, bool force)
{
    BL_SCRATCH(scratch, ctx);
    const char *name = without_final_slashes(scratch, path);
    const char *folder = folder_of(scratch, path);
    if (!name || !folder || !check_replaceable(ctx, name, force))
        return false;
    if (!move_into_place(scratch, built, name, force))
        return errno == EEXIST || errno == ENOTEMPTY ? refuse_existing(ctx, path)
                                                     : bl_fail_writing(ctx, path);
    /* The output is whole either way; this only hastens the new name to the disk. */
    bl_flush_path(folder);
    return true;
}
