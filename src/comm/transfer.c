#include "comm/transfer.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"

enum {
    ROUND_BYTES = 512 << 10,  /* packed and unpacked while still in cache */
    MESSAGE_BYTES = 32 << 10, /* on the grid, rounds grow to keep messages this large */
    FEW_PEERS = 16,
    PREFETCH_AHEAD = 16
};

static inline void copy_sized(bl_end from, int64_t from_first, bl_end to, int64_t to_first,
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

static void copy_records(bl_end from, int64_t from_first, bl_end to, int64_t to_first,
                         int64_t count, size_t size)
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

/* ---- The grid, whose last row may be short ---- */

static int grid_width(const bl_context *ctx)
{
    return (int)ceil(sqrt(ctx->ranks));
}

/* A relay that is missing from the last row has the one above it stand in. */
static int relay_between(const bl_context *ctx, int width, int sender, int receiver)
{
    const int relay = sender / width * width + receiver % width;
    return relay < ctx->ranks ? relay : relay - width;
}

static int senders_through(const bl_context *ctx, int width, int relay)
{
    return relay + width < ctx->ranks ? width : ctx->ranks - relay / width * width;
}

static int column_height(const bl_context *ctx, int width, int rank)
{
    return (int)bl_divide_up(ctx->ranks - rank % width, width);
}

/* A relay numbers its parcels by sender, and then by receiver. */
static int parcels_relayed(const bl_context *ctx)
{
    const int width = grid_width(ctx);
    return senders_through(ctx, width, ctx->rank) * column_height(ctx, width, ctx->rank);
}

/* Which of a rank's messages: all, on the straight way, or those of one part that it plays. */
typedef enum leg { STRAIGHT, AS_SENDER, RELAY_TO_ROW, RELAY_TO_COLUMN, AS_RECEIVER } leg;

/* The parcels first, first + stride, ... share the message to or from peer. */
typedef struct bundle {
    int peer, first, count, stride;
} bundle;

/* False past the leg's last. */
static bool bundle_at(const bl_context *ctx, int width, leg which, int index, bundle *out)
{
    const int self = ctx->rank;
    if (which == STRAIGHT) {
        /* Each rank begins with the next one up, so that they do not all call on the same. */
        const int peer = (self + 1 + index) % ctx->ranks;
        *out = (bundle){peer, peer, 1, 1};
        return peer != self;
    }
    const int height = column_height(ctx, width, self), senders = senders_through(ctx, width, self);
    const int in_column = self % width + index * width;
    if (which == AS_SENDER) {
        *out = (bundle){relay_between(ctx, width, self, index), index,
                        column_height(ctx, width, index), width};
        return index < width;
    }
    if (which == RELAY_TO_ROW) {
        *out = (bundle){self / width * width + index, index * height, height, 1};
        return index < senders;
    }
    *out = which == RELAY_TO_COLUMN
               ? (bundle){in_column, index, senders, height}
               : (bundle){in_column, index * width, senders_through(ctx, width, in_column), 1};
    return index < height;
}

/* ---- Rounds, each of which moves a like share of every parcel ---- */

typedef struct stop {
    bl_end end; /* without starts, every parcel is one record */
    leg leg;
    int left_out; /* the parcel that stays on this rank, or -1 */
    int64_t *at;  /* on a relay: where this round's share of each parcel lies in the inbox */
} stop;

typedef struct carrier {
    bl_context *ctx;
    int width;
    size_t size;
    int64_t round, rounds;
    bl_end outbox, inbox;
    bl_message *messages;
    int posted;
} carrier;

/* How many of a parcel's records move in this round, from *first on. */
static int64_t share_of(const carrier *all, const stop *here, int parcel, int64_t *first)
{
    const int64_t *start = here->end.start;
    const int64_t count = parcel == here->left_out ? 0
                          : start                  ? start[parcel + 1] - start[parcel]
                                                   : 1;
    if (count == 0)
        return 0;
    const int64_t before = bl_divide_up(count * all->round, all->rounds);
    *first = (start ? start[parcel] : parcel) + before;
    return bl_divide_up(count * (all->round + 1), all->rounds) - before;
}

/* Straight messages need no box if their records lie together. */
static bool needs_box(const stop *here)
{
    return here->leg != STRAIGHT || here->end.order;
}

typedef enum step { EXPECT, SEND, UNPACK } step;

static void walk_leg(carrier *all, const stop *here, step doing)
{
    const bl_end box = doing == SEND ? all->outbox : all->inbox;
    int64_t boxed = 0, first = 0;
    bundle now;
    for (int index = 0; bundle_at(all->ctx, all->width, here->leg, index, &now); index++) {
        const int64_t begin = boxed;
        for (int i = 0, parcel = now.first; i < now.count; i++, parcel += now.stride) {
            const int64_t count = share_of(all, here, parcel, &first);
            if (here->at && doing == EXPECT)
                here->at[parcel] = boxed;
            else if (here->at)
                copy_records(all->inbox, here->at[parcel], box, boxed, count, all->size);
            else if (doing == SEND && needs_box(here))
                copy_records(here->end, first, box, boxed, count, all->size);
            else if (doing == UNPACK)
                copy_records(box, boxed, here->end, first, count, all->size);
            boxed += count;
        }
        if (doing == UNPACK || boxed == begin)
            continue;
        char *bytes = needs_box(here) ? box.records + (size_t)begin * all->size
                                      : here->end.records + (size_t)first * all->size;
        all->messages[all->posted++] =
            (bl_message){bytes, (boxed - begin) * (int64_t)all->size, now.peer, doing == SEND};
    }
}

/* A relay has packed all that it held in the inbox before anything new can arrive there. */
static bool hop(carrier *all, const stop *from, const stop *to)
{
    all->posted = 0;
    walk_leg(all, from, SEND);
    const int sends = all->posted;
    walk_leg(all, to, EXPECT);
    bl_post(all->ctx, all->messages + sends, all->posted - sends);
    bl_post(all->ctx, all->messages, sends);
    if (!bl_finish(all->ctx, all->messages, all->posted, true))
        return false;
    if (!to->at && needs_box(to))
        walk_leg(all, to, UNPACK);
    return true;
}

typedef struct load {
    int64_t records, parcels;
} load;

static load load_of(const int64_t *start, int parcels, int left_out)
{
    load all = {0};
    for (int parcel = 0; parcel < parcels; parcel++) {
        const int64_t count = parcel == left_out ? 0 : start[parcel + 1] - start[parcel];
        all.records += count;
        all.parcels += count > 0;
    }
    return all;
}

/* Shares are rounded up, by less than a record each. */
static int64_t room_for(load all, int64_t per_round)
{
    return BL_MIN(all.records, per_round + all.parcels);
}

bool bl_transfer(bl_context *ctx, bl_end from, bl_end to, bl_way way, size_t size)
{
    if (size == 0 || !bl_ok(ctx))
        return bl_agree(ctx);
    BL_SCRATCH(scratch, ctx);
    const int self = ctx->rank, width = grid_width(ctx),
              held = way.relayed ? parcels_relayed(ctx) : 0;
    int64_t *at = BL_NEW(scratch, int64_t, held);
    stop stops[] = {{from, way.relayed ? AS_SENDER : STRAIGHT, self},
                    {{.start = way.relayed}, RELAY_TO_ROW, -1, at},
                    {{.start = way.relayed}, RELAY_TO_COLUMN, -1, at},
                    {to, way.relayed ? AS_RECEIVER : STRAIGHT, self}};
    for (int i = 0; way.relayed && way.back && i < BL_COUNT(stops); i++)
        stops[i].leg = AS_SENDER + AS_RECEIVER - stops[i].leg;

    const load leaving = load_of(from.start, ctx->ranks, self),
               arriving = load_of(to.start, ctx->ranks, self),
               passing = load_of(way.relayed, held, -1);
    const int64_t per_round =
        BL_MAX(1, BL_MAX(ROUND_BYTES, (int64_t)width * MESSAGE_BYTES) / (int64_t)size);
    const int64_t relay_room = room_for(passing, per_round);
    const int64_t out_room = needs_box(&stops[0]) ? room_for(leaving, per_round) : 0;
    const int64_t in_room = needs_box(&stops[3]) ? room_for(arriving, per_round) : 0;
    carrier all = {
        ctx,
        width,
        size,
        0,
        bl_divide_up(BL_MAX(passing.records, BL_MAX(leaving.records, arriving.records)), per_round),
        {bl_alloc(scratch, BL_MAX(out_room, relay_room), size)},
        {bl_alloc(scratch, BL_MAX(in_room, relay_room), size)},
        BL_NEW(scratch, bl_message, way.relayed ? 3 * width : leaving.parcels + arriving.parcels)};
    if (!bl_allreduce(ctx, &all.rounds, 1, BL_MAX_INT64))
        return false;

    copy_records(from, from.start[self], to, to.start[self],
                 from.start[self + 1] - from.start[self], size);
    for (; all.round < all.rounds; all.round++) {
        if (way.relayed ? !hop(&all, &stops[0], &stops[1]) || !hop(&all, &stops[2], &stops[3])
                        : !hop(&all, &stops[0], &stops[3]))
            return false;
    }
    return true;
}

/* ---- Plans ---- */

/* A census tallies how many ranks send to each rank, and after those these two. */
enum { HAVE_MANY_PEERS, HAVE_MORE, OTHER_TALLIES };

static void add_tallies(const void *from, void *into, const int *count, void *unused)
{
    (void)unused;
    const uint16_t *other = from;
    uint16_t *all = into;
    for (int i = 0; i < *count; i++)
        all[i] = (uint16_t)BL_MIN(UINT16_MAX, all[i] + other[i]);
}

typedef struct notice {
    int64_t sender, records;
} notice;

/* Nobody can send the notices of a later plan before this rank has joined that plan's census. */
static bool trade_notices(bl_context *ctx, const int64_t *out, int64_t *in, int senders,
                          notice *notices, bl_message *messages)
{
    int posted = senders;
    for (int i = 0; i < senders; i++)
        messages[i] = (bl_message){&notices[i], sizeof *notices, .notice = true};
    for (int rank = 0; rank < ctx->ranks; rank++) {
        if (rank == ctx->rank || out[rank] == 0)
            continue;
        notices[posted] = (notice){ctx->rank, out[rank]};
        messages[posted] = (bl_message){&notices[posted], sizeof *notices, rank, true, true};
        posted++;
    }
    bl_post(ctx, messages + senders, posted - senders);
    bl_post(ctx, messages, senders);
    if (!bl_finish(ctx, messages, posted, true))
        return false;
    for (int i = 0; i < senders; i++)
        in[notices[i].sender] = notices[i].records;
    return true;
}

bool bl_plan_parcels(bl_pool *pool, const int64_t *out, int64_t *in, bool *more, bl_way *way)
{
    bl_context *ctx = pool->ctx;
    if (!bl_ok(ctx))
        return bl_agree(ctx);
    BL_SCRATCH(scratch, ctx);
    const int self = ctx->rank, width = grid_width(ctx), few = BL_MAX(FEW_PEERS, 2 * width);
    const int held = ctx->ranks > few + 1 ? parcels_relayed(ctx) : 0;
    const int room = held > 0 ? BL_MAX(held, ctx->ranks) : 0;
    /* The counts cross the grid as parcels of one record, and a relay notes what passes. */
    carrier all = {ctx,
                   width,
                   sizeof *out,
                   0,
                   1,
                   {bl_alloc(scratch, room, sizeof *out)},
                   {bl_alloc(scratch, room, sizeof *out)},
                   BL_NEW(scratch, bl_message, 2 * few)};
    int64_t *at = BL_NEW(scratch, int64_t, held), *relayed = BL_NEW(scratch, int64_t, held + 1);
    notice *notices = BL_NEW(scratch, notice, 2 * few);
    uint16_t *census = BL_NEW(scratch, uint16_t, ctx->ranks + OTHER_TALLIES);
    if (!bl_ok(ctx))
        return bl_agree(ctx);
    uint16_t *others = census + ctx->ranks;
    int peers = 0;
    for (int rank = 0; rank < ctx->ranks; rank++) {
        in[rank] = rank == self ? out[rank] : 0;
        peers += census[rank] = rank != self && out[rank] > 0;
    }
    others[HAVE_MANY_PEERS] = peers > few;
    others[HAVE_MORE] = *more;
    if (!bl_combine(ctx, census, ctx->ranks + OTHER_TALLIES, sizeof *census, add_tallies, false))
        return false;
    *more = others[HAVE_MORE] > 0;
    *way = (bl_way){0};
    /* Replies go back the same way, so a rank that many send to has many peers as well. */
    bool straight = others[HAVE_MANY_PEERS] == 0;
    for (int rank = 0; rank < ctx->ranks; rank++)
        straight &= census[rank] <= few;
    if (straight)
        return trade_notices(ctx, out, in, census[self], notices, all.messages);

    if (!hop(&all, &(stop){{(char *)out}, AS_SENDER, -1}, &(stop){.leg = RELAY_TO_ROW, -1, at}))
        return false;
    const int own_parcel = self % width * column_height(ctx, width, self) + self / width;
    for (int parcel = 0; parcel < held; parcel++)
        relayed[parcel + 1] =
            relayed[parcel] +
            (parcel == own_parcel ? 0 : ((const int64_t *)all.inbox.records)[parcel]);
    bl_adopt(pool, scratch, relayed);
    way->relayed = relayed;
    return hop(&all, &(stop){.leg = RELAY_TO_COLUMN, -1, at},
               &(stop){{(char *)in}, AS_RECEIVER, -1});
}
