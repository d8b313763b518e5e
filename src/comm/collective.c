#include "comm/collective.h"

#include <limits.h>
#include <string.h>

/* MPI counts are int, and its temporary buffers grow with the message. */
enum { PIECE_BYTES = 64 << 20 };

bool bl_mpi_ok(bl_context *ctx, int code)
{
    if (code == MPI_SUCCESS)
        return true;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    /* With MPI itself broken there is no agreeing; each rank reports what it saw. */
    ctx->failure_agreed = true;
    return bl_fail(ctx, BALLAST_ERR_MPI, "MPI failed: %s; check the nodes and the network", text);
}

bool bl_agree(bl_context *ctx)
{
    if (ctx->failure_agreed)
        return false;
    /* A lack of memory comes first, as callers may forgive bad input and would hide it. */
    const int nobody = 2 * ctx->ranks;
    int culprit =
        bl_go_on(ctx) ? nobody : ctx->rank + (ctx->status == BALLAST_ERR_MEMORY ? 0 : ctx->ranks);
    if (!bl_mpi_ok(ctx, MPI_Allreduce(MPI_IN_PLACE, &culprit, 1, MPI_INT, MPI_MIN, ctx->comm)))
        return false;
    if (culprit == nobody)
        return true;

    culprit %= ctx->ranks;
    int status = (int)ctx->status;
    if (bl_mpi_ok(ctx, MPI_Bcast(&status, 1, MPI_INT, culprit, ctx->comm)) &&
        bl_mpi_ok(ctx, MPI_Bcast(ctx->message, BL_MESSAGE_BYTES, MPI_CHAR, culprit, ctx->comm)))
        ctx->status = (ballast_status)status;
    ctx->failure_agreed = true;
    return false;
}

bool bl_allreduce(bl_context *ctx, void *values, int64_t count, bl_reduction reduction)
{
    const struct {
        MPI_Datatype type;
        MPI_Op op;
    } kinds[] = {[BL_SUM_INT64] = {MPI_UINT64_T, MPI_SUM}, [BL_MAX_INT64] = {MPI_INT64_T, MPI_MAX},
                 [BL_MAX_INT32] = {MPI_INT32_T, MPI_MAX},  [BL_MIN_INT32] = {MPI_INT32_T, MPI_MIN},
                 [BL_MAX_UINT8] = {MPI_UINT8_T, MPI_MAX},  [BL_MAX_DOUBLE] = {MPI_DOUBLE, MPI_MAX},
                 [BL_MIN_DOUBLE] = {MPI_DOUBLE, MPI_MIN},  [BL_MAX_FLOAT] = {MPI_FLOAT, MPI_MAX},
                 [BL_OR_BYTES] = {MPI_BYTE, MPI_BOR}};
    MPI_Datatype type = kinds[reduction].type;
    MPI_Op op = kinds[reduction].op;
    int size = 0;
    if (!bl_agree(ctx) || !bl_mpi_ok(ctx, MPI_Type_size(type, &size)))
        return false;
    if (ctx->ranks == 1)
        return true;
    int64_t piece = BL_MAX(1, PIECE_BYTES / size);
    for (int64_t done = 0; done < count; done += piece) {
        if (!bl_mpi_ok(ctx, MPI_Allreduce(MPI_IN_PLACE, (char *)values + done * size,
                                          (int)BL_MIN(piece, count - done), type, op, ctx->comm)))
            return false;
    }
    ctx->bytes_sent += count * size;
    return true;
}

bool bl_total(bl_context *ctx, int64_t *values, int64_t count)
{
    return bl_allreduce(ctx, values, count, BL_SUM_INT64);
}

bool bl_total_before(bl_context *ctx, int64_t *values, int count)
{
    if (!bl_agree(ctx) ||
        !bl_mpi_ok(ctx, MPI_Exscan(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_SUM, ctx->comm)))
        return false;
    if (ctx->rank == 0)
        memset(values, 0, (size_t)count * sizeof *values);
    return true;
}

bool bl_broadcast(bl_context *ctx, void *bytes, int64_t size, int root)
{
    if (!bl_agree(ctx))
        return false;
    for (int64_t done = 0; done < size; done += PIECE_BYTES) {
        if (!bl_mpi_ok(ctx, MPI_Bcast((char *)bytes + done, (int)BL_MIN(PIECE_BYTES, size - done),
                                      MPI_BYTE, root, ctx->comm)))
            return false;
    }
    if (ctx->rank == root && ctx->ranks > 1)
        ctx->bytes_sent += size;
    return true;
}

/* Each rank's part of `all` is in place already. */
static bool share_parts(bl_context *ctx, char *all, const int64_t *start)
{
    if (start[ctx->ranks] > INT_MAX) {
        for (int rank = 0; rank < ctx->ranks; rank++) {
            if (!bl_broadcast(ctx, all + start[rank], start[rank + 1] - start[rank], rank))
                return false;
        }
        return true;
    }
    BL_SCRATCH(scratch, ctx);
    int *bytes = BL_NEW(scratch, int, ctx->ranks);
    int *offsets = BL_NEW(scratch, int, ctx->ranks);
    if (!bl_agree(ctx))
        return false;
    for (int rank = 0; rank < ctx->ranks; rank++) {
        offsets[rank] = (int)start[rank];
        bytes[rank] = (int)(start[rank + 1] - start[rank]);
    }
    /* As in a ring, where a rank passes on every part but its successor's. */
    ctx->bytes_sent += start[ctx->ranks] - bytes[(ctx->rank + 1) % ctx->ranks];
    return bl_mpi_ok(
        ctx, MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, bytes, offsets, MPI_BYTE, ctx->comm));
}

void *bl_allgather(bl_context *ctx, bl_pool *pool, const void *items, int64_t count, size_t size,
                   int64_t *total)
{
    BL_SCRATCH(scratch, ctx);
    int64_t *start = BL_NEW(scratch, int64_t, ctx->ranks + 1);
    if (!bl_agree(ctx) || !bl_mpi_ok(ctx, MPI_Allgather(&count, 1, MPI_INT64_T, start + 1, 1,
                                                        MPI_INT64_T, ctx->comm)))
        return NULL;
    int64_t items_in_all = 0;
    for (int rank = 0; rank < ctx->ranks; rank++) {
        items_in_all += start[rank + 1];
        start[rank + 1] = items_in_all * (int64_t)size;
    }
    char *all = bl_alloc(pool, items_in_all, size);
    if (!all)
        return NULL;
    if (count > 0)
        memcpy(all + start[ctx->rank], items, (size_t)count * size);
    if (total)
        *total = items_in_all;
    return share_parts(ctx, all, start) ? all : NULL;
}

bool bl_number_items(bl_context *ctx, int64_t count, bl_layout *items)
{
    *items = (bl_layout){count, count, count};
    return bl_total(ctx, &items->total, 1) && bl_total_before(ctx, &items->first, 1);
}

bool bl_texts_gather(bl_pool *pool, const bl_texts *own, bl_texts *all)
{
    BL_SCRATCH(scratch, pool->ctx);
    int64_t bytes = 0;
    for (int64_t i = 0; i < own->count; i++)
        bytes += (int64_t)strlen(own->items[i]) + 1;
    char *joined = BL_NEW(scratch, char, bytes);
    if (!joined)
        return false;
    char *end = joined;
    for (int64_t i = 0; i < own->count; i++)
        end = stpcpy(end, own->items[i]) + 1;

    int64_t total = 0;
    const char *gathered = bl_allgather(pool->ctx, pool, joined, bytes, 1, &total);
    if (!gathered)
        return false;
    for (const char *text = gathered; text < gathered + total; text += strlen(text) + 1)
        if (!bl_texts_add(pool, all, text))
            return false;
    return true;
}
