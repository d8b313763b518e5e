#include "base/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SMALLEST_FILE = 256 << 10,
    /* A fault maps a piece of a file at once, in about so long. The room holds many pieces. */
    LEAST_PIECE = 64 << 10,
    MOST_PIECE = 2 << 20,
    PIECES_IN_ROOM = 1024,
    FAULT_NANOSECONDS = 2000,
    SHORTEST_NAP = 100000,
    LONGEST_NAP = 20000000
};

typedef struct mapping {
    struct mapping *next;
    char *start;
    size_t bytes;
    bool borrowed;
} mapping;

struct bl_spill {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    pthread_t watcher;
    bool active, watching;
    int gauge; /* /proc/self/statm, while watching */
    bl_budget budget;
    char folder[PATH_MAX];
    mapping *mappings;
    _Atomic int64_t bytes;
    int64_t most_bytes, dropped_bytes;
};

static int open_gauge(void)
{
    return open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
}

static int64_t read_gauge(int gauge)
{
    char text[128] = "";
    const char *second = pread(gauge, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) * getpagesize() : 0;
}

int64_t bl_resident_bytes(void)
{
    const int gauge = open_gauge();
    if (gauge < 0)
        return 0;
    const int64_t bytes = read_gauge(gauge);
    close(gauge);
    return bytes;
}

static int64_t piece_bytes(const bl_budget *budget)
{
    int64_t piece = LEAST_PIECE;
    while (piece < MOST_PIECE && 2 * piece * PIECES_IN_ROOM <= budget->room)
        piece *= 2;
    return piece;
}

/* Since Linux 6.12, a thread that asks for short turns gets one as soon as it wakes. */
static void ask_for_short_turns(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0)
        return;
    attributes.runtime = SHORTEST_NAP;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* MPI libraries hook madvise, and do not expect it from a second thread. They need not know, as the
 * addresses keep their contents. */
static void drop_pages(const bl_spill *spill)
{
    for (const mapping *each = spill->mappings; each; each = each->next)
        syscall(SYS_madvise, each->start, each->bytes, MADV_DONTNEED);
}

static void nap(bl_spill *spill, int64_t nanoseconds)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += BL_MIN(BL_MAX(nanoseconds, SHORTEST_NAP), LONGEST_NAP);
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&spill->ended, &spill->lock, &until);
}

static void *watch(void *argument)
{
    bl_spill *spill = argument;
    ask_for_short_turns();
    pthread_mutex_lock(&spill->lock);
    int64_t lowest = 0; /* since the last drop */
    while (spill->active) {
        const bl_budget *budget = &spill->budget;
        int64_t resident = read_gauge(spill->gauge);
        lowest = BL_MIN(lowest, resident);
        /* Where other memory takes up the limit, the job must still get on between drops. */
        const int64_t mark = budget->resident - budget->room / 2;
        if (resident > BL_MAX(mark, lowest + budget->room / 8)) {
            drop_pages(spill);
            lowest = read_gauge(spill->gauge);
            spill->dropped_bytes += BL_MAX(resident - lowest, 0);
            resident = lowest;
        }
        const int64_t spare = budget->resident - budget->room / 4 - resident;
        nap(spill, spare / piece_bytes(budget) * FAULT_NANOSECONDS / 2);
    }
    pthread_mutex_unlock(&spill->lock);
    return NULL;
}

/* Gives an errno, as do the functions below. The watcher takes none of the process's signals. */
static int start_watching(bl_spill *spill)
{
    if (spill->watching)
        return 0;
    spill->gauge = open_gauge();
    if (spill->gauge < 0)
        return errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&spill->watcher, NULL, watch, spill);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    spill->watching = error == 0;
    if (error)
        close(spill->gauge);
    return error;
}

static int add_mapping(bl_spill *spill, mapping added)
{
    const int error = start_watching(spill);
    mapping *entry = error ? NULL : malloc(sizeof *entry);
    if (!entry)
        return error ? error : ENOMEM;
    pthread_mutex_lock(&spill->lock);
    added.next = spill->mappings;
    *entry = added;
    spill->mappings = entry;
    spill->bytes += added.borrowed ? 0 : (int64_t)added.bytes;
    spill->most_bytes = BL_MAX(spill->most_bytes, spill->bytes);
    pthread_mutex_unlock(&spill->lock);
    return 0;
}

bool bl_spill_begin(bl_context *ctx, bl_spill **spill, const bl_budget *budget)
{
    if (!*spill) {
        *spill = malloc(sizeof **spill);
        if (!*spill)
            return bl_fail(ctx, BALLAST_ERR_MEMORY, "out of memory; use more nodes");
        **spill = (bl_spill){PTHREAD_MUTEX_INITIALIZER};
        pthread_condattr_t steady;
        pthread_condattr_init(&steady);
        pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
        pthread_cond_init(&(*spill)->ended, &steady);
        pthread_condattr_destroy(&steady);
    }
    bl_spill *own = *spill;
    pthread_mutex_lock(&own->lock);
    snprintf(own->folder, sizeof own->folder, "%s", budget->folder);
    own->budget = *budget;
    own->budget.folder = own->folder;
    own->active = true;
    pthread_mutex_unlock(&own->lock);
    return true;
}

void bl_spill_end(bl_spill *spill)
{
    if (!spill || !spill->active)
        return;
    pthread_mutex_lock(&spill->lock);
    spill->active = false;
    drop_pages(spill);
    for (mapping **link = &spill->mappings, *each; (each = *link);) {
        if (each->borrowed) {
            *link = each->next;
            free(each);
        } else {
            link = &each->next;
        }
    }
    pthread_cond_signal(&spill->ended);
    pthread_mutex_unlock(&spill->lock);
    if (spill->watching) {
        pthread_join(spill->watcher, NULL);
        close(spill->gauge);
    }
    spill->watching = false;
}

void bl_spill_destroy(bl_spill *spill)
{
    if (spill)
        pthread_cond_destroy(&spill->ended);
    free(spill);
}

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
static int fill_with_zeros(int file, size_t bytes, size_t piece)
{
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

static int map_new_file(bl_spill *spill, size_t bytes, void **array)
{
    const int file = open_nameless(spill->folder);
    if (file < 0)
        return errno;
    int error = fill_with_zeros(file, bytes, (size_t)piece_bytes(&spill->budget));
    void *start =
        error ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (start == MAP_FAILED)
        return error ? error : ENOMEM;
    error = add_mapping(spill, (mapping){.start = start, .bytes = bytes});
    if (error)
        munmap(start, bytes);
    else
        *array = start;
    return error;
}

void *bl_spill_array(bl_context *ctx, bl_spill *spill, int64_t held, size_t bytes, bool *failed)
{
    if (!spill || !spill->active || bytes < SMALLEST_FILE)
        return NULL;
    const bl_budget *budget = &spill->budget;
    const int64_t in_memory = held - spill->bytes, size = (int64_t)bytes;
    /* A large array leaves room for smaller ones, which tend to be made often and read at random.
     */
    if (budget->tight || spill->bytes > 0 ? in_memory + 2 * size <= budget->room / 4
                                          : in_memory + size <= budget->room / 8 * 7)
        return NULL;
    void *array = NULL;
    const int error = map_new_file(spill, bytes, &array);
    *failed = error && !(budget->lenient && in_memory + size <= budget->room);
    if (*failed && (error == ENOMEM || error == EAGAIN))
        bl_record_failure(ctx, BALLAST_ERR_MEMORY,
                          "rank %d could not map %.1f MiB more memory; use more nodes, or raise "
                          "ulimit -v",
                          ctx->ranks_before + ctx->rank, (double)bytes / 0x1p20);
    else if (*failed)
        bl_record_failure(
            ctx, BALLAST_ERR_IO,
            "the data does not fit in memory, and rank %d could not get %.1f MiB more "
            "scratch space in %s (%s); name another folder with {scratch=DIR}, or use "
            "more memory",
            ctx->ranks_before + ctx->rank, (double)bytes / 0x1p20, spill->folder, strerror(error));
    return array;
}

void bl_spill_release(bl_spill *spill, void *array)
{
    pthread_mutex_lock(&spill->lock);
    mapping **link = &spill->mappings;
    while ((*link)->start != array || (*link)->borrowed)
        link = &(*link)->next;
    mapping *found = *link;
    *link = found->next;
    spill->bytes -= (int64_t)found->bytes;
    pthread_mutex_unlock(&spill->lock);
    munmap(found->start, found->bytes);
    free(found);
}

/* Only a shared mapping keeps its contents when its pages are dropped. */
static bool in_shared_file(uintptr_t first, uintptr_t end)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL, *rest = NULL;
    size_t room = 0;
    bool shared = false;
    while (maps && !shared && getline(&line, &room, maps) > 0) {
        const uintptr_t from = strtoull(line, &rest, 16), to = strtoull(rest + 1, &rest, 16);
        shared = from <= first && end <= to && rest[4] == 's' && !strstr(rest, " /dev/");
    }
    free(line);
    if (maps)
        fclose(maps);
    return shared;
}

void bl_spill_borrow(bl_spill *spill, const void *array, size_t bytes)
{
    const uintptr_t first = (uintptr_t)array, before = first % (uintptr_t)getpagesize();
    if (spill && spill->active && bytes >= SMALLEST_FILE && in_shared_file(first, first + bytes))
        add_mapping(spill, (mapping){NULL, (char *)array - before, before + bytes, true});
}

void bl_spill_tally(bl_spill *spill, int64_t *most_bytes, int64_t *dropped_bytes)
{
    *most_bytes = spill ? spill->most_bytes : 0;
    *dropped_bytes = spill ? spill->dropped_bytes : 0;
}
