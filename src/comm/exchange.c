#include "comm/exchange.h"

#include <string.h>

#include "comm/collective.h"

enum {
    MESSAGE_BYTES = 512 << 10, /* packed and unpacked while still in cache */
    IDS_PER_ROUND = 1 << 20,
    PREFETCH_AHEAD = 16
};

/* One end of a transfer. Peer p's records are those numbered start[p] to start[p + 1], and record
 * i is at position order[i] of the array, or at i without an order. */
typedef struct side {
    char *records;
    const int64_t *start;
    const int64_t *order;
} side;

static inline void copy_sized(side from, int64_t from_first, side to, int64_t to_first,
                              int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++) {
        int64_t source = from.order ? from.order[from_first + i] : from_first + i;
        int64_t target = to.order ? to.order[to_first + i] : to_first + i;
        if (from.order && i + PREFETCH_AHEAD < count)
            __builtin_prefetch(from.records +
                               (size_t)from.order[from_first + i + PREFETCH_AHEAD] * size);
        memcpy(to.records + (size_t)target * size, from.records + (size_t)source * size, size);
    }
}

static void copy_records(side from, int64_t from_first, side to, int64_t to_first, int64_t count,
                         size_t size)
{
    if (count == 0 || !from.records || !to.records)
        return;
    /* With a constant size the compiler turns memcpy into one move. */
    if (!from.order && !to.order)
        memcpy(to.records + (size_t)to_first * size, from.records + (size_t)from_first * size,
               (size_t)count * size);
    else if (size == 4)
        copy_sized(from, from_first, to, to_first, count, 4);
    else if (size == 8)
        copy_sized(from, from_first, to, to_first, count, 8);
    else
        copy_sized(from, from_first, to, to_first, count, size);
}

/* Where the count records from `first` on travel through: the buffer, if they are scattered. */
static char *message_bytes(side end, side buffer, int64_t first, int64_t count, size_t size)
{
    return end.order || count == 0 ? buffer.records : end.records + (size_t)first * size;
}

/* In step s each rank sends to the one s places up and hears from the one s places down. */
static bool transfer(bl_context *ctx, side from, side to, size_t size)
{
    if (size == 0)
        return bl_agree(ctx);
    BL_SCRATCH(scratch, ctx);
    int64_t most = BL_MAX(1, MESSAGE_BYTES / (int64_t)size);
    int64_t leaving = from.order ? BL_MIN(most, from.start[ctx->ranks]) : 0;
    int64_t arriving = to.order ? BL_MIN(most, to.start[ctx->ranks]) : 0;
    side outbox = {.records = bl_alloc(scratch, leaving, size)};
    side inbox = {.records = bl_alloc(scratch, arriving, size)};
    if (!bl_agree(ctx))
        return false;

    copy_records(from, from.start[ctx->rank], to, to.start[ctx->rank],
                 from.start[ctx->rank + 1] - from.start[ctx->rank], size);
    for (int step = 1; step < ctx->ranks; step++) {
        int up = (ctx->rank + step) % ctx->ranks;
        int down = (ctx->rank - step + ctx->ranks) % ctx->ranks;
        int64_t sent = from.start[up], received = to.start[down];
        while (sent < from.start[up + 1] || received < to.start[down + 1]) {
            int64_t out = BL_MIN(most, from.start[up + 1] - sent);
            int64_t in = BL_MIN(most, to.start[down + 1] - received);
            if (from.order)
                copy_records(from, sent, outbox, 0, out, size);
            bl_message pair[] = {
                {message_bytes(to, inbox, received, in, size), in * (int64_t)size, down},
                {message_bytes(from, outbox, sent, out, size), out * (int64_t)size, up, true}};
            bl_post(ctx, pair, 2);
            if (!bl_finish(ctx, pair, 2, true))
                return false;
            if (to.order)
                copy_records(inbox, 0, to, received, in, size);
            sent += out;
            received += in;
        }
    }
    return true;
}

bool bl_route_plan(bl_context *ctx, bl_pool *pool, const int *destination, int64_t count,
                   bl_route *route)
{
    BL_SCRATCH(scratch, ctx);
    int64_t *send = BL_NEW(pool, int64_t, ctx->ranks + 1);
    int64_t *receive = BL_NEW(pool, int64_t, ctx->ranks + 1);
    int64_t *order = BL_NEW(pool, int64_t, count);
    int64_t *next = BL_NEW(scratch, int64_t, ctx->ranks);
    if (!bl_agree(ctx))
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (destination[i] >= 0)
            send[destination[i] + 1]++;
    }
    if (!bl_trade_counts(ctx, send + 1, receive + 1))
        return false;
    for (int rank = 0; rank < ctx->ranks; rank++) {
        next[rank] = send[rank];
        send[rank + 1] += send[rank];
        receive[rank + 1] += receive[rank];
    }
    for (int64_t i = 0; i < count; i++) {
        if (destination[i] >= 0)
            order[next[destination[i]]++] = i;
    }
    *route = (bl_route){receive[ctx->ranks], order, send, receive};
    return true;
}

static side sending_side(const bl_route *route, const void *records)
{
    return (side){(char *)records, route->send_start, route->order};
}

static side receiving_side(const bl_route *route, const void *records, const int64_t *order)
{
    return (side){(char *)records, route->receive_start, order};
}

bool bl_route_send(bl_context *ctx, const bl_route *route, const void *records, size_t size,
                   void *received)
{
    return transfer(ctx, sending_side(route, records), receiving_side(route, received, NULL), size);
}

bool bl_route_reply(bl_context *ctx, const bl_route *route, const void *replies, size_t size,
                    void *answers)
{
    return transfer(ctx, receiving_side(route, replies, NULL), sending_side(route, answers), size);
}

void *bl_exchange(bl_context *ctx, bl_pool *pool, const void *records, int64_t count, size_t size,
                  const int *destination, int64_t *received)
{
    BL_SCRATCH(scratch, ctx);
    bl_route route;
    if (!bl_route_plan(ctx, scratch, destination, count, &route))
        return NULL;
    void *out = bl_alloc(pool, route.received, size);
    *received = route.received;
    return out && bl_route_send(ctx, &route, records, size, out) ? out : NULL;
}

/* Cut this rank's slice at the bounds of all ranks' slices of the other kind. */
static void cut_slice(const bl_context *ctx, const int64_t (*counts)[2], int own, int64_t *start)
{
    int64_t first = 0, bound = 0;
    for (int rank = 0; rank < ctx->rank; rank++)
        first += counts[rank][own];
    for (int rank = 0; rank < ctx->ranks; rank++) {
        bound += counts[rank][1 - own];
        start[rank + 1] = BL_MAX(0, BL_MIN(bound - first, counts[ctx->rank][own]));
    }
}

bool bl_reslice(bl_context *ctx, const void *records, int64_t count, size_t size, void *out,
                int64_t out_count)
{
    BL_SCRATCH(scratch, ctx);
    int64_t *send = BL_NEW(scratch, int64_t, ctx->ranks + 1);
    int64_t *receive = BL_NEW(scratch, int64_t, ctx->ranks + 1);
    int64_t mine[2] = {count, out_count};
    const int64_t(*counts)[2] = bl_allgather(ctx, scratch, mine, 1, sizeof mine, NULL);
    if (!counts)
        return false;
    cut_slice(ctx, counts, 0, send);
    cut_slice(ctx, counts, 1, receive);
    return transfer(ctx, (side){(char *)records, send, NULL}, (side){out, receive, NULL}, size);
}

void *bl_rebalance(bl_context *ctx, bl_pool *pool, const void *records, int64_t count, size_t size,
                   bl_layout *layout)
{
    *layout = bl_layout_of(ctx, bl_total_of(ctx, count));
    void *out = bl_alloc(pool, layout->count, size);
    return out && bl_reslice(ctx, records, count, size, out, layout->count) ? out : NULL;
}

int64_t *bl_route_to_owners(bl_context *ctx, bl_pool *pool, bl_layout layout, const int64_t *ids,
                            int64_t count, bl_route *route)
{
    int *owner = BL_NEW(pool, int, count);
    if (!owner)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        owner[i] = ids[i] < 0 ? -1 : bl_layout_owner(ctx, layout.total, ids[i]);
    if (!bl_route_plan(ctx, pool, owner, count, route))
        return NULL;
    int64_t *rows = BL_NEW(pool, int64_t, route->received);
    if (!rows || !bl_route_send(ctx, route, ids, sizeof *ids, rows))
        return NULL;
    for (int64_t i = 0; i < route->received; i++)
        rows[i] -= layout.first;
    return rows;
}

/* Copy between `listed`, one record per id, and the distributed array `held`. */
static bool move_by_id(bl_context *ctx, bl_layout layout, const void *held, const char *listed,
                       size_t size, const int64_t *ids, int64_t count, bool to_list)
{
    int64_t longest = count;
    if (!bl_allreduce(ctx, &longest, 1, BL_MAX_INT64))
        return false;
    for (int64_t done = 0; done < longest; done += IDS_PER_ROUND) {
        BL_SCRATCH(scratch, ctx);
        int64_t now = BL_MAX(0, BL_MIN(IDS_PER_ROUND, count - done));
        bl_route route;
        const int64_t *rows =
            bl_route_to_owners(ctx, scratch, layout, now ? ids + done : NULL, now, &route);
        if (!rows)
            return false;
        side list = sending_side(&route, now ? listed + (size_t)done * size : NULL);
        side array = receiving_side(&route, held, rows);
        if (!transfer(ctx, to_list ? array : list, to_list ? list : array, size))
            return false;
    }
    return true;
}

bool bl_fetch(bl_context *ctx, bl_layout layout, const void *records, size_t size,
              const int64_t *ids, int64_t count, void *out)
{
    return move_by_id(ctx, layout, records, out, size, ids, count, true);
}

bool bl_scatter(bl_context *ctx, const void *records, size_t size, const int64_t *ids,
                int64_t count, bl_layout layout, void *out)
{
    return move_by_id(ctx, layout, out, records, size, ids, count, false);
}

bool bl_fetch_shared(bl_context *ctx, bl_layout layout, const void *records, size_t size,
                     const int64_t *ids, int64_t count, void *out)
{
    for (int64_t i = 0; i < count && size > 0; i++) {
        char *record = (char *)out + (size_t)i * size;
        if (bl_layout_holds(layout, ids[i]))
            memcpy(record, (const char *)records + (size_t)(ids[i] - layout.first) * size, size);
        else if (ids[i] >= 0)
            memset(record, 0, size);
    }
    return bl_allreduce(ctx, out, count * (int64_t)size, BL_OR_BYTES);
}

void *bl_fetch_optional(bl_pool *pool, bl_layout layout, const void *records, size_t size,
                        const int64_t *ids, int64_t count)
{
    void *out = records ? bl_alloc(pool, count, size) : NULL;
    return out && bl_fetch(pool->ctx, layout, records, size, ids, count, out) ? out : NULL;
}

bool bl_mark_ids(bl_context *ctx, const int64_t *ids, int64_t count, bl_layout layout,
                 uint8_t *marks)
{
    BL_SCRATCH(scratch, ctx);
    uint8_t *ones = BL_NEW(scratch, uint8_t, count);
    if (!ones)
        return false;
    memset(ones, 1, (size_t)count);
    return bl_scatter(ctx, ones, 1, ids, count, layout, marks);
}
