/* Ranks as threads of one process. A rank that must wait sleeps, so there may be far more ranks
 * than cores. Bytes are copied straight between the ranks' own buffers: nothing is allocated once
 * the team exists, and so an operation fails only if a rank has left. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "comm/collective.h"

enum {
    SLICE_BYTES = 8 << 10, /* less is not worth waking a rank for */
    QUEUES = 128
};

typedef struct member {
    struct team *team;
    char *buffer; /* in the collective under way */
    int turn_depth;
    sem_t bell;                /* rung once for each sleep; cheaper than a condition variable */
    uint64_t meeting;          /* the last that it came to, counting from 1 */
    bool abandoned;            /* by a rank that left before that meeting */
    const bl_message *awaited; /* or NULL */
    /* Sends to this rank, and its receives, that wait for their other half: oldest first, and
     * spread over the queues by sender. */
    bl_message *unmatched[QUEUES];
} member;

typedef struct team {
    pthread_mutex_t lock, turn;
    int ranks, present, arrived, first_to_leave;
    uint64_t meetings;
    member members[];
} team;

static team *team_of(const bl_context *ctx)
{
    return ((member *)ctx->link)->team;
}

/* ---- Waiting ---- */

static void take_turns(bl_context *ctx, bool begin)
{
    member *self = ctx->link;
    if (begin && self->turn_depth++ == 0)
        pthread_mutex_lock(&self->team->turn);
    if (!begin && --self->turn_depth == 0)
        pthread_mutex_unlock(&self->team->turn);
}

/* Gives up the team's lock, and for the time being this rank's turn. */
static void unlock_and_sleep(member *self)
{
    pthread_mutex_unlock(&self->team->lock);
    if (self->turn_depth > 0)
        pthread_mutex_unlock(&self->team->turn);
    while (sem_wait(&self->bell) != 0)
        continue; /* after a signal */
    if (self->turn_depth > 0)
        pthread_mutex_lock(&self->team->turn);
}

/* ---- Collectives ---- */

/* What a collective does to `count` items of every rank's buffer. */
typedef struct task {
    int count;
    size_t size;
    bl_combine_fn *merge; /* or NULL, to copy from the root */
    bool ranks_below;
    int root;
} task;

static void do_slice(const team *all, const task *work, int first, int count)
{
    const member *members = all->members;
    const size_t at = (size_t)first * work->size, bytes = (size_t)count * work->size;
    if (count <= 0)
        return;
    for (int rank = 1; work->merge && rank < all->ranks; rank++) {
        const int from = work->ranks_below ? rank - 1 : rank, into = work->ranks_below ? rank : 0;
        work->merge(members[from].buffer + at, members[into].buffer + at, &count, NULL);
    }
    for (int rank = all->ranks - 1; rank >= 0; rank--) {
        const int from = work->ranks_below ? BL_MAX(0, rank - 1) : work->root;
        if (from != rank)
            memcpy(members[rank].buffer + at, members[from].buffer + at, bytes);
    }
}

/* Waits for all ranks. The last to come does the work, if there is any, before they go on. */
static bool meet(bl_context *ctx, const task *work)
{
    member *self = ctx->link;
    team *all = self->team;
    pthread_mutex_lock(&all->lock);
    self->abandoned = all->present < all->ranks;
    self->meeting = all->meetings + 1;
    if (self->abandoned) {
        pthread_mutex_unlock(&all->lock);
    } else if (++all->arrived < all->ranks) {
        unlock_and_sleep(self);
    } else {
        all->arrived = 0;
        all->meetings++;
        pthread_mutex_unlock(&all->lock);
        if (work)
            do_slice(all, work, 0, work->count);
        for (int rank = 0; rank < all->ranks; rank++)
            if (rank != ctx->rank)
                sem_post(&all->members[rank].bell);
    }
    return !self->abandoned ||
           bl_lose_contact(ctx,
                           "rank %d ended while the others still needed it; make the same "
                           "calls on every rank",
                           all->first_to_leave);
}

/* Either way each item of each buffer is touched twice at most. */
static bool share_work(bl_context *ctx, task work)
{
    if ((size_t)work.count * work.size <= SLICE_BYTES)
        return meet(ctx, &work);
    if (!meet(ctx, NULL))
        return false;
    const int64_t slice =
        BL_MAX(bl_divide_up(work.count, ctx->ranks), bl_divide_up(SLICE_BYTES, (int64_t)work.size));
    const int first = (int)BL_MIN(ctx->rank * slice, work.count);
    do_slice(team_of(ctx), &work, first, (int)BL_MIN(slice, work.count - first));
    return meet(ctx, NULL);
}

#define MERGE(name, type, result)                                                                  \
    static void name(const void *from, void *into, const int *count, void *unused)                 \
    {                                                                                              \
        (void)unused;                                                                              \
        for (int i = 0, n = *count; i < n; i++) {                                                  \
            const type a = ((type *)into)[i], b = ((const type *)from)[i];                         \
            ((type *)into)[i] = (result);                                                          \
        }                                                                                          \
    }
MERGE(sum_int64, uint64_t, a + b)
MERGE(max_int64, int64_t, BL_MAX(a, b))
MERGE(max_int32, int32_t, BL_MAX(a, b))
MERGE(min_int32, int32_t, BL_MIN(a, b))
MERGE(max_uint8, uint8_t, BL_MAX(a, b))
MERGE(max_double, double, BL_MAX(a, b))
MERGE(min_double, double, BL_MIN(a, b))
MERGE(max_float, float, BL_MAX(a, b))
MERGE(or_bytes, uint8_t, a | b)

static bool reduce(bl_context *ctx, void *items, int count, const bl_combining *how)
{
    static bl_combine_fn *const merges[] = {
        [BL_SUM_INT64] = sum_int64,   [BL_MAX_INT64] = max_int64, [BL_MAX_INT32] = max_int32,
        [BL_MIN_INT32] = min_int32,   [BL_MAX_UINT8] = max_uint8, [BL_MAX_DOUBLE] = max_double,
        [BL_MIN_DOUBLE] = min_double, [BL_MAX_FLOAT] = max_float, [BL_OR_BYTES] = or_bytes};
    bl_combine_fn *merge = how->merge ? how->merge : merges[how->reduction];
    ((member *)ctx->link)->buffer = items;
    return share_work(ctx, (task){count, how->size, merge, how->ranks_below});
}

static bool broadcast(bl_context *ctx, void *bytes, int size, int root)
{
    ((member *)ctx->link)->buffer = bytes;
    return share_work(ctx, (task){size, 1, .root = root});
}

static bool gather(bl_context *ctx, void *all, const int *sizes, const int *offsets)
{
    const int own = offsets[ctx->rank], last = ctx->ranks - 1;
    const task spread = {offsets[last] + sizes[last], 1};
    ((member *)ctx->link)->buffer = all;
    if (!meet(ctx, NULL))
        return false;
    if (ctx->rank > 0)
        memcpy(team_of(ctx)->members[0].buffer + own, (char *)all + own, (size_t)sizes[ctx->rank]);
    return share_work(ctx, spread);
}

/* A rank touches only the peers that it has something for. */
static bool trade_counts(bl_context *ctx, const int64_t *out, int64_t *in)
{
    const member *members = team_of(ctx)->members;
    ((member *)ctx->link)->buffer = memset(in, 0, (size_t)ctx->ranks * sizeof *in);
    if (!meet(ctx, NULL))
        return false;
    for (int rank = 0; rank < ctx->ranks; rank++)
        if (out[rank] != 0)
            ((int64_t *)members[rank].buffer)[ctx->rank] = out[rank];
    return meet(ctx, NULL);
}

static bool count_sharers(bl_context *ctx, uint64_t group, bl_sharers *sharers)
{
    (void)group;
    *sharers = (bl_sharers){ctx->ranks, ctx->ranks, ctx->ranks};
    return true;
}

/* ---- Messages ---- */

/* Takes the other half of a message from the queue, or else leaves the message there. */
static bl_message *match(team *all, bl_message *message)
{
    const int receiver = message->outgoing ? message->peer : message->rank;
    const int sender = message->outgoing ? message->rank : message->peer;
    bl_message **queue = &all->members[receiver].unmatched[sender % QUEUES], *before = NULL;
    bl_message *other = *queue;
    while (other && (other->outgoing == message->outgoing || other->rank != message->peer ||
                     other->peer != message->rank)) {
        before = other;
        other = other->link;
    }
    bl_message *next = other ? other->link : message;
    if (before)
        before->link = next;
    else
        *queue = next;
    return other;
}

/* Whoever posts the second half copies the bytes, so no message needs its first poster again. */
static bool post(bl_context *ctx, bl_message *message)
{
    team *all = team_of(ctx);
    message->rank = ctx->rank;
    message->link = NULL;
    message->delivered = false;
    pthread_mutex_lock(&all->lock);
    bl_message *other = match(all, message);
    pthread_mutex_unlock(&all->lock);
    if (!other)
        return true;
    const bl_message *from = message->outgoing ? message : other;
    memcpy((message->outgoing ? other : message)->bytes, from->bytes, (size_t)from->size);
    pthread_mutex_lock(&all->lock);
    member *peer = &all->members[message->peer];
    const bool sleeps = peer->awaited == other;
    if (sleeps)
        peer->awaited = NULL;
    message->delivered = other->delivered = true;
    pthread_mutex_unlock(&all->lock);
    if (sleeps)
        sem_post(&peer->bell);
    return true;
}

/* Messages are posted between two collectives of one library call, where no rank can leave. */
static bool finish(bl_context *ctx, bl_message *message, bool wait)
{
    member *self = ctx->link;
    if (!wait)
        return false;
    pthread_mutex_lock(&self->team->lock);
    self->awaited = message->delivered ? NULL : message;
    if (self->awaited)
        unlock_and_sleep(self);
    else
        pthread_mutex_unlock(&self->team->lock);
    return true;
}

/* ---- The team ---- */

static void leave(bl_context *ctx)
{
    team *all = team_of(ctx);
    if (((member *)ctx->link)->turn_depth > 0)
        pthread_mutex_unlock(&all->turn);
    pthread_mutex_lock(&all->lock);
    if (all->present-- == all->ranks) {
        all->first_to_leave = ctx->rank;
        for (member *each = all->members; each < all->members + all->ranks; each++) {
            if (each->meeting > all->meetings) {
                each->abandoned = true;
                sem_post(&each->bell);
            }
        }
    }
    const bool last = all->present == 0;
    pthread_mutex_unlock(&all->lock);
    if (!last)
        return;
    for (int rank = 0; rank < all->ranks; rank++)
        sem_destroy(&all->members[rank].bell);
    pthread_mutex_destroy(&all->turn);
    pthread_mutex_destroy(&all->lock);
    free(all);
}

bool bl_join_threads(bl_context *const *contexts, int ranks)
{
    static const bl_transport threads = {reduce, broadcast, gather,     trade_counts, count_sharers,
                                         post,   finish,    take_turns, NULL,         leave};
    team *all = ranks > 0 ? malloc(sizeof *all + (size_t)ranks * sizeof(member)) : NULL;
    if (!all)
        return false;
    *all = (team){PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, ranks, ranks};
    for (int rank = 0; rank < ranks; rank++) {
        all->members[rank] = (member){all};
        sem_init(&all->members[rank].bell, 0, 0);
        contexts[rank]->transport = &threads;
        contexts[rank]->link = &all->members[rank];
        contexts[rank]->rank = rank;
        contexts[rank]->ranks = ranks;
    }
    return true;
}
