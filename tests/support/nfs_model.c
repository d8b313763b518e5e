/* A model of NFS's write-back for an unchanged ballast, through LD_PRELOAD. Each rank is a client.
 *
 * A client writes to its own copy of a page, and sends the whole page back once the file is closed
 * or flushed. The timing is always the worst: what the ranks send between two collectives arrives
 * only at the second, so no copy made meanwhile has it. Only files below NFS_FOLDER are modelled,
 * and NFS_PAGE is the size of a page. */
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
enum { MAX_FILES = 256, MAX_PAGES = 4096 };

typedef struct cached_file {
    ino_t inode; /* 0 if the entry is free */
    int server;  /* a descriptor that bypasses the cache */
    bool sent;
    char *pages[MAX_PAGES];
} cached_file;

static cached_file cache[MAX_FILES];

static off_t page_bytes(void)
{
    return strtol(getenv("NFS_PAGE"), NULL, 10);
}

static cached_file *entry_with(ino_t inode)
{
    for (int f = 0; f < MAX_FILES; f++)
        if (cache[f].inode == inode)
            return &cache[f];
    return NULL;
}

static cached_file *entry_of(int file, bool create)
{
    char name[PATH_MAX], path[PATH_MAX] = "";
    const char *folder = getenv("NFS_FOLDER");
    struct stat status;
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    if (!folder || readlink(name, path, sizeof path - 1) < 0 ||
        strncmp(path, folder, strlen(folder)) != 0 || fstat(file, &status) != 0)
        return NULL;
    cached_file *entry = entry_with(status.st_ino);
    if (entry || !create)
        return entry;
    entry = entry_with(0);
    if (!entry)
        abort();
    entry->inode = status.st_ino;
    entry->server = open(name, O_RDWR | O_CLOEXEC);
    return entry;
}

/* Copy between the cache and the bytes of a range, page by page. */
static void copy(cached_file *entry, char *bytes, off_t offset, off_t end, bool writing)
{
    const off_t page = page_bytes();
    if (end > MAX_PAGES * page)
        abort();
    while (offset < end) {
        const off_t within = offset % page;
        const off_t size = end - offset < page - within ? end - offset : page - within;
        char **own = &entry->pages[offset / page];
        if (writing && !*own) {
            *own = calloc(1, (size_t)page);
            if (!*own || syscall(SYS_pread64, entry->server, *own, page, offset - within) < 0)
                abort();
        }
        if (*own)
            memcpy(writing ? *own + within : bytes, writing ? bytes : *own + within, (size_t)size);
        bytes += size;
        offset += size;
    }
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    cached_file *entry = size > 0 ? entry_of(file, true) : NULL;
    if (!entry)
        return syscall(SYS_pwrite64, file, bytes, size, offset);
    /* The size alone changes at once. */
    if (posix_fallocate(entry->server, offset + (off_t)size - 1, 1) != 0)
        abort();
    copy(entry, (char *)bytes, offset, offset + (off_t)size, true);
    entry->sent = false;
    return (ssize_t)size;
}

ssize_t pread(int file, void *bytes, size_t size, off_t offset)
{
    ssize_t count = syscall(SYS_pread64, file, bytes, size, offset);
    cached_file *entry = count > 0 ? entry_of(file, false) : NULL;
    if (entry)
        copy(entry, bytes, offset, offset + count, false);
    return count;
}

int fsync(int file)
{
    cached_file *entry = entry_of(file, false);
    if (entry)
        entry->sent = true;
    return 0;
}

int close(int file)
{
    fsync(file);
    return (int)syscall(SYS_close, file);
}

static void deliver(cached_file *entry)
{
    const off_t page = page_bytes(), end = lseek(entry->server, 0, SEEK_END);
    for (off_t p = 0; p < MAX_PAGES; p++) {
        const off_t size = end - p * page < page ? end - p * page : page;
        if (entry->pages[p] && size > 0 &&
            syscall(SYS_pwrite64, entry->server, entry->pages[p], size, p * page) != size)
            abort();
        free(entry->pages[p]);
    }
    syscall(SYS_close, entry->server);
    memset(entry, 0, sizeof *entry);
}

/* Every collective of ballast starts with one of these. */
int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm)
{
    PMPI_Barrier(comm);
    for (int f = 0; f < MAX_FILES; f++)
        if (cache[f].sent)
            deliver(&cache[f]);
    return PMPI_Allreduce(from, to, count, type, op, comm);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
