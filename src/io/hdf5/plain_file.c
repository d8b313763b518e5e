#include "io/hdf5/plain_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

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

bool bl_refuse_parquet(bl_context *ctx, const char *path)
{
    static const char mark[] = {'P', 'A', 'R', '1'};
    char head[sizeof mark], tail[sizeof mark];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return true;
    bool marked = bl_read_at(file, head, sizeof head, 0) &&
                  bl_read_at(file, tail, sizeof tail, lseek(file, -(off_t)sizeof tail, SEEK_END)) &&
                  memcmp(head, mark, sizeof mark) == 0 && memcmp(tail, mark, sizeof mark) == 0;
    close(file);
    return !marked || bl_fail(ctx, BALLAST_ERR_INPUT,
                              "%s is a Parquet file, which ballast does not read; convert it in "
                              "Python: pandas.read_parquet(FILE).to_hdf('table.h5', key='df', "
                              "format='table')",
                              path);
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
