#include "sizing/capacity.h"

#include <glob.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>

#include "base/spill.h"
#include "comm/collective.h"

#define CPU_FOLDER "/sys/devices/system/cpu/cpu"

enum { NODE, CGROUP, SLURM, RLIMIT, LIMITS, ADDRESSES = LIMITS, RESIDENT, PATH_BYTES = 4096 };

static const char *const LIMIT_NAMES[LIMITS] = {"the node's memory", "the control group's limit",
                                                "the memory asked of Slurm", "ulimit"};

/* A limit on all the processes of a node that have the same id. */
typedef struct group_limit {
    double bytes;
    uint64_t id;
} group_limit;

/* The limit of any folder above a group's binds it too; Slurm sets it on the job's. */
static void climb_groups(bl_pool *pool, const char *root, char *group, const char *file,
                         group_limit *tightest)
{
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        const char *path = bl_format(pool, "%s%s/%s", root, group, file);
        FILE *stream = path ? fopen(path, "r") : NULL;
        char text[32];
        struct stat status;
        if (stream && fgets(text, sizeof text, stream) && fstat(fileno(stream), &status) == 0) {
            double bytes = strtod(text, NULL); /* 0 for "max" */
            if (bytes > 0 && bytes < tightest->bytes)
                *tightest = (group_limit){bytes, status.st_ino};
        }
        if (stream)
            fclose(stream);
    }
}

static group_limit control_group_limit(bl_pool *pool)
{
    group_limit tightest = {INFINITY, 0};
    FILE *groups = fopen("/proc/self/cgroup", "r");
    char line[PATH_BYTES];
    while (groups && fgets(line, sizeof line, groups)) {
        line[strcspn(line, "\n")] = '\0';
        char *old_style = strstr(line, ":memory:");
        if (old_style)
            climb_groups(pool, "/sys/fs/cgroup/memory", old_style + strlen(":memory:"),
                         "memory.limit_in_bytes", &tightest);
        else if (strncmp(line, "0::", 3) == 0)
            climb_groups(pool, "/sys/fs/cgroup", line + 3, "memory.max", &tightest);
    }
    if (groups)
        fclose(groups);
    return tightest;
}

static double environment_number(const char *name)
{
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

/* For the whole node; 0 asks for all that it has. */
static double slurm_limit(void)
{
    double mebibytes = environment_number("SLURM_MEM_PER_NODE");
    if (!(mebibytes > 0))
        mebibytes =
            environment_number("SLURM_MEM_PER_CPU") * environment_number("SLURM_CPUS_ON_NODE");
    return mebibytes > 0 ? mebibytes * 0x1p20 : (double)INFINITY;
}

static double process_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
               ? (double)limit.rlim_cur
               : (double)INFINITY;
}

/* A core's hardware threads each list them all, so count those that come first in their list. */
static int count_cores(void)
{
    glob_t lists = {0};
    glob(CPU_FOLDER "[0-9]*/topology/thread_siblings_list", 0, NULL, &lists);
    int cores = 0;
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        FILE *stream = fopen(lists.gl_pathv[i], "r");
        char text[32];
        if (stream && fgets(text, sizeof text, stream))
            cores +=
                strtol(text, NULL, 10) == strtol(lists.gl_pathv[i] + strlen(CPU_FOLDER), NULL, 10);
        if (stream)
            fclose(stream);
    }
    globfree(&lists);
    return cores > 0 ? cores : get_nprocs();
}

bool bl_measure_capacity(bl_context *ctx, bl_capacity *capacity)
{
    BL_SCRATCH(scratch, ctx);
    struct sysinfo node = {0};
    sysinfo(&node);
    double memory = (double)node.totalram * node.mem_unit;
    double swap = (double)node.totalswap * node.mem_unit;
    group_limit group = control_group_limit(scratch);
    const double held = (double)bl_resident_bytes();
    bl_sharers sharers;
    if (!bl_count_sharers(ctx, group.id, &sharers))
        return false;
    double process = fmin(process_limit(RLIMIT_AS), process_limit(RLIMIT_DATA));
    double limits[] = {
        [NODE] = (memory + swap) / sharers.node,
        [CGROUP] = (group.bytes + swap) / sharers.group,
        [SLURM] = (slurm_limit() + swap) / sharers.node,
        [RLIMIT] = process / sharers.process,
        [ADDRESSES] = process_limit(RLIMIT_AS) / sharers.process,
        [RESIDENT] = fmin(fmin(memory, slurm_limit()) / sharers.node, group.bytes / sharers.group)};
    *capacity = (bl_capacity){.node_memory = fmin(memory, group.bytes),
                              .node_cores = ctx->rank == 0 ? count_cores() : 0};
    if (!bl_allreduce(ctx, limits, BL_COUNT(limits), BL_MIN_DOUBLE) ||
        !bl_broadcast(ctx, capacity, sizeof *capacity, 0))
        return false;
    int tightest = NODE;
    for (int i = 0; i < LIMITS; i++)
        tightest = limits[i] < limits[tightest] ? i : tightest;
    capacity->memory = limits[tightest];
    capacity->resident = fmin(limits[RESIDENT], limits[RLIMIT]);
    capacity->limit = LIMIT_NAMES[tightest];
    capacity->address_space = limits[ADDRESSES];
    capacity->node_ranks = sharers.node;
    capacity->process_ranks = sharers.process;
    capacity->held = held / sharers.process;
    return true;
}

bool bl_measure_free_space(bl_context *ctx, const char *path, double *bytes)
{
    BL_SCRATCH(scratch, ctx);
    char *copy = bl_format(scratch, "%s", path);
    struct statvfs disk;
    *bytes = INFINITY;
    if (ctx->rank == 0 && copy && statvfs(dirname(copy), &disk) == 0 && disk.f_blocks > 0)
        *bytes = (double)disk.f_bfree * (double)disk.f_frsize;
    return bl_broadcast(ctx, bytes, sizeof *bytes, 0);
}
