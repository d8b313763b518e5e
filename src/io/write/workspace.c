/* The workspaces of io/write/atomic.h. One is named .NAME.ballast-MACHINE-PID-XXXXXX, after its
 * output and the process that will publish from it, so that a later job can tell if that one is
 * dead. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "comm/collective.h"
#include "io/hdf5/plain_file.h"
#include "io/read/digest.h"
#include "io/write/atomic.h"

enum { OPEN_FOLDERS = 16, BOOT_ID_BYTES = 36, OWNER_BYTES = 40 };

/* Equal only where process ids mean the same: one boot of one node, and one container. 0 if that
 * is unknown. Locks would not do, as on some cluster file systems each node has its own. */
static uint64_t machine_id(void)
{
    char boot[BOOT_ID_BYTES];
    struct stat processes;
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    bool known =
        bl_read_at(file, boot, sizeof boot, 0) && stat("/proc/self/ns/pid", &processes) == 0;
    close(file);
    return known ? bl_hash_bytes(boot, sizeof boot) ^ (uint64_t)processes.st_ino : 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    (void)remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

/* owner is what follows the prefix in the workspace's name. */
static void settle_leftover(bl_context *ctx, const char *workspace, const char *owner,
                            const char *path)
{
    BL_SCRATCH(scratch, ctx);
    char *end = NULL;
    const bool here = strtoull(owner, &end, 16) == machine_id() && machine_id() != 0 && *end == '-';
    const long process = here ? strtol(end + 1, NULL, 10) : 0;
    const char *aside = bl_format(scratch, "%s/output" BL_SET_ASIDE, workspace);
    struct stat status;
    if (!aside || process == getpid() || lstat(workspace, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    if (access(aside, F_OK) == 0)
        bl_notice(ctx, "a job that was killed while it replaced %s left the earlier output as %s",
                  path, aside);
    else if (process > 0 && status.st_uid == geteuid() && kill((pid_t)process, 0) != 0 &&
             errno == ESRCH)
        remove_tree(workspace);
    else
        bl_notice(ctx,
                  "%s is the unfinished output of another job; unless that is still running, "
                  "delete it",
                  workspace);
}

static void settle_leftovers(bl_context *ctx, const char *folder, const char *prefix,
                             const char *path)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        BL_SCRATCH(scratch, ctx);
        const char *workspace = strncmp(entry->d_name, prefix, strlen(prefix)) == 0
                                    ? bl_format(scratch, "%s/%s", folder, entry->d_name)
                                    : NULL;
        if (workspace)
            settle_leftover(ctx, workspace, entry->d_name + strlen(prefix), path);
    }
    closedir(listing);
}

const char *bl_workspace_create(bl_pool *pool, const char *path)
{
    bl_context *ctx = pool->ctx;
    char *for_folder = bl_format(pool, "%s", path), *for_name = bl_format(pool, "%s", path);
    const char *prefix = for_name ? bl_format(pool, ".%.100s.ballast-", basename(for_name)) : NULL;
    if (!for_folder || !prefix)
        return NULL;
    const char *folder = dirname(for_folder);
    const size_t size = strlen(folder) + strlen(prefix) + OWNER_BYTES;
    char *workspace = bl_alloc(pool, 1, size);
    if (!workspace || !bl_ok(ctx))
        return NULL;
    if (ctx->rank == 0) {
        settle_leftovers(ctx, folder, prefix, path);
        snprintf(workspace, size, "%s/%s%" PRIx64 "-%d-XXXXXX", folder, prefix, machine_id(),
                 (int)getpid());
        if (!mkdtemp(workspace))
            bl_fail_writing(ctx, path);
    }
    if (bl_broadcast(ctx, workspace, (int64_t)size, 0))
        return workspace;
    if (ctx->rank == 0)
        rmdir(workspace);
    return NULL;
}

bool bl_workspace_remove(bl_context *ctx, const char *workspace)
{
    /* NFS cannot remove open files, so wait for ranks that a failure caught in mid-write. */
    bl_barrier(ctx);
    if (ctx->rank == 0 && workspace)
        remove_tree(workspace);
    return bl_ok(ctx);
}
