/* Visits are listed in batches, and a batch goes in as many rounds as its busiest sender or host
 * needs. So no buffer outgrows ROUND_BYTES by much, however the queries crowd. */
#include "neighbor/visits.h"

#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"

enum { ROUND_BYTES = 4 << 20, FEWEST_PER_ROUND = 16, ROUNDS_PER_BATCH = 8 };

/* The row's values follow. */
typedef struct visitor {
    double bound;
    int64_t id;
} visitor;

/* Kept from round to round, since fresh pages cost as much as the copies. */
typedef struct buffers {
    char *visitors;
    bl_candidate *answers;
    int64_t visitor_room, answer_room;
} buffers;

typedef struct traffic {
    bl_engine *engine;
    const bl_visit_plan *plan;
    bl_pool *pool;
    size_t row_bytes, visitor_bytes, answer_bytes;
    int64_t per_round;
    buffers out, in;
} traffic;

bool bl_reserve_visits(bl_visits *visits, int64_t more)
{
    visits->entries = bl_grow(visits->pool, visits->entries, &visits->capacity,
                              visits->count + more, sizeof(bl_visit));
    return visits->entries != NULL;
}

static bool make_room(const traffic *all, buffers *side, int64_t count)
{
    side->visitors =
        bl_grow(all->pool, side->visitors, &side->visitor_room, count, all->visitor_bytes);
    side->answers = bl_grow(all->pool, side->answers, &side->answer_room, count, all->answer_bytes);
    return side->visitors && side->answers;
}

/* Collective. Also puts the visits in the order in which they leave. */
static bool plan_route(bl_pool *pool, bl_visit *visits, int64_t count, bl_route *route)
{
    BL_SCRATCH(scratch, pool->ctx);
    int *host = BL_NEW(scratch, int, count);
    const bl_visit *listed = bl_copy(scratch, visits, count, sizeof *visits);
    if (!host || !listed)
        return false;
    for (int64_t i = 0; i < count; i++)
        host[i] = visits[i].host;
    if (!bl_route_plan(pool->ctx, pool, host, count, route))
        return false;
    for (int64_t i = 0; i < count; i++)
        visits[i] = listed[route->order[i]];
    bl_release(pool, route->order);
    route->order = NULL;
    return true;
}

static void pack_visitors(const traffic *all, const bl_visit *visits, int64_t count)
{
    const bl_visit_plan *plan = all->plan;
    for (int64_t i = 0; i < count; i++) {
        const bl_row *row = &plan->queries.row[visits[i].query];
        visitor *out = (visitor *)(all->out.visitors + i * all->visitor_bytes);
        *out = (visitor){bl_list_at(plan->lists, row->place)->key,
                         visits[i].marked ? ~row->id : row->id};
        memcpy(out + 1, row->values, all->row_bytes);
    }
}

static bool serve(const traffic *all, int64_t count)
{
    BL_SCRATCH(scratch, all->engine->ctx);
    const bl_lists lists = {all->in.answers, all->engine->k};
    const bl_rows guests = {BL_NEW(scratch, bl_row, count), count, all->plan->queries.single};
    if (!guests.row)
        return false;
    for (int64_t i = 0; i < count; i++) {
        const visitor *guest = (const visitor *)(all->in.visitors + i * all->visitor_bytes);
        guests.row[i] = (bl_row){guest + 1, guest->id, i};
        bl_list_reset(bl_list_at(lists, i), lists.k, guest->bound);
    }
    return all->plan->serve(all->plan, guests, lists);
}

static void merge_answers(const traffic *all, const bl_visit *visits, int64_t count)
{
    const bl_visit_plan *plan = all->plan;
    const bl_lists answers = {all->out.answers, all->engine->k};
    for (int64_t i = 0; i < count; i++) {
        bl_candidate *list = bl_list_at(plan->lists, plan->queries.row[visits[i].query].place);
        for (int j = 0; j < answers.k; j++)
            bl_list_offer(list, answers.k, bl_list_at(answers, i)[j]);
    }
}

static bool run_round(traffic *all, const bl_visit *visits, int64_t count, const bl_route *route)
{
    bl_context *ctx = all->engine->ctx;
    if (!make_room(all, &all->out, count) || !make_room(all, &all->in, route->received))
        return false;
    pack_visitors(all, visits, count);
    if (!bl_route_send(ctx, route, all->out.visitors, all->visitor_bytes, all->in.visitors) ||
        !serve(all, route->received) ||
        !bl_route_reply(ctx, route, all->in.answers, all->answer_bytes, all->out.answers))
        return false;
    merge_answers(all, visits, count);
    return true;
}

/* A round takes a run of each host's visits, whose queries lie close together. The runs are cut at
 * other points for each pair of ranks, so that lone visits do not all fall in one round. */
static bool run_share(traffic *all, const bl_visit *visits, const bl_route *batch, int64_t round,
                      int64_t rounds)
{
    bl_context *ctx = all->engine->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_visits share = {.pool = scratch};
    for (int host = 0; host < ctx->ranks; host++) {
        const int64_t first = batch->send_start[host], count = batch->send_start[host + 1] - first;
        const int64_t stagger = (ctx->rank + host) % rounds;
        const int64_t from = (count * round + stagger) / rounds;
        const int64_t to = (count * (round + 1) + stagger) / rounds;
        if (!bl_reserve_visits(&share, to - from))
            return false;
        for (int64_t i = from; i < to; i++)
            share.entries[share.count++] = visits[first + i];
    }
    bl_route route;
    return plan_route(scratch, share.entries, share.count, &route) &&
           run_round(all, share.entries, share.count, &route);
}

/* *more becomes whether any rank has more. */
static bool run_batch(traffic *all, const bl_visits *batch, bool *more)
{
    bl_context *ctx = all->engine->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_route route;
    if (!plan_route(scratch, batch->entries, batch->count, &route))
        return false;
    int64_t most[] = {bl_divide_up(BL_MAX(batch->count, route.received), all->per_round), *more};
    if (!bl_allreduce(ctx, most, BL_COUNT(most), BL_MAX_INT64))
        return false;
    const int64_t rounds = most[0];
    *more = most[1];
    if (rounds == 1)
        return run_round(all, batch->entries, batch->count, &route);
    for (int64_t round = 0; round < rounds; round++)
        if (!run_share(all, batch->entries, &route, round, rounds))
            return false;
    return true;
}

bool bl_run_visits(bl_engine *engine, const bl_visit_plan *plan)
{
    BL_SCRATCH(scratch, engine->ctx);
    traffic all = {engine, plan, scratch, bl_space_row_bytes(&engine->space, plan->queries.single)};
    all.visitor_bytes = sizeof(visitor) + (all.row_bytes + 7) / 8 * 8;
    all.answer_bytes = (size_t)engine->k * sizeof(bl_candidate);
    all.per_round = BL_MAX(FEWEST_PER_ROUND, ROUND_BYTES / (all.visitor_bytes + all.answer_bytes));
    bl_visits batch = {.pool = scratch};
    bool more = bl_reserve_visits(&batch, 0);
    for (int64_t listed = 0; more; batch.count = 0) {
        while (listed < plan->queries.count && batch.count < ROUNDS_PER_BATCH * all.per_round) {
            const int64_t count = BL_MIN(plan->listed_at_once, plan->queries.count - listed);
            if (!plan->list(plan, listed, count, &batch))
                return false;
            listed += count;
        }
        more = listed < plan->queries.count;
        if (!run_batch(&all, &batch, &more))
            return false;
    }
    return bl_ok(engine->ctx);
}
