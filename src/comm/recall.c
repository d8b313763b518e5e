/* The first rank of each group sends one byte to that of every other, when its group is done. */
#include "comm/recall.h"

#include "comm/collective.h"
#include "comm/groups.h"

static const double seconds_between_looks = 0.25;

struct bl_recall {
    bl_context *ctx;
    ballast_stop_fn *should_stop; /* the context's own */
    void *stop_user;
    int others; /* 0 on a rank that is not the first of its group */
    bl_message *in, *out;
    bool *raised;
    bool heard;
    double looked_at;
};

static int should_stop(void *user)
{
    bl_recall *recall = user;
    if (!recall->heard && bl_now() - recall->looked_at >= seconds_between_looks) {
        recall->looked_at = bl_now();
        for (int i = 0; i < recall->others; i++) {
            bl_finish(recall->ctx, &recall->in[i], 1, false);
            recall->heard |= recall->in[i].finished && recall->raised[i];
        }
    }
    return recall->heard || (recall->should_stop && recall->should_stop(recall->stop_user));
}

bl_recall *bl_recall_begin(bl_pool *pool, int groups)
{
    bl_context *ctx = pool->ctx;
    bl_recall *recall = BL_NEW(pool, bl_recall, 1);
    bl_message *messages = BL_NEW(pool, bl_message, 2 * (int64_t)groups);
    bool *raised = BL_NEW(pool, bool, groups);
    if (!bl_agree(ctx))
        return NULL;
    *recall = (bl_recall){ctx,      ctx->should_stop,  ctx->stop_user, 0,
                          messages, messages + groups, raised,         .looked_at = bl_now()};
    const int own = bl_group_of(ctx->ranks, groups, ctx->rank);
    if (ctx->rank != bl_group_first(ctx->ranks, groups, own))
        return recall;
    recall->others = groups - 1;
    for (int i = 0; i < recall->others; i++)
        messages[i] = (bl_message){&raised[i], sizeof *raised,
                                   bl_group_first(ctx->ranks, groups, i + (i >= own))};
    bl_post(ctx, recall->in, recall->others);
    ctx->should_stop = should_stop;
    ctx->stop_user = recall;
    return recall;
}

void bl_recall_end(bl_recall *recall, bool raise)
{
    bl_context *ctx = recall->ctx;
    ctx->should_stop = recall->should_stop;
    ctx->stop_user = recall->stop_user;
    for (int i = 0; i < recall->others; i++)
        recall->out[i] = (bl_message){&raise, sizeof raise, recall->in[i].peer, true};
    bl_post(ctx, recall->out, recall->others);
    bl_finish(ctx, recall->out, recall->others, true);
    bl_finish(ctx, recall->in, recall->others, true);
}
