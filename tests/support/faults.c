/* Faults for an unchanged ballast, through LD_PRELOAD; scripts/faults/ builds and drives this.
 *
 * FAULT       "memory" fails one allocation. "disk" fails one write, flush or rename in a workspace
 *             with the errno FAULT_CODE, and all later ones. "signal" raises FAULT_CODE there.
 * FAULT_RANK  the rank that it strikes: a process, or else a thread that the program started.
 * FAULT_SEEN  a file that marks the program's call sites through which a fault has returned. A
 *             fault strikes only below a new one, so repeated runs visit each once.
 * FAULT_JOBS  a file of command lines, with tabs between words. Each is repeated in this process
 * until it gets through, which spares a launch for every fault. In run N, a final @ stands for
 * out/N. FAULT_EVERY only one in so many of the faults that are due strikes. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier) */
enum { MAX_FRAMES = 96, MAX_WORDS = 64, LINE_BYTES = 4096, HANG_SECONDS = 60, MAX_RUNS = 9999 };

/* The function that this one stands in front of. */
#define NEXT(name)                                                                                 \
    static __typeof__(name) *next;                                                                 \
    if (!next)                                                                                     \
    *(void **)&next = dlsym(RTLD_NEXT, #name)

typedef int main_function(int, char **, char **);
static main_function *program;
static const char *fault = "";
static char *program_start;
static size_t program_bytes;
static bool *seen; /* one per byte of the program */
static bool repeating, struck, mpi_started;
static long threads_started;
static _Thread_local long thread_rank;

static long number_from(const char *variable)
{
    return getenv(variable) ? strtol(getenv(variable), NULL, 10) : 0;
}

static long rank(void)
{
    return number_from("PMIX_RANK") + number_from("PMI_RANK") + thread_rank;
}

static bool in_program(const void *address)
{
    return (size_t)((const char *)address - program_start) < program_bytes;
}

typedef struct thread_start {
    void *(*run)(void *);
    void *user;
    long rank;
} thread_start;

static void *start_rank(void *user)
{
    const thread_start given = *(thread_start *)user;
    free(user);
    thread_rank = given.rank;
    return given.run(given.user);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *user)
{
    NEXT(pthread_create);
    thread_start *given = in_program(__builtin_return_address(0)) ? malloc(sizeof *given) : NULL;
    if (!given)
        return next(thread, attributes, run, user);
    *given = (thread_start){run, user, threads_started++};
    return next(thread, attributes, start_rank, given);
}

static bool strikes(void)
{
    static long due;
    if (rank() != number_from("FAULT_RANK") || struck)
        return false;
    void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES);
    bool fresh = false;
    char line[LINE_BYTES] = "fault: at";
    for (int i = 0; i < count; i++) {
        if (!in_program(frames[i]))
            continue;
        size_t site = (size_t)((char *)frames[i] - program_start);
        fresh |= !seen[site];
        seen[site] = true;
        snprintf(line + strlen(line), sizeof line - strlen(line), " %#zx", site - 1);
    }
    const long every = number_from("FAULT_EVERY");
    if (!fresh || (every && ++due % every))
        return false;
    dprintf(STDERR_FILENO, "%s\n", line);
    struck = true;
    return true;
}

static bool memory_fails(const void *caller)
{
    return in_program(caller) && strcmp(fault, "memory") == 0 && strikes();
}

void *malloc(size_t size)
{
    NEXT(malloc);
    return memory_fails(__builtin_return_address(0)) ? NULL : next(size);
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    NEXT(posix_memalign);
    return memory_fails(__builtin_return_address(0)) ? ENOMEM : next(memory, alignment, size);
}

void *mmap(void *place, size_t size, int protection, int flags, int file, off_t offset)
{
    NEXT(mmap);
    return memory_fails(__builtin_return_address(0))
               ? MAP_FAILED
               : next(place, size, protection, flags, file, offset);
}

static bool disk_fails(const char *path)
{
    static bool broken;
    if (!*fault || strcmp(fault, "memory") == 0 || !strstr(path, ".ballast-") ||
        !(broken || strikes()))
        return false;
    if (strcmp(fault, "signal") == 0)
        return raise((int)number_from("FAULT_CODE")) != 0;
    broken = true;
    errno = (int)number_from("FAULT_CODE");
    return true;
}

static bool file_fails(int file)
{
    char name[LINE_BYTES], path[LINE_BYTES] = "";
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    return readlink(name, path, sizeof path - 1) > 0 && disk_fails(path);
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    NEXT(pwrite);
    return file_fails(file) ? -1 : next(file, bytes, size, offset);
}

int fsync(int file)
{
    NEXT(fsync);
    return file_fails(file) ? -1 : repeating ? 0 : next(file);
}

int mkdir(const char *path, mode_t mode)
{
    NEXT(mkdir);
    return disk_fails(path) ? -1 : next(path, mode);
}

char *mkdtemp(char *path)
{
    NEXT(mkdtemp);
    return disk_fails(path) ? NULL : next(path);
}

/* FAULT_RENAMES kills the process at the next rename to or from a workspace after so many. Those
 * within one are not counted. */
static void count_rename(const char *from, const char *to)
{
    static long count;
    if (getenv("FAULT_RENAMES") && !strstr(from, ".ballast-") != !strstr(to, ".ballast-") &&
        count++ == number_from("FAULT_RENAMES"))
        raise(SIGKILL);
}

/* FAULT_PLAIN_RENAME stands for NFS and Lustre, which take no flags. */
int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    NEXT(renameat2);
    count_rename(from, to);
    if (!getenv("FAULT_PLAIN_RENAME"))
        return disk_fails(from) ? -1 : next(from_folder, from, to_folder, to, flags);
    errno = EINVAL;
    return -1;
}

/* FAULT_NO_LINK stands for BeeGFS before 7.4. */
int link(const char *from, const char *to)
{
    NEXT(link);
    if (!getenv("FAULT_NO_LINK") || access(to, F_OK) == 0)
        return next(from, to);
    errno = EPERM;
    return -1;
}

int rename(const char *from, const char *to)
{
    NEXT(rename);
    count_rename(from, to);
    return disk_fails(from) ? -1 : next(from, to);
}

/* HDF5 still holds a file that a failed run gave up, and would take a new one with the same inode
 * for it. An open descriptor keeps the inode from being used again. */
int remove(const char *path)
{
    NEXT(remove);
    if (repeating)
        open(path, O_PATH);
    return next(path);
}

int MPI_Init(int *count, char ***words);
int MPI_Finalize(void);

int MPI_Init(int *count, char ***words)
{
    NEXT(MPI_Init);
    int code = mpi_started ? 0 : next(count, words);
    mpi_started = true;
    return code;
}

int MPI_Finalize(void)
{
    NEXT(MPI_Finalize);
    return repeating ? 0 : next();
}

/* Whether the job failed for lack of memory, as far as its exit code tells. */
static bool repeat(const char *line, int run, char **environment)
{
    char text[LINE_BYTES], *words[MAX_WORDS] = {"ballast"}, *rest = text;
    int count = 1;
    snprintf(text, sizeof text, strchr(line, '@') ? "%.*sout/%d" : "%.*s", (int)strcspn(line, "@"),
             line, run);
    while (rest && count < MAX_WORDS - 1)
        words[count++] = strsep(&rest, "\t");
    alarm(HANG_SECONDS);
    struck = false;
    threads_started = 0;
    int code = program(count, words, environment);
    if (rank() == 0)
        dprintf(STDERR_FILENO, "fault: run %d exits %d: %s\n", run, code, line);
    return code == EXIT_FAILURE && run < MAX_RUNS;
}

static int note_program(struct dl_phdr_info *object, size_t size, void *user)
{
    (void)size;
    (void)user;
    program_start = (char *)object->dlpi_addr; /* NOLINT(performance-no-int-to-ptr) */
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_flags & PF_X)
            program_bytes = object->dlpi_phdr[i].p_vaddr + object->dlpi_phdr[i].p_memsz;
    return 1;
}

static int start(int count, char **words, char **environment)
{
    dl_iterate_phdr(note_program, NULL);
    int marks = open(getenv("FAULT_SEEN"), O_RDWR | O_CREAT, 0600);
    /* The launcher comes through here too, and must not shorten the file. */
    if (posix_fallocate(marks, 0, (off_t)program_bytes) != 0)
        abort();
    seen = mmap(NULL, program_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, marks, 0);
    fault = getenv("FAULT");
    FILE *jobs = getenv("FAULT_JOBS") ? fopen(getenv("FAULT_JOBS"), "r") : NULL;
    if (!jobs)
        return program(count, words, environment);
    repeating = true;
    char line[LINE_BYTES];
    for (int run = 0; fscanf(jobs, " %4000[^\n]", line) == 1;)
        while (repeat(line, run++, environment))
            ;
    fclose(jobs);
    repeating = false;
    return mpi_started ? MPI_Finalize() : 0;
}

int __libc_start_main(main_function *entry, int count, char **words, void (*init)(void),
                      void (*fini)(void), void (*loader_fini)(void), void *stack_end);

int __libc_start_main(main_function *entry, int count, char **words, void (*init)(void),
                      void (*fini)(void), void (*loader_fini)(void), void *stack_end)
{
    NEXT(__libc_start_main);
    program = entry;
    return next(start, count, words, init, fini, loader_fini, stack_end);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier) */
