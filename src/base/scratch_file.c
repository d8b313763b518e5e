#include "base/scratch_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/context.h"

static int open_nameless(const char *folder)
{
    int file = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0)
        return file;
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/.ballast-scratch-XXXXXX", folder);
    file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    return file;
}

/* A full disk must show here, since under a mapping it is a signal. The size of the writes also
 * becomes that of the page cache's pieces. */
static int fill_with_zeros(int file, size_t bytes)
{
    const size_t piece = BL_SCRATCH_PIECE;
    struct rlimit largest;
    if (getrlimit(RLIMIT_FSIZE, &largest) == 0 && bytes > largest.rlim_cur)
        return EFBIG;
    if (fallocate(file, 0, 0, (off_t)bytes) != 0 && (errno == ENOSPC || errno == EDQUOT))
        return errno;
    void *zeros = mmap(NULL, piece, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (zeros == MAP_FAILED)
        return ENOMEM;
    int error = 0;
    for (size_t done = 0; done < bytes && !error;) {
        const ssize_t written = pwrite(file, zeros, BL_MIN(piece, bytes - done), (off_t)done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            error = written == 0 ? ENOSPC : errno;
    }
    munmap(zeros, piece);
    return error;
}

int bl_map_scratch_file(const char *folder, size_t bytes, void **start)
{
    const int file = open_nameless(folder);
    if (file < 0)
        return errno;
    int error = fill_with_zeros(file, bytes);
    if (!error) {
        *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        error = *start == MAP_FAILED ? ENOMEM : 0;
    }
    close(file);
    return error;
}
