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
    QUEUES = 128,
    DEPTHS = 32 /* a group has at most half of its parent's ranks, rounded up */
};

typedef struct member {
    struct team *team;
    char *buffer; /* in the collective under way */
    int turn_depth;
    sem_t bell;          /* rung once for each sleep; cheaper than a condition variable */
    int depth;           /* of its group within groups */
    int arrived[DEPTHS]; /* at the meeting of the group that begins with this rank */
    bool meeting;
    bool abandoned;            /* by a rank that left before that meeting */
    const bl_message *awaited; /* or NULL */
    /* Sends to this rank, and its receives, that wait for their other half: oldest first, and
     * spread over the queues by sender. The last queue has the notices. */
    bl_message *unmatched[QUEUES + 1];
} member;

typedef struct team {
    pthread_mutex_t lock, turn;
    int ranks, present, first_to_leave;
    member members[];
} team;

static team *team_of(const bl_context *ctx)
{
    return ((member *)ctx->link)->team;
}

/* The members by their ranks in this context's group. */
static member *members_of(const bl_context *ctx)
{
    return team_of(ctx)->members + ctx->ranks_before;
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
    bool envelopes;
} task;

static void merge_envelopes(const bl_context *ctx, const task *work)
{
    const member *members = members_of(ctx);
    bl_envelope *merged = (bl_envelope *)members[0].buffer;
    for (int rank = 1; rank < ctx->ranks; rank++)
        bl_merge_envelopes((const bl_envelope *)members[rank].buffer, merged, work->merge);
    for (int rank = 1; rank < ctx->ranks; rank++)
        *(bl_envelope *)members[rank].buffer = *merged;
}

static void do_slice(const bl_context *ctx, const task *work, int first, int count)
{
    const member *members = members_of(ctx);
    const size_t at = (size_t)first * work->size, bytes = (size_t)count * work->size;
    if (count <= 0)
        return;
    for (int rank = 1; work->merge && rank < ctx->ranks; rank++) {
        const int from = work->ranks_below ? rank - 1 : rank, into = work->ranks_below ? rank : 0;
        work->merge(members[from].buffer + at, members[into].buffer + at, &count, NULL);
    }
    for (int rank = ctx->ranks - 1; rank >= 0; rank--) {
        const int from = work->ranks_below ? BL_MAX(0, rank - 1) : work->root;
        if (from != rank)
            memcpy(members[rank].buffer + at, members[from].buffer + at, bytes);
    }
}

/* Waits for all ranks. The last to come does the work, if there is any, before they go on. */
static bool gather_round(bl_context *ctx, const task *work)
{
    member *self = ctx->link, *members = members_of(ctx);
    team *all = self->team;
    int *arrived = &members[0].arrived[self->depth];
    pthread_mutex_lock(&all->lock);
    self->abandoned = all->present < all->ranks;
    self->meeting = !self->abandoned;
    if (self->abandoned) {
        pthread_mutex_unlock(&all->lock);
    } else if (++*arrived < ctx->ranks) {
        unlock_and_sleep(self);
    } else {
        *arrived = 0;
        for (int rank = 0; rank < ctx->ranks; rank++)
            members[rank].meeting = false;
        pthread_mutex_unlock(&all->lock);
        if (work && work->envelopes)
            merge_envelopes(ctx, work);
        else if (work)
            do_slice(ctx, work, 0, work->count);
        for (int rank = 0; rank < ctx->ranks; rank++)
            if (rank != ctx->rank)
                sem_post(&members[rank].bell);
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
        return gather_round(ctx, &work);
    if (!gather_round(ctx, NULL))
        return false;
    const int64_t slice =
        BL_MAX(bl_divide_up(work.count, ctx->ranks), bl_divide_up(SLICE_BYTES, (int64_t)work.size));
    const int first = (int)BL_MIN(ctx->rank * slice, work.count);
    do_slice(ctx, &work, first, (int)BL_MIN(slice, work.count - first));
    return gather_round(ctx, NULL);
}

static bool meet(bl_context *ctx, bl_envelope *envelope, bl_combine_fn *merge)
{
    ((member *)ctx->link)->buffer = (char *)envelope;
    return gather_round(ctx, &(task){.merge = merge, .envelopes = true});
}

static bool reduce(bl_context *ctx, void *items, int count, const bl_combining *how)
{
    ((member *)ctx->link)->buffer = items;
    return share_work(ctx, (task){count, how->size, how->merge, how->ranks_below});
}

static bool broadcast(bl_context *ctx, void *bytes, int size, int root)
{
    ((member *)ctx->link)->buffer = bytes;
    return share_work(ctx, (task){size, 1, .root = root});
}

static bool total_shares(bl_context *ctx, int64_t *values, const int *shares, int first)
{
    const member *members = members_of(ctx);
    bl_combine_fn *add = bl_combining_for(BL_SUM_INT64).merge;
    ((member *)ctx->link)->buffer = (char *)values;
    if (!gather_round(ctx, NULL))
        return false;
    for (int rank = 0; shares[ctx->rank] > 0 && rank < ctx->ranks; rank++)
        if (rank != ctx->rank)
            add((const int64_t *)members[rank].buffer + first, values + first, &shares[ctx->rank],
                NULL);
    return gather_round(ctx, NULL);
}

static bool split(bl_context *ctx, int first)
{
    (void)first;
    ((member *)ctx->link)->depth++;
    return true;
}

static void rejoin(bl_context *ctx)
{
    ((member *)ctx->link)->depth--;
}

static bool count_sharers(bl_context *ctx, uint64_t group, bl_sharers *sharers)
{
    (void)group;
    const int ranks = team_of(ctx)->ranks;
    *sharers = (bl_sharers){ranks, ranks, ranks};
    return true;
}

/* ---- Messages ---- */

/* Takes the other half of a message from the queue, or else leaves the message there. */
static bl_message *match(member *members, bl_message *message)
{
    const int receiver = message->outgoing ? message->peer : message->rank;
    const int sender = message->outgoing ? message->rank : message->peer;
    bl_message **queue = &members[receiver].unmatched[message->notice ? QUEUES : sender % QUEUES],
               *before = NULL;
    bl_message *other = *queue;
    while (other &&
           (other->outgoing == message->outgoing ||
            (!message->notice && (other->rank != message->peer || other->peer != message->rank)))) {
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
    bl_message *other = match(members_of(ctx), message);
    pthread_mutex_unlock(&all->lock);
    if (!other)
        return true;
    const bl_message *from = message->outgoing ? message : other;
    memcpy((message->outgoing ? other : message)->bytes, from->bytes, (size_t)from->size);
    pthread_mutex_lock(&all->lock);
    member *peer = &members_of(ctx)[other->rank];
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
    pthread_mutex_lock(&self->team->lock);
    const bool delivered = message->delivered;
    self->awaited = delivered || !wait ? NULL : message;
    if (self->awaited)
        unlock_and_sleep(self);
    else
        pthread_mutex_unlock(&self->team->lock);
    return delivered || wait;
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
            if (each->meeting) {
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
    static const bl_transport threads = {meet,          reduce,     broadcast, total_shares,
                                         count_sharers, split,      rejoin,    post,
                                         finish,        take_turns, NULL,      leave};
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
