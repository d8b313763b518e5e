/* Visits go in rounds, three at a time: while a rank serves the visitors of one round, those of the
 * next are arriving and its answers to the last are leaving. Hosts say how many visitors they will
 * take, so no buffer outgrows ROUND_BYTES however the queries crowd. */
#include "neighbor/visits.h"

#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"

enum {
    ROUND_BYTES = 4 << 20,
    FEWEST_VISITS = 16,
    ROUNDS_IN_FLIGHT = 3,
    PLANNED_AT_ONCE = 4096,
    MOST_REMOTE_QUERIES = 1 << 20
};

/* The row's values follow. */
typedef struct visitor {
    double bound;
    int64_t id;
    int64_t half; /* of the host's index, on a paired visit */
} visitor;

typedef struct flow {
    int64_t *count, *start; /* per rank */
    int64_t total;
    char *visitors;
    bl_candidate *answers;
    int64_t visitor_room, answer_room;
} flow;

typedef struct visit_round {
    flow out, in;
    int64_t *place, place_room; /* of each visitor sent */
    bl_posted moving;           /* first the visitors, and then their answers */
    int64_t message_room;
} visit_round;

typedef struct traffic {
    bl_engine *engine;
    const bl_visit_plan *plan;
    bl_pool *pool;
    size_t row_bytes, visitor_bytes, answer_bytes;
    int budget; /* visitors per visit_round */
    const uint8_t *half;

    int64_t first_query, planned; /* planning goes round from first_query */
    bl_remote_queries remote;
    int64_t *queue, queue_room; /* the remote' queries, rank by rank */
    int64_t *next, *end;        /* per rank: what is left of the queue */
    visit_round rounds[ROUNDS_IN_FLIGHT];
} traffic;

static bool list_remote_queries(traffic *all, int64_t first, int64_t count)
{
    const bl_visit_plan *plan = all->plan;
    const bl_context *ctx = all->engine->ctx;
    bl_remote_queries *remote = &all->remote;
    if (plan->kind == BL_VISIT_REACHED)
        return bl_regions_reached(all->engine, plan->regions, plan->queries, plan->home, first,
                                  count, plan->lists, remote);
    if (!bl_reserve_remote_queries(remote,
                                   plan->kind == BL_VISIT_HOME ? count : count * ctx->ranks))
        return false;
    for (int64_t query = first; query < first + count; query++) {
        if (plan->kind == BL_VISIT_HOME)
            remote->entries[remote->count++] = (bl_remote_query){query, plan->home[query]};
        for (int rank = 0; plan->kind != BL_VISIT_HOME && rank < ctx->ranks; rank++)
            if (rank != ctx->rank)
                remote->entries[remote->count++] = (bl_remote_query){query, rank};
    }
    return true;
}

static bool refill_queue(traffic *all)
{
    int ranks = all->engine->ctx->ranks;
    int64_t queries = all->plan->queries.count;
    int64_t step = BL_MAX(1, BL_MIN(PLANNED_AT_ONCE, MOST_REMOTE_QUERIES / ranks));
    all->remote.count = 0;
    while (all->planned < queries &&
           all->remote.count < all->budget - step * (all->remote.count > 0)) {
        int64_t first = (all->first_query + all->planned) % queries;
        int64_t count = BL_MIN(step, BL_MIN(queries - first, queries - all->planned));
        if (!list_remote_queries(all, first, count))
            return false;
        all->planned += count;
        bl_engine_advance(all->engine, all->plan->kind == BL_VISIT_REACHED ? count : 0);
    }
    all->queue =
        bl_grow(all->pool, all->queue, &all->queue_room, all->remote.count, sizeof(int64_t));
    if (!all->queue)
        return false;
    memset(all->end, 0, (size_t)ranks * sizeof *all->end);
    for (int64_t i = 0; i < all->remote.count; i++)
        all->end[all->remote.entries[i].rank]++;
    for (int64_t rank = 0, start = 0; rank < ranks; rank++) {
        all->next[rank] = start;
        start += all->end[rank];
        all->end[rank] = all->next[rank];
    }
    for (int64_t i = 0; i < all->remote.count; i++)
        all->queue[all->end[all->remote.entries[i].rank]++] = all->remote.entries[i].query;
    return true;
}

static int64_t count_waiting(const traffic *all, int64_t *waiting)
{
    int64_t total = 0;
    for (int rank = 0; rank < all->engine->ctx->ranks; rank++)
        total += waiting[rank] = all->end[rank] - all->next[rank];
    return total;
}

/* Cuts the counts down in proportion until they fit the budget. */
static void ration(const traffic *all, flow *side)
{
    int64_t asked = 0;
    for (int rank = 0; rank < all->engine->ctx->ranks; rank++)
        asked += side->count[rank];
    side->total = 0;
    for (int rank = 0; rank < all->engine->ctx->ranks; rank++) {
        int64_t share = side->count[rank];
        if (asked > all->budget)
            share = BL_MIN(bl_divide_up(share * all->budget, asked), all->budget - side->total);
        side->start[rank] = side->total;
        side->total += side->count[rank] = share;
    }
}

static bool make_room(const traffic *all, flow *side)
{
    side->visitors =
        bl_grow(all->pool, side->visitors, &side->visitor_room, side->total, all->visitor_bytes);
    side->answers =
        bl_grow(all->pool, side->answers, &side->answer_room, side->total, all->answer_bytes);
    return side->visitors && side->answers;
}

/* Collective. Settles who sends how many. False when no rank has more to send, or on failure. */
static bool arrange(traffic *all, visit_round *now)
{
    bl_context *ctx = all->engine->ctx;
    if (bl_ok(ctx) && count_waiting(all, now->out.count) == 0)
        refill_queue(all);
    int64_t waiting = count_waiting(all, now->out.count);
    if (!bl_total(ctx, &waiting, 1) || waiting == 0)
        return false;
    ration(all, &now->out);
    if (!bl_trade_counts(ctx, now->out.count, now->in.count))
        return false;
    ration(all, &now->in);
    if (!bl_trade_counts(ctx, now->in.count, now->out.count))
        return false;
    ration(all, &now->out);
    const int64_t peers = BL_MIN(now->in.total, ctx->ranks) + BL_MIN(now->out.total, ctx->ranks);
    now->moving = (bl_posted){
        bl_grow(all->pool, now->moving.messages, &now->message_room, peers, sizeof(bl_message))};
    if (make_room(all, &now->in) && make_room(all, &now->out))
        now->place =
            bl_grow(all->pool, now->place, &now->place_room, now->out.total, sizeof(int64_t));
    return bl_agree(ctx);
}

/* Each rank begins with the next one up, so that they do not all call on the same host. */
static void post_records(bl_context *ctx, bl_posted *moving, const flow *side, void *records,
                         size_t size, bool outgoing)
{
    for (int step = 1; step <= ctx->ranks; step++) {
        const int rank = (ctx->rank + step) % ctx->ranks;
        if (side->count[rank] == 0)
            continue;
        bl_message *half = &moving->messages[moving->count++];
        *half = (bl_message){(char *)records + side->start[rank] * size,
                             side->count[rank] * (int64_t)size, rank, outgoing};
        bl_post(ctx, half, 1);
    }
}

static bool wait_for(bl_context *ctx, bl_posted *moving)
{
    bl_finish(ctx, moving->messages, moving->count, true);
    moving->count = 0;
    return bl_ok(ctx);
}

static void pack_visitors(traffic *all, visit_round *now, int rank)
{
    const bl_visit_plan *plan = all->plan;
    /* The higher of two ranks pairs unlike halves, and the lower like ones. */
    int crossed = rank > all->engine->ctx->rank;
    for (int64_t at = now->out.start[rank], end = at + now->out.count[rank]; at < end; at++) {
        int64_t query = all->queue[all->next[rank]++];
        const bl_row *row = &plan->queries.row[query];
        visitor *out = (visitor *)(now->out.visitors + at * all->visitor_bytes);
        *out = (visitor){bl_list_at(plan->lists, row->place)->key, row->id,
                         all->half ? all->half[query] ^ crossed : 0};
        memcpy(out + 1, row->values, all->row_bytes);
        now->place[at] = row->place;
    }
}

/* Collective. Starts a round's visitors on their way; false if there is no such round. */
static bool send_visitors(traffic *all, visit_round *now)
{
    bl_context *ctx = all->engine->ctx;
    if (!arrange(all, now))
        return false;
    for (int rank = 0; rank < ctx->ranks; rank++)
        pack_visitors(all, now, rank);
    post_records(ctx, &now->moving, &now->in, now->in.visitors, all->visitor_bytes, false);
    post_records(ctx, &now->moving, &now->out, now->out.visitors, all->visitor_bytes, true);
    return bl_ok(ctx);
}

static bool serve(const traffic *all, const visit_round *now)
{
    BL_SCRATCH(scratch, all->engine->ctx);
    const bl_visit_plan *plan = all->plan;
    bl_lists lists = {now->in.answers, all->engine->k};
    bl_rows halves[2];
    for (int h = 0; h < 2; h++)
        halves[h] = (bl_rows){BL_NEW(scratch, bl_row, h && !all->half ? 0 : now->in.total), 0,
                              plan->queries.single};
    if (!halves[0].row || !halves[1].row)
        return false;
    for (int64_t i = 0; i < now->in.total; i++) {
        const visitor *guest = (const visitor *)(now->in.visitors + i * all->visitor_bytes);
        bl_rows *half = &halves[guest->half];
        half->row[half->count++] = (bl_row){guest + 1, guest->id, i};
        bl_list_reset(bl_list_at(lists, i), lists.k, guest->bound);
    }
    if (plan->kind == BL_VISIT_PAIRED)
        return bl_index_pair_up(all->engine, plan->index, plan->lists, plan->queries, all->half,
                                halves, lists);
    return bl_index_search(all->engine, plan->index, halves[0], lists, plan->kind == BL_VISIT_HOME);
}

static void merge_answers(const traffic *all, visit_round *done)
{
    if (!wait_for(all->engine->ctx, &done->moving))
        return;
    bl_lists answers = {done->out.answers, all->engine->k};
    for (int64_t i = 0; i < done->out.total; i++) {
        bl_candidate *list = bl_list_at(all->plan->lists, done->place[i]);
        for (int j = 0; j < answers.k; j++)
            bl_list_offer(list, answers.k, bl_list_at(answers, i)[j]);
    }
}

/* A rank that fails while serving still answers, since its visitors are waiting; all learn of the
 * failure when they arrange the next round. */
static void run_rounds(traffic *all)
{
    bl_engine *engine = all->engine;
    bl_context *ctx = engine->ctx;
    visit_round *last = &all->rounds[0], *now = &all->rounds[1], *next = &all->rounds[2];
    for (bool more = send_visitors(all, now); more;) {
        more = send_visitors(all, next);
        engine->transfers[0] = next->moving;
        engine->transfers[1] = last->moving;
        if (wait_for(ctx, &now->moving))
            serve(all, now);
        engine->transfers[0] = engine->transfers[1] = (bl_posted){0};
        post_records(ctx, &now->moving, &now->out, now->out.answers, all->answer_bytes, false);
        post_records(ctx, &now->moving, &now->in, now->in.answers, all->answer_bytes, true);
        merge_answers(all, last);
        visit_round *free_again = last;
        last = now;
        now = next;
        next = free_again;
    }
    merge_answers(all, last);
}

static bool prepare(traffic *all)
{
    bl_context *ctx = all->engine->ctx;
    const bl_visit_plan *plan = all->plan;
    all->row_bytes = bl_space_row_bytes(&all->engine->space, plan->queries.single);
    all->visitor_bytes = sizeof(visitor) + (all->row_bytes + 7) / 8 * 8;
    all->answer_bytes = (size_t)all->engine->k * sizeof(bl_candidate);
    all->budget =
        (int)BL_MAX(FEWEST_VISITS, ROUND_BYTES / (all->visitor_bytes + all->answer_bytes));
    /* Each rank begins with the queries that are at home on it, so that all call on other hosts. */
    while (plan->home && all->first_query < plan->queries.count &&
           plan->home[all->first_query] < ctx->rank)
        all->first_query++;
    all->half = plan->kind == BL_VISIT_PAIRED
                    ? bl_index_halves(all->pool, plan->index, plan->queries)
                    : NULL;
    all->next = BL_NEW(all->pool, int64_t, ctx->ranks);
    all->end = BL_NEW(all->pool, int64_t, ctx->ranks);
    for (visit_round *each = all->rounds; each < all->rounds + ROUNDS_IN_FLIGHT; each++) {
        each->out.count = BL_NEW(all->pool, int64_t, ctx->ranks);
        each->out.start = BL_NEW(all->pool, int64_t, ctx->ranks);
        each->in.count = BL_NEW(all->pool, int64_t, ctx->ranks);
        each->in.start = BL_NEW(all->pool, int64_t, ctx->ranks);
    }
    return bl_agree(ctx);
}

bool bl_run_visits(bl_engine *engine, const bl_visit_plan *plan)
{
    bl_context *ctx = engine->ctx;
    BL_SCRATCH(scratch, ctx);
    traffic all = {.engine = engine, .plan = plan, .pool = scratch, .remote = {.pool = scratch}};
    if (prepare(&all))
        run_rounds(&all);
    return bl_agree(ctx);
}
