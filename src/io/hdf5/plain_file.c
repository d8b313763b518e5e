#include "io/hdf5/plain_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/texts.h"

bool bl_fail_writing(bl_context *ctx, const char *path)
{
    int cause = errno;
    const char *remedy = "";
    if (cause == ENOSPC || cause == EDQUOT)
        remedy = "; free some space, or write elsewhere";
    else if (cause == EFBIG)
        remedy = "; raise the file size limit (ulimit -f), or write elsewhere";
    return bl_fail(ctx, BALLAST_ERR_IO, "cannot write %s: %s%s", path, strerror(cause), remedy);
}

bool bl_write_at(int file, const void *bytes, int64_t size, int64_t offset)
{
    for (int64_t done = 0; done < size;) {
        ssize_t n = pwrite(file, (const char *)bytes + done, (size_t)(size - done), offset + done);
        if (n < 0 && errno != EINTR)
            return false;
        done += BL_MAX(n, 0);
    }
    return true;
}

bool bl_read_at(int file, void *bytes, int64_t size, int64_t offset)
{
    for (int64_t done = 0; done < size;) {
        ssize_t n = pread(file, (char *)bytes + done, (size_t)(size - done), offset + done);
        if (n == 0)
            errno = EIO;
        if (n <= 0 && errno != EINTR)
            return false;
        done += BL_MAX(n, 0);
    }
    return true;
}

static const char *format_of_file(const char *path, int64_t size)
{
    char head[8] = "", tail[4] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    bool whole = bl_read_at(file, head, sizeof head, 0) && bl_read_at(file, tail, 4, size - 4);
    close(file);
    return !whole                                                                 ? NULL
           : !memcmp(head, "PAR1", 4) && !memcmp(tail, "PAR1", 4)                 ? "Parquet"
           : !memcmp(head, "ARROW1\0", 8) || !memcmp(head, "\377\377\377\377", 4) ? "Arrow"
           : !memcmp(head, "\223NUMPY", 6)                                        ? "NumPy"
           : !memcmp(head, "root", 5)                                             ? "ROOT"
                                                                                  : NULL;
}

/* Of a folder's subfolders, only Zarr's and those named KEY=VALUE count. */
static const char *format_of(bl_pool *pool, const char *path)
{
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        return format_of_file(path, status.st_size);
    DIR *listing = path ? opendir(path) : NULL;
    const char *format = NULL;
    for (const struct dirent *entry; listing && !format && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!strcmp(name, "zarr.json") || !strcmp(name, ".zarray") || !strcmp(name, ".zgroup"))
            format = "Zarr";
        else if (name[0] != '.' &&
                 (entry->d_type != DT_DIR || strchr(name, '=') || strstr(name, ".zarr")))
            format = format_of(pool, bl_format(pool, "%s/%s", path, name));
    }
    if (listing)
        closedir(listing);
    return format;
}

bool bl_refuse_convertible(bl_context *ctx, const char *spec)
{
    BL_SCRATCH(scratch, ctx);
    const char *format = format_of(scratch, spec);
    glob_t matches = {0};
    if (access(spec, F_OK) != 0 && glob(spec, 0, NULL, &matches) == 0)
        for (size_t i = 0; !format && i < matches.gl_pathc; i++)
            format = format_of(scratch, matches.gl_pathv[i]);
    globfree(&matches);
    const char *word = format ? bl_shell_word(scratch, spec) : NULL;
    return !format || bl_fail(ctx, BALLAST_ERR_INPUT,
                              "%s holds %s data, which the Python package converts to HDF5: "
                              "python -m ballast convert %s -o table.h5",
                              spec, format, word ? word : spec);
}

bool bl_create_sized(const char *path, int64_t size)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0)
        return false;
    bool sized = ftruncate(file, size) == 0;
    return close(file) == 0 && sized;
}

bool bl_flush_path(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    /* Some file systems cannot flush a folder. */
    bool flushed = fsync(file) == 0 || errno == EINVAL;
    return close(file) == 0 && flushed;
}
