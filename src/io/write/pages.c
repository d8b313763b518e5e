#include "io/write/pages.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "comm/exchange.h"
#include "io/hdf5/plain_file.h"
#include "io/read/digest.h"

enum { EDGE_BYTES = BL_PAGE_BYTES / 8 };

/* It crosses no multiple of EDGE_BYTES, and so lies in one page. */
typedef struct bl_edge {
    int64_t offset;
    int number, size;
    char bytes[EDGE_BYTES];
} bl_edge;

static bool hold_back(bl_own_range range, const char *bytes, int64_t offset, int64_t end)
{
    bl_edges *edges = range.edges;
    while (offset < end) {
        edges->items =
            bl_grow(edges->pool, edges->items, &edges->capacity, edges->count + 1, sizeof(bl_edge));
        if (!edges->items)
            return false;
        bl_edge *edge = &edges->items[edges->count++];
        edge->offset = offset;
        edge->number = range.number;
        edge->size = (int)BL_MIN(end - offset, EDGE_BYTES - offset % EDGE_BYTES);
        memcpy(edge->bytes, bytes, (size_t)edge->size);
        bytes += edge->size;
        offset += edge->size;
    }
    return true;
}

static int64_t clamp(int64_t value, int64_t lowest, int64_t highest)
{
    return BL_MAX(lowest, BL_MIN(value, highest));
}

bool bl_write_own(int file, bl_own_range range, const void *bytes, int64_t size, int64_t offset)
{
    if (!range.edges || size == 0)
        return bl_write_at(file, bytes, size, offset);
    const char *start = bytes;
    int64_t end = offset + size;
    int64_t from = clamp(bl_divide_up(range.begin, BL_PAGE_BYTES) * BL_PAGE_BYTES, offset, end);
    int64_t to = clamp(range.end / BL_PAGE_BYTES * BL_PAGE_BYTES, from, end);
    return hold_back(range, start, offset, from) &&
           hold_back(range, start + (to - offset), to, end) &&
           bl_write_at(file, start + (from - offset), to - from, from);
}

/* A hash, so that the pages are spread evenly whatever the distance between them. */
static int writer_of(const bl_context *ctx, const bl_edge *edge)
{
    const int64_t page[] = {edge->number, edge->offset / BL_PAGE_BYTES};
    return (int)(bl_hash_bytes(page, sizeof page) % (uint64_t)ctx->ranks);
}

static int compare_files(const void *a, const void *b)
{
    return ((const bl_edge *)a)->number - ((const bl_edge *)b)->number;
}

static bool write_to_file(bl_context *ctx, const char *path, const char *name, const bl_edge *edge,
                          const bl_edge *end, bool flush)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    bool written = file >= 0;
    for (; written && edge < end; edge++)
        written = bl_write_at(file, edge->bytes, edge->size, edge->offset);
    if (!written || (flush && fsync(file) != 0))
        bl_fail_writing(ctx, name);
    if (file >= 0 && close(file) != 0)
        bl_fail_writing(ctx, name);
    return bl_ok(ctx);
}

bool bl_write_edges(const bl_edges *edges, bl_path_fn *path_of, const void *user, const char *name,
                    bool flush)
{
    bl_context *ctx = edges->pool->ctx;
    BL_SCRATCH(scratch, ctx);
    int *writer = BL_NEW(scratch, int, edges->count);
    if (!writer || !bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < edges->count; i++)
        writer[i] = writer_of(ctx, &edges->items[i]);
    int64_t count;
    bl_edge *mine =
        bl_exchange(ctx, scratch, edges->items, edges->count, sizeof(bl_edge), writer, &count);
    if (!mine)
        return false;
    qsort(mine, (size_t)count, sizeof *mine, compare_files);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && mine[end].number == mine[first].number)
            end++;
        const char *path = path_of(scratch, user, mine[first].number);
        if (!path || !write_to_file(ctx, path, name, mine + first, mine + end, flush))
            return false;
    }
    return true;
}
