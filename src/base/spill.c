#include "base/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alarm.h"
#include "base/scratch_file.h"

enum {
    /* Smaller arrays share files, in slots of a few sizes. */
    SMALLEST_SPILLED = 1 << 10,
    SMALLEST_FILE = 256 << 10,
    SLOT_SIZES = 33,
    /* A fault maps a piece of a file, and takes at least so long. */
    FAULT_NANOSECONDS = 1200,
    SHORTEST_PAUSE = 50000,
    LONGEST_PAUSE = 20000000
};

typedef enum use { ARRAY, SLOTS, BORROWED } use;

typedef struct mapping {
    struct mapping *next;
    char *start;
    size_t bytes;
    use use;
} mapping;

struct bl_spill {
    atomic_bool locked; /* since any thread may release an array */
    bool active, watching;
    bl_budget budget;
    char folder[PATH_MAX];
    mapping *mappings;
    _Atomic int64_t array_bytes;
    int64_t file_bytes, most_file_bytes;

    void *free_slots[SLOT_SIZES]; /* each begins with the address of the next */
    char *unused;                 /* the rest of the newest file of slots */
    size_t unused_bytes;

    bl_alarm alarm;
    int gauge;      /* /proc/self/statm, while watching */
    int64_t lowest; /* resident size since the last drop */
    int64_t dropped_bytes;
};

static void lock(bl_spill *spill)
{
    while (atomic_exchange(&spill->locked, true))
        sched_yield();
}

static void unlock(bl_spill *spill)
{
    atomic_store(&spill->locked, false);
}

/* ---- Keeping few pages resident ---- */

static int open_gauge(void)
{
    return open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
}

static int64_t read_gauge(int gauge)
{
    char text[128] = "";
    const char *digit = pread(gauge, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    int64_t pages = 0;
    while (digit && *++digit >= '0')
        pages = 10 * pages + (*digit - '0');
    return pages * getpagesize();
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

/* MPI libraries hook madvise, and do not expect it from a signal handler. They need not know, as
 * the addresses keep their contents. */
static void drop_pages(const bl_spill *spill)
{
    for (const mapping *each = spill->mappings; each; each = each->next)
        syscall(SYS_madvise, each->start, each->bytes, MADV_DONTNEED);
}

/* Looks again before faults could use up what is spare. */
static int64_t watch(void *user)
{
    bl_spill *spill = user;
    if (atomic_exchange(&spill->locked, true))
        return SHORTEST_PAUSE;
    const bl_budget *budget = &spill->budget;
    const int64_t margin = budget->room / 8 * budget->sharers;
    int64_t resident = read_gauge(spill->gauge);
    spill->lowest = BL_MIN(spill->lowest, resident);
    /* Where other memory takes up the limit, the job must still get on between drops. */
    if (resident > BL_MAX(budget->resident - margin, spill->lowest + budget->room / 16)) {
        drop_pages(spill);
        spill->lowest = read_gauge(spill->gauge);
        spill->dropped_bytes += BL_MAX(resident - spill->lowest, 0);
        resident = spill->lowest;
    }
    const int64_t spare = BL_MAX(budget->resident - resident, margin) / budget->sharers;
    const int64_t pause = (spare - budget->room / 32) / BL_SCRATCH_PIECE * FAULT_NANOSECONDS;
    unlock(spill);
    return BL_MIN(BL_MAX(pause, SHORTEST_PAUSE), LONGEST_PAUSE);
}

/* Gives an errno, as do the functions that make files. */
static int start_watching(bl_spill *spill)
{
    if (spill->watching)
        return 0;
    spill->gauge = open_gauge();
    if (spill->gauge < 0)
        return errno;
    spill->lowest = 0;
    spill->alarm = (bl_alarm){watch, spill};
    const int error = bl_alarm_start(&spill->alarm);
    spill->watching = error == 0;
    if (error)
        close(spill->gauge);
    return error;
}

/* ---- Files ---- */

static int add_mapping(bl_spill *spill, mapping added)
{
    mapping *entry = malloc(sizeof *entry);
    if (!entry)
        return ENOMEM;
    lock(spill);
    added.next = spill->mappings;
    *entry = added;
    spill->mappings = entry;
    spill->file_bytes += added.use == BORROWED ? 0 : (int64_t)added.bytes;
    spill->most_file_bytes = BL_MAX(spill->most_file_bytes, spill->file_bytes);
    unlock(spill);
    return 0;
}

/* The one at `start`, or all if that is NULL. */
static void remove_mappings(bl_spill *spill, use kind, const void *start)
{
    mapping *removed = NULL;
    lock(spill);
    for (mapping **link = &spill->mappings, *each; (each = *link);) {
        if (each->use != kind || (start && each->start != start)) {
            link = &each->next;
            continue;
        }
        spill->file_bytes -= kind == BORROWED ? 0 : (int64_t)each->bytes;
        *link = each->next;
        each->next = removed;
        removed = each;
    }
    unlock(spill);
    for (mapping *each; (each = removed); free(each)) {
        removed = each->next;
        if (kind != BORROWED)
            munmap(each->start, each->bytes);
    }
}

static int map_file(bl_spill *spill, size_t bytes, use kind, void **start)
{
    int error = bl_map_scratch_file(spill->folder, bytes, start);
    if (!error && (error = add_mapping(spill, (mapping){NULL, *start, bytes, kind})))
        munmap(*start, bytes);
    return error;
}

/* The sizes double in four steps. */
static int slot_size(size_t *bytes)
{
    for (int size = 0;; size++) {
        const size_t slot = (size_t)SMALLEST_SPILLED / 4 * (4 + size % 4) << size / 4;
        if (slot >= *bytes) {
            *bytes = slot;
            return size;
        }
    }
}

static int take_slot(bl_spill *spill, size_t bytes, void **array)
{
    void **first_free = &spill->free_slots[slot_size(&bytes)];
    lock(spill);
    *array = *first_free;
    if (*array)
        *first_free = *(void **)*array;
    unlock(spill);
    if (*array) {
        memset(*array, 0, bytes);
        return 0;
    }
    if (spill->unused_bytes < bytes) {
        const size_t file_bytes = (size_t)BL_MAX(spill->budget.room / 16, SMALLEST_FILE);
        const int error = map_file(spill, file_bytes, SLOTS, array);
        if (error)
            return error;
        spill->unused = *array;
        spill->unused_bytes = file_bytes;
    }
    *array = spill->unused;
    spill->unused += bytes;
    spill->unused_bytes -= bytes;
    return 0;
}

/* ---- The budget ---- */

bool bl_spill_begin(bl_context *ctx, bl_spill **spill, const bl_budget *budget)
{
    if (!*spill && !(*spill = calloc(1, sizeof **spill)))
        return bl_fail(ctx, BALLAST_ERR_MEMORY, "out of memory; use more nodes");
    bl_spill *own = *spill;
    lock(own);
    snprintf(own->folder, sizeof own->folder, "%s", budget->folder);
    own->budget = *budget;
    own->budget.folder = own->folder;
    own->active = true;
    unlock(own);
    return true;
}

void bl_spill_end(bl_spill *spill)
{
    if (!spill || !spill->active)
        return;
    if (spill->watching) {
        bl_alarm_stop(&spill->alarm);
        close(spill->gauge);
    }
    spill->active = spill->watching = false;
    lock(spill);
    drop_pages(spill);
    unlock(spill);
    remove_mappings(spill, BORROWED, NULL);
}

void bl_spill_destroy(bl_spill *spill)
{
    if (spill)
        remove_mappings(spill, SLOTS, NULL);
    free(spill);
}

static bool streams(const bl_spill *spill)
{
    return spill && spill->active && (spill->budget.tight || spill->watching);
}

const char *bl_spill_folder(const bl_spill *spill)
{
    return spill && spill->watching ? spill->folder : NULL;
}

int64_t bl_spill_stretch(const bl_spill *spill)
{
    return streams(spill) ? spill->budget.room / 8 : INT64_MAX;
}

/* A large array leaves room for smaller ones, which tend to be made often and read at random. */
static bool stays_in_memory(const bl_spill *spill, int64_t in_memory, int64_t bytes)
{
    const int64_t eighth = spill->budget.room / 8;
    if (!streams(spill))
        return in_memory + bytes <= 6 * eighth;
    return bytes < SMALLEST_FILE ? in_memory <= 3 * eighth : in_memory + 2 * bytes <= 2 * eighth;
}

void *bl_spill_array(bl_context *ctx, bl_spill *spill, int64_t held, size_t bytes, bool *failed)
{
    if (!spill || !spill->active || bytes < SMALLEST_SPILLED)
        return NULL;
    const int64_t in_memory = held - spill->array_bytes;
    if (stays_in_memory(spill, in_memory, (int64_t)bytes))
        return NULL;
    void *array = NULL;
    const int refusal = start_watching(spill);
    const int error = refusal                 ? refusal
                      : bytes < SMALLEST_FILE ? take_slot(spill, bytes, &array)
                                              : map_file(spill, bytes, ARRAY, &array);
    if (!error) {
        spill->array_bytes += (int64_t)bytes;
        return array;
    }
    *failed = !spill->budget.lenient || in_memory + (int64_t)bytes > spill->budget.room;
    if (!*failed)
        return NULL;
    const int rank = ctx->ranks_before + ctx->rank;
    if (refusal)
        return bl_fail_null(ctx, BALLAST_ERR_MEMORY,
                            "the data does not fit in memory, and to stream it rank %d needs /proc "
                            "and a timer (%s); use more memory",
                            rank, strerror(refusal));
    if (error == ENOMEM)
        return bl_fail_null(ctx, BALLAST_ERR_MEMORY,
                            "rank %d could not map %.1f MiB more memory; use more nodes, or raise "
                            "ulimit -v",
                            rank, (double)bytes / 0x1p20);
    return bl_fail_null(ctx, BALLAST_ERR_IO,
                        "the data does not fit in memory, and rank %d could not get %.1f MiB more "
                        "scratch space in %s (%s); name another folder with {scratch=DIR}, or use "
                        "more memory",
                        rank, (double)bytes / 0x1p20, spill->folder, strerror(error));
}

void bl_spill_release(bl_spill *spill, void *array, size_t bytes)
{
    spill->array_bytes -= (int64_t)bytes;
    if (bytes >= SMALLEST_FILE) {
        remove_mappings(spill, ARRAY, array);
        return;
    }
    void **first_free = &spill->free_slots[slot_size(&bytes)];
    lock(spill);
    *(void **)array = *first_free;
    *first_free = array;
    unlock(spill);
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
    if (spill && spill->active && bytes >= SMALLEST_FILE && in_shared_file(first, first + bytes) &&
        start_watching(spill) == 0)
        add_mapping(spill, (mapping){NULL, (char *)array - before, before + bytes, BORROWED});
}

void bl_spill_tally(const bl_spill *spill, int64_t *most_bytes, int64_t *dropped_bytes)
{
    *most_bytes = spill ? spill->most_file_bytes : 0;
    *dropped_bytes = spill ? spill->dropped_bytes : 0;
}
