#include "io/checkpoint/state_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "comm/collective.h"
#include "io/hdf5/plain_file.h"
#include "io/read/digest.h"
#include "io/write/pages.h"

typedef struct header {
    uint64_t seal; /* a hash of the owner and of the rest of the header */
    int64_t shared_bytes, array_count;
    int64_t records[BL_MAX_SNAPSHOT_ARRAYS], record_bytes[BL_MAX_SNAPSHOT_ARRAYS];
    bl_digest digests[BL_MAX_SNAPSHOT_ARRAYS + 1]; /* the last is of the shared bytes */
} header;

static uint64_t seal_of(header head, uint64_t owner)
{
    head.seal = 0;
    return bl_hash_more(owner, &head, sizeof head);
}

static bool header_of(bl_context *ctx, const bl_snapshot *snapshot, uint64_t owner, header *head)
{
    *head = (header){.shared_bytes = snapshot->shared_bytes, .array_count = snapshot->array_count};
    for (int a = 0; a < snapshot->array_count; a++) {
        const bl_snapshot_array *array = &snapshot->arrays[a];
        head->records[a] = array->rows.total;
        head->record_bytes[a] = (int64_t)array->size;
        bl_digest_add(&head->digests[a], (uint64_t)array->rows.first, array->records,
                      array->rows.count, array->size);
    }
    if (ctx->rank == 0)
        bl_digest_add(&head->digests[BL_MAX_SNAPSHOT_ARRAYS], 0, snapshot->shared, 1,
                      (size_t)snapshot->shared_bytes);
    if (!bl_digest_total(ctx, head->digests, BL_COUNT(head->digests)))
        return false;
    head->seal = seal_of(*head, owner);
    return true;
}

static int64_t file_bytes(const header *head)
{
    int64_t bytes = (int64_t)sizeof *head + head->shared_bytes;
    for (int a = 0; a < head->array_count; a++)
        bytes += head->records[a] * head->record_bytes[a];
    return bytes;
}

/* Moves this rank's ranges, and on rank 0 the shared bytes; false with errno set otherwise. It
 * writes if it has edges to add to, and reads if they are NULL. */
static bool transfer(const bl_context *ctx, int file, const bl_snapshot *snapshot, bl_edges *edges)
{
    int64_t offset = sizeof(header), bytes = ctx->rank == 0 ? snapshot->shared_bytes : 0;
    bool moved = edges ? bl_write_at(file, snapshot->shared, bytes, offset)
                       : bl_read_at(file, snapshot->shared, bytes, offset);
    offset += snapshot->shared_bytes;
    for (int a = 0; moved && a < snapshot->array_count; a++) {
        const bl_snapshot_array *array = &snapshot->arrays[a];
        int64_t size = (int64_t)array->size, own = offset + array->rows.first * size;
        bytes = array->rows.count * size;
        bl_own_range range = {ctx->rank == 0 ? NULL : edges, 0, own, own + bytes};
        moved = edges ? bl_write_own(file, range, array->records, bytes, own)
                      : bl_read_at(file, array->records, bytes, own);
        offset += array->rows.total * size;
    }
    return moved;
}

static bool has_share(const bl_context *ctx, const bl_snapshot *snapshot)
{
    return ctx->rank == 0 || snapshot->array_count > 0;
}

static void write_share(bl_context *ctx, const char *path, const header *head,
                        const bl_snapshot *snapshot, bl_edges *edges)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0 || (ctx->rank == 0 && !bl_write_at(file, head, sizeof *head, 0)) ||
        !transfer(ctx, file, snapshot, edges) || fsync(file) != 0)
        bl_fail_writing(ctx, path);
    if (file >= 0 && close(file) != 0)
        bl_fail_writing(ctx, path);
}

static const char *only_path(bl_pool *pool, const void *path, int number)
{
    (void)pool;
    (void)number;
    return path;
}

bool bl_write_state_file(bl_context *ctx, const char *path, uint64_t owner,
                         const bl_snapshot *snapshot)
{
    BL_SCRATCH(scratch, ctx);
    header head;
    if (!header_of(ctx, snapshot, owner, &head))
        return false;
    if (ctx->rank == 0 && !bl_create_sized(path, file_bytes(&head)))
        bl_fail_writing(ctx, path);
    bl_edges edges = {scratch};
    if (bl_agree(ctx) && has_share(ctx, snapshot))
        write_share(ctx, path, &head, snapshot, &edges);
    if (snapshot->array_count > 0)
        bl_write_edges(&edges, only_path, path, path, true);
    return bl_agree(ctx);
}

static bool fail_reading(bl_context *ctx, const char *path)
{
    return bl_fail(ctx, BALLAST_ERR_IO,
                   "cannot read the checkpoint %s: %s; every node must see its folder", path,
                   strerror(errno));
}

typedef struct opening {
    header head;
    bl_state_file found;
} opening;

static void read_header(bl_context *ctx, const char *path, uint64_t owner, opening *seen)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        if (errno != ENOENT)
            fail_reading(ctx, path);
        return;
    }
    header *head = &seen->head;
    struct stat status;
    bool whole = fstat(file, &status) == 0 && bl_read_at(file, head, sizeof *head, 0) &&
                 head->seal == seal_of(*head, owner) && status.st_size == file_bytes(head);
    seen->found = whole ? BL_STATE_WHOLE : BL_STATE_TORN;
    close(file);
}

static bool read_body(bl_context *ctx, bl_pool *pool, const char *path, const header *head,
                      bl_snapshot *snapshot)
{
    *snapshot = (bl_snapshot){BL_NEW(pool, char, head->shared_bytes), head->shared_bytes,
                              .array_count = (int)head->array_count};
    for (int a = 0; a < snapshot->array_count; a++) {
        bl_layout rows = bl_layout_of(ctx, head->records[a]);
        size_t size = (size_t)head->record_bytes[a];
        snapshot->arrays[a] = (bl_snapshot_array){rows, size, bl_alloc(pool, rows.count, size)};
    }
    if (bl_ok(ctx) && has_share(ctx, snapshot)) {
        int file = open(path, O_RDONLY | O_CLOEXEC);
        if (file < 0 || !transfer(ctx, file, snapshot, NULL))
            fail_reading(ctx, path);
        if (file >= 0)
            close(file);
    }
    return bl_broadcast(ctx, snapshot->shared, snapshot->shared_bytes, 0);
}

bool bl_read_state_file(bl_context *ctx, bl_pool *pool, const char *path, uint64_t owner,
                        bl_snapshot *snapshot, bl_state_file *found)
{
    opening seen = {.found = BL_STATE_ABSENT};
    if (ctx->rank == 0)
        read_header(ctx, path, owner, &seen);
    if (!bl_broadcast(ctx, &seen, sizeof seen, 0))
        return false;
    *found = seen.found;
    if (seen.found != BL_STATE_WHOLE)
        return true;
    bl_snapshot read;
    header head;
    if (!read_body(ctx, pool, path, &seen.head, &read) || !header_of(ctx, &read, owner, &head))
        return false;
    if (head.seal == seen.head.seal)
        *snapshot = read;
    else
        *found = BL_STATE_TORN;
    return true;
}
