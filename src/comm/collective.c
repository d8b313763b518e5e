#include "comm/collective.h"

#include <limits.h>
#include <string.h>

/* MPI counts are int, and its temporary buffers grow with the message. */
enum { PIECE_BYTES = 64 << 20 };

/* Waiting costs a rank's processor time too, which is none of its work. */
#define WAITING(ctx, call) ((ctx)->seconds_not_working -= bl_cpu_seconds(), waited(ctx, call))

static bool waited(bl_context *ctx, bool outcome)
{
    ctx->seconds_not_working += bl_cpu_seconds();
    return outcome;
}

/* One of the transport's collectives, to which this rank gives that many bytes. */
#define COLLECTIVE(ctx, bytes, operation, ...)                                                     \
    ((ctx)->collectives++, (ctx)->bytes_sent += (ctx)->ranks > 1 ? (bytes) : 0,                    \
     WAITING(ctx, (ctx)->transport->operation(ctx, __VA_ARGS__)))

/* This and broadcast follow an envelope. */
static bool reduce(bl_context *ctx, void *items, int64_t count, bl_combining how)
{
    const int64_t size = (int64_t)how.size, piece = BL_MAX(1, PIECE_BYTES / size);
    for (int64_t done = 0; done < count && ctx->ranks > 1; done += piece) {
        const int now = (int)BL_MIN(piece, count - done);
        if (!COLLECTIVE(ctx, now * size, reduce, (char *)items + done * size, now, &how))
            return false;
    }
    if (how.ranks_below && ctx->rank == 0 && count > 0)
        memset(items, 0, (size_t)(count * size));
    return true;
}

static bool broadcast(bl_context *ctx, void *bytes, int64_t size, int root)
{
    for (int64_t done = 0; done < size && ctx->ranks > 1; done += PIECE_BYTES) {
        const int now = (int)BL_MIN(PIECE_BYTES, size - done);
        if (!COLLECTIVE(ctx, ctx->rank == root ? now : 0, broadcast, (char *)bytes + done, now,
                        root))
            return false;
    }
    return true;
}

static bool fits_envelope(int64_t count, size_t size)
{
    return count * (int64_t)size <= BL_ENVELOPE_ROOM;
}

/* Merges items that fit an envelope, unless some rank has failed. */
static bool meet(bl_context *ctx, void *items, int64_t count, size_t size, bl_combine_fn *merge)
{
    if (ctx->failure_agreed)
        return false;
    const bool well = bl_go_on(ctx);
    if (ctx->ranks == 1) {
        ctx->failure_agreed = !well;
        return well;
    }
    /* A lack of memory comes first, as callers may forgive bad input and would hide it. */
    const int claim = ctx->rank + (ctx->status == BALLAST_ERR_MEMORY ? 0 : ctx->ranks);
    bl_envelope envelope = {well ? BL_NOBODY : claim, well ? (int32_t)count : 0};
    const size_t bytes = (size_t)envelope.count * size;
    if (bytes > 0)
        memcpy(envelope.items, items, bytes);
    if (!COLLECTIVE(ctx, (int64_t)sizeof envelope, meet, &envelope, bytes > 0 ? merge : NULL))
        return false;
    if (envelope.culprit == BL_NOBODY) {
        if (bytes > 0)
            memcpy(items, envelope.items, bytes);
        return true;
    }
    if (broadcast(ctx, &ctx->status, sizeof ctx->status, envelope.culprit % ctx->ranks))
        broadcast(ctx, ctx->message, BL_MESSAGE_BYTES, envelope.culprit % ctx->ranks);
    ctx->failure_agreed = true;
    return false;
}

bool bl_agree(bl_context *ctx)
{
    return meet(ctx, NULL, 0, 0, NULL);
}

void bl_barrier(bl_context *ctx)
{
    if (!bl_agree(ctx) && ctx->status != BALLAST_ERR_MPI)
        reduce(ctx, &(char){0}, 1, bl_combining_for(BL_OR_BYTES));
}

static bool combine(bl_context *ctx, void *items, int64_t count, bl_combining how)
{
    if (!how.ranks_below && fits_envelope(count, how.size))
        return meet(ctx, items, count, how.size, how.merge);
    return bl_agree(ctx) && reduce(ctx, items, count, how);
}

bool bl_allreduce(bl_context *ctx, void *values, int64_t count, bl_reduction reduction)
{
    return combine(ctx, values, count, bl_combining_for(reduction));
}

bool bl_combine(bl_context *ctx, void *items, int64_t count, size_t size, bl_combine_fn *merge,
                bool ranks_below)
{
    return combine(ctx, items, count, (bl_combining){size, merge, .ranks_below = ranks_below});
}

bool bl_total(bl_context *ctx, int64_t *values, int64_t count)
{
    return bl_allreduce(ctx, values, count, BL_SUM_INT64);
}

int64_t bl_total_of(bl_context *ctx, int64_t count)
{
    return bl_total(ctx, &count, 1) ? count : 0;
}

static bl_combining adding_ranks_below(void)
{
    bl_combining how = bl_combining_for(BL_SUM_INT64);
    how.ranks_below = true;
    return how;
}

bool bl_total_before(bl_context *ctx, int64_t *values, int count)
{
    return combine(ctx, values, count, adding_ranks_below());
}

bool bl_total_shares(bl_context *ctx, int64_t *values, int64_t parts, int64_t part_size)
{
    const int64_t count = parts * part_size;
    if (ctx->ranks == 1 || fits_envelope(count, sizeof *values) || count > INT_MAX / 8)
        return bl_total(ctx, values, count);
    BL_SCRATCH(scratch, ctx);
    int *shares = BL_NEW(scratch, int, ctx->ranks);
    if (!bl_agree(ctx))
        return false;
    for (int rank = 0; rank < ctx->ranks; rank++)
        shares[rank] =
            (int)((parts * (rank + 1) / ctx->ranks - parts * rank / ctx->ranks) * part_size);
    return COLLECTIVE(ctx, (count - shares[ctx->rank]) * 8, total_shares, values, shares,
                      (int)(bl_even_share(ctx, parts).first * part_size));
}

bool bl_broadcast(bl_context *ctx, void *bytes, int64_t size, int root)
{
    if (!fits_envelope(size, 1))
        return bl_agree(ctx) && broadcast(ctx, bytes, size, root);
    char told[BL_ENVELOPE_ROOM] = {0};
    if (ctx->rank == root && size > 0 && bl_ok(ctx))
        memcpy(told, bytes, (size_t)size);
    if (!bl_allreduce(ctx, told, size, BL_OR_BYTES))
        return false;
    if (size > 0)
        memcpy(bytes, told, (size_t)size);
    return true;
}

void *bl_broadcast_copy(bl_pool *pool, const void *bytes, int64_t *size)
{
    bl_context *ctx = pool->ctx;
    struct {
        int64_t size;
        char bytes[BL_ENVELOPE_ROOM - sizeof(int64_t)];
    } first = {ctx->rank == 0 && bl_ok(ctx) ? *size : 0};
    if (first.size > 0)
        memcpy(first.bytes, bytes, BL_MIN((size_t)first.size, sizeof first.bytes));
    if (!bl_broadcast(ctx, &first, sizeof first, 0))
        return NULL;
    *size = first.size;
    if ((size_t)first.size <= sizeof first.bytes)
        return bl_copy(pool, first.bytes, first.size, 1);
    void *copy = ctx->rank == 0 ? bl_copy(pool, bytes, *size, 1) : bl_alloc(pool, *size, 1);
    return copy && bl_broadcast(ctx, copy, *size, 0) ? copy : NULL;
}

bool bl_number_items(bl_context *ctx, int64_t count, bl_layout *items)
{
    *items = (bl_layout){count, count, count};
    if (!bl_total(ctx, &items->total, 1))
        return false;
    return items->total == 0 || reduce(ctx, &items->first, 1, adding_ranks_below());
}

/* Each rank puts its part among zeros, which needs no list of all the parts' sizes. */
static void *share_parts(bl_pool *pool, const void *items, bl_layout own, size_t size)
{
    char *all = bl_alloc(pool, own.total, size);
    if (!all || own.total == 0)
        return all;
    if (own.count > 0)
        memcpy(all + (size_t)own.first * size, items, (size_t)own.count * size);
    return bl_allreduce(pool->ctx, all, own.total * (int64_t)size, BL_OR_BYTES) ? all : NULL;
}

void *bl_allgather(bl_context *ctx, bl_pool *pool, const void *items, int64_t count, size_t size,
                   int64_t *total)
{
    bl_layout own;
    if (!bl_number_items(ctx, count, &own))
        return NULL;
    if (total)
        *total = own.total;
    return share_parts(pool, items, own, size);
}

void *bl_gather_one(bl_pool *pool, const void *item, size_t size)
{
    return share_parts(pool, item, (bl_layout){pool->ctx->ranks, pool->ctx->rank, 1}, size);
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

bool bl_count_sharers(bl_context *ctx, uint64_t group, bl_sharers *sharers)
{
    return bl_agree(ctx) && COLLECTIVE(ctx, 0, count_sharers, group, sharers);
}

bool bl_split_ranks(bl_context *ctx, int first)
{
    return bl_agree(ctx) && COLLECTIVE(ctx, 0, split, first);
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
