#include "comm/collective.h"

#include <limits.h>
#include <string.h>

/* MPI counts are int, and its temporary buffers grow with the message. */
enum { PIECE_BYTES = 64 << 20 };

/* The transport, for one collective to which this rank gives that many bytes. */
static const bl_transport *counted(bl_context *ctx, int64_t bytes)
{
    ctx->collectives++;
    ctx->bytes_sent += ctx->ranks > 1 ? bytes : 0;
    return ctx->transport;
}

/* Waiting costs a rank's processor time too, which is none of its work. */
#define WAITING(ctx, call) ((ctx)->seconds_not_working -= bl_cpu_seconds(), waited(ctx, call))

static bool waited(bl_context *ctx, bool outcome)
{
    ctx->seconds_not_working += bl_cpu_seconds();
    return outcome;
}

static bool reduce(bl_context *ctx, void *items, int64_t count, bl_combining how)
{
    const int64_t size = (int64_t)how.size, piece = BL_MAX(1, PIECE_BYTES / size);
    for (int64_t done = 0; done < count; done += piece) {
        const int now = (int)BL_MIN(piece, count - done);
        if (!WAITING(ctx,
                     counted(ctx, now * size)->reduce(ctx, (char *)items + done * size, now, &how)))
            return false;
    }
    if (how.ranks_below && ctx->rank == 0 && count > 0)
        memset(items, 0, (size_t)(count * size));
    return true;
}

static bool broadcast(bl_context *ctx, void *bytes, int64_t size, int root)
{
    for (int64_t done = 0; done < size; done += PIECE_BYTES) {
        const int now = (int)BL_MIN(PIECE_BYTES, size - done);
        if (!counted(ctx, ctx->rank == root ? now : 0)
                 ->broadcast(ctx, (char *)bytes + done, now, root))
            return false;
    }
    return true;
}

bool bl_agree(bl_context *ctx)
{
    if (ctx->failure_agreed)
        return false;
    /* A lack of memory comes first, as callers may forgive bad input and would hide it. */
    const int nobody = 2 * ctx->ranks;
    int32_t culprit =
        bl_go_on(ctx) ? nobody : ctx->rank + (ctx->status == BALLAST_ERR_MEMORY ? 0 : ctx->ranks);
    if (!reduce(ctx, &culprit, 1, (bl_combining){sizeof culprit, .reduction = BL_MIN_INT32}))
        return false;
    if (culprit == nobody)
        return true;
    if (broadcast(ctx, &ctx->status, sizeof ctx->status, culprit % ctx->ranks))
        broadcast(ctx, ctx->message, BL_MESSAGE_BYTES, culprit % ctx->ranks);
    ctx->failure_agreed = true;
    return false;
}

void bl_barrier(bl_context *ctx)
{
    if (!bl_agree(ctx) && ctx->status != BALLAST_ERR_MPI)
        reduce(ctx, &(char){0}, 1, (bl_combining){1, .reduction = BL_OR_BYTES});
}

bool bl_allreduce(bl_context *ctx, void *values, int64_t count, bl_reduction reduction)
{
    static const size_t sizes[] = {[BL_SUM_INT64] = 8,  [BL_MAX_INT64] = 8, [BL_MAX_INT32] = 4,
                                   [BL_MIN_INT32] = 4,  [BL_MAX_UINT8] = 1, [BL_MAX_DOUBLE] = 8,
                                   [BL_MIN_DOUBLE] = 8, [BL_MAX_FLOAT] = 4, [BL_OR_BYTES] = 1};
    return bl_agree(ctx) &&
           reduce(ctx, values, count, (bl_combining){sizes[reduction], .reduction = reduction});
}

bool bl_combine(bl_context *ctx, void *items, int64_t count, size_t size, bl_combine_fn *merge,
                bool ranks_below)
{
    return bl_agree(ctx) &&
           reduce(ctx, items, count, (bl_combining){size, merge, .ranks_below = ranks_below});
}

bool bl_total(bl_context *ctx, int64_t *values, int64_t count)
{
    return bl_allreduce(ctx, values, count, BL_SUM_INT64);
}

int64_t bl_total_of(bl_context *ctx, int64_t count)
{
    return bl_total(ctx, &count, 1) ? count : 0;
}

bool bl_total_before(bl_context *ctx, int64_t *values, int count)
{
    return bl_agree(ctx) &&
           reduce(ctx, values, count, (bl_combining){sizeof *values, NULL, BL_SUM_INT64, true});
}

bool bl_broadcast(bl_context *ctx, void *bytes, int64_t size, int root)
{
    return bl_agree(ctx) && broadcast(ctx, bytes, size, root);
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
    return counted(ctx, start[ctx->ranks] - bytes[(ctx->rank + 1) % ctx->ranks])
        ->gather(ctx, all, bytes, offsets);
}

void *bl_allgather(bl_context *ctx, bl_pool *pool, const void *items, int64_t count, size_t size,
                   int64_t *total)
{
    BL_SCRATCH(scratch, ctx);
    int64_t *counts = BL_NEW(scratch, int64_t, ctx->ranks), items_in_all = 0;
    int64_t *start = BL_NEW(scratch, int64_t, ctx->ranks + 1);
    if (!counts || !start)
        return NULL;
    counts[ctx->rank] = count;
    for (int rank = 0; rank < ctx->ranks; rank++)
        start[rank + 1] = start[rank] + (int64_t)sizeof count;
    if (!share_parts(ctx, (char *)counts, start))
        return NULL;
    for (int rank = 0; rank < ctx->ranks; rank++) {
        items_in_all += counts[rank];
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

bool bl_trade_counts(bl_context *ctx, const int64_t *out, int64_t *in)
{
    return WAITING(
        ctx, counted(ctx, (ctx->ranks - 1) * (int64_t)sizeof *out)->trade_counts(ctx, out, in));
}

bool bl_count_sharers(bl_context *ctx, uint64_t group, bl_sharers *sharers)
{
    return bl_agree(ctx) && counted(ctx, 0)->count_sharers(ctx, group, sharers);
}

void bl_post(bl_context *ctx, bl_message *messages, int count)
{
    for (bl_message *each = messages; count > 0; each++, count--) {
        const bool leaves = each->outgoing && each->size > 0 && each->peer != ctx->rank;
        ctx->messages += leaves;
        ctx->bytes_sent += leaves ? each->size : 0;
        each->finished = each->size == 0 || !ctx->transport->post(ctx, each);
    }
}

bool bl_finish(bl_context *ctx, bl_message *messages, int count, bool wait)
{
    /* From the last, which tends to end last: a rank then sleeps or asks only once. */
    while (count-- > 0) {
        bl_message *each = &messages[count];
        each->finished =
            each->finished || (wait ? WAITING(ctx, ctx->transport->finish(ctx, each, true))
                                    : ctx->transport->finish(ctx, each, false));
        if (!each->finished)
            break;
    }
    return bl_ok(ctx);
}

void bl_take_turns(bl_context *ctx, bool begin)
{
    if (ctx->transport->take_turns)
        ctx->transport->take_turns(ctx, begin);
}

int bl_blacs_handle(const bl_context *ctx)
{
    return ctx->transport->blacs_handle ? ctx->transport->blacs_handle(ctx) : -1;
}
