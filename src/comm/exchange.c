#include "comm/exchange.h"

#include <string.h>

#include "base/stretches.h"
#include "comm/collective.h"

enum { IDS_PER_ROUND = 1 << 20 };

bool bl_trade_counts(bl_context *ctx, const int64_t *out, int64_t *in)
{
    BL_SCRATCH(scratch, ctx);
    return bl_plan_parcels(scratch, out, in, &(bool){false}, &(bl_way){0});
}

/* *more becomes whether any rank's is set. */
static bool plan(bl_pool *pool, const int *destination, int64_t count, bool *more, bl_route *route)
{
    const int ranks = pool->ctx->ranks;
    int64_t *send = BL_NEW(pool, int64_t, ranks + 1), *receive = BL_NEW(pool, int64_t, ranks + 1);
    int64_t *order = BL_NEW(pool, int64_t, count);
    if (!bl_ok(pool->ctx))
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (destination[i] >= 0)
            send[destination[i] + 1]++;
    }
    bl_way way;
    if (!bl_plan_parcels(pool, send + 1, receive + 1, more, &way))
        return false;
    /* send[rank + 1] moves from the start of that rank's records to their end as they come. */
    for (int64_t rank = 0, start = 0; rank < ranks; rank++) {
        const int64_t records = send[rank + 1];
        send[rank + 1] = start;
        start += records;
        receive[rank + 1] += receive[rank];
    }
    for (int64_t i = 0; i < count; i++) {
        if (destination[i] >= 0)
            order[send[destination[i] + 1]++] = i;
    }
    *route = (bl_route){receive[ranks], order, send, receive, way};
    return true;
}

bool bl_route_plan(bl_context *ctx, bl_pool *pool, const int *destination, int64_t count,
                   bl_route *route)
{
    (void)ctx;
    return plan(pool, destination, count, &(bool){false}, route);
}

/* If the end's records lie scattered over a streamed array, it is led to a stage instead. */
static bool stage_end(bl_pool *pool, bl_end *end, size_t size, bl_stage *stage)
{
    const int64_t count = end->start[pool->ctx->ranks];
    *stage = (bl_stage){0};
    if (!end->records || !bl_needs_stage(pool->ctx, end->order, count, size))
        return true;
    if (!bl_stage_for(pool, end->order, count, size, stage))
        return false;
    *end = (bl_end){stage->records, end->start, stage->slot};
    return true;
}

/* Between the sender's records and the receiver's, which are at `positions` if there are any. */
static bool follow(bl_context *ctx, const bl_route *route, const void *sent, const void *received,
                   const int64_t *positions, size_t size, bool back)
{
    const bl_end sender = {(char *)sent, route->send_start, route->order};
    const bl_end receiver = {(char *)received, route->receive_start, positions};
    bl_end from = back ? receiver : sender, to = back ? sender : receiver;
    BL_SCRATCH(scratch, ctx);
    bl_stage leaving, arriving;
    if (!bl_ok(ctx) || !stage_end(scratch, &from, size, &leaving) ||
        !stage_end(scratch, &to, size, &arriving))
        return false;
    bl_stage_load(&leaving, back ? received : sent);
    if (!bl_transfer(ctx, from, to, (bl_way){route->way.relayed, back}, size))
        return false;
    bl_stage_store(&arriving, (void *)(back ? sent : received));
    return true;
}

bool bl_route_send(bl_context *ctx, const bl_route *route, const void *records, size_t size,
                   void *received)
{
    return follow(ctx, route, records, received, NULL, size, false);
}

bool bl_route_store(bl_context *ctx, const bl_route *route, const void *records, size_t size,
                    const int64_t *positions, void *out)
{
    return follow(ctx, route, records, out, positions, size, false);
}

bool bl_route_reply(bl_context *ctx, const bl_route *route, const void *replies, size_t size,
                    void *answers)
{
    return follow(ctx, route, answers, replies, NULL, size, true);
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

static bool reslice(bl_context *ctx, const int64_t (*counts)[2], const void *records, size_t size,
                    void *out)
{
    BL_SCRATCH(scratch, ctx);
    int64_t *send = BL_NEW(scratch, int64_t, ctx->ranks + 1);
    int64_t *receive = BL_NEW(scratch, int64_t, ctx->ranks + 1);
    if (!counts || !bl_ok(ctx))
        return false;
    cut_slice(ctx, counts, 0, send);
    cut_slice(ctx, counts, 1, receive);
    return bl_transfer(ctx, (bl_end){(char *)records, send}, (bl_end){out, receive}, (bl_way){0},
                       size);
}

bool bl_reslice(bl_context *ctx, const void *records, int64_t count, size_t size, void *out,
                int64_t out_count)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t own[2] = {count, out_count};
    return reslice(ctx, bl_gather_one(scratch, own, sizeof own), records, size, out);
}

void *bl_rebalance(bl_context *ctx, bl_pool *pool, const void *records, int64_t count, size_t size,
                   bl_layout *layout)
{
    BL_SCRATCH(scratch, ctx);
    int64_t(*counts)[2] = bl_gather_one(scratch, (int64_t[2]){count}, sizeof *counts);
    int64_t total = 0;
    for (int rank = 0; counts && rank < ctx->ranks; rank++)
        total += counts[rank][0];
    for (int rank = 0; counts && rank < ctx->ranks; rank++)
        counts[rank][1] = bl_layout_first(ctx, total, rank + 1) - bl_layout_first(ctx, total, rank);
    *layout = bl_layout_of(ctx, total);
    void *out = bl_alloc(pool, layout->count, size);
    return reslice(ctx, (const int64_t(*)[2])counts, records, size, out) ? out : NULL;
}

static int64_t *route_to_owners(bl_pool *pool, bl_layout layout, const int64_t *ids, int64_t count,
                                bool *more, bl_route *route)
{
    bl_context *ctx = pool->ctx;
    int *owner = BL_NEW(pool, int, count);
    for (int64_t i = 0; i < count && bl_ok(ctx); i++)
        owner[i] = ids[i] < 0 ? -1 : bl_layout_owner(ctx, layout.total, ids[i]);
    if (!plan(pool, owner, count, more, route))
        return NULL;
    bl_release(pool, owner);
    int64_t *rows = BL_NEW(pool, int64_t, route->received);
    if (!rows || !bl_route_send(ctx, route, ids, sizeof *ids, rows))
        return NULL;
    for (int64_t i = 0; i < route->received; i++)
        rows[i] -= layout.first;
    return rows;
}

int64_t *bl_route_to_owners(bl_context *ctx, bl_pool *pool, bl_layout layout, const int64_t *ids,
                            int64_t count, bl_route *route)
{
    (void)ctx;
    return route_to_owners(pool, layout, ids, count, &(bool){false}, route);
}

/* Copy between `listed`, one record per id, and the distributed array `held`. */
static bool move_by_id(bl_context *ctx, bl_layout layout, const void *held, const char *listed,
                       size_t size, const int64_t *ids, int64_t count, bool to_list)
{
    if (ctx->ranks == 1 && !bl_streams(ctx)) {
        for (int64_t i = 0; i < count && size > 0 && bl_ok(ctx); i++) {
            if (ids[i] < 0)
                continue;
            char *own = (char *)held + (size_t)ids[i] * size,
                 *other = (char *)listed + (size_t)i * size;
            memcpy(to_list ? other : own, to_list ? own : other, size);
        }
        return bl_agree(ctx);
    }
    /* Every round may be a pass over a streamed array. Ranks need not agree on their length. */
    const int64_t round = bl_streams(ctx) ? BL_MAX(IDS_PER_ROUND, count) : IDS_PER_ROUND;
    bool more = true;
    for (int64_t done = 0; more; done += round) {
        BL_SCRATCH(scratch, ctx);
        const int64_t now = BL_MAX(0, BL_MIN(round, count - done));
        more = done + now < count;
        bl_route route;
        const int64_t *rows =
            route_to_owners(scratch, layout, now ? ids + done : NULL, now, &more, &route);
        if (!rows || !follow(ctx, &route, now ? listed + (size_t)done * size : NULL, held, rows,
                             size, to_list))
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
