/* The first rank of each group sends one byte to that of every other, when its group is done. */
#include "comm/alarm.h"

#include "comm/collective.h"
#include "comm/groups.h"

static const double seconds_between_looks = 0.25;

struct bl_alarm {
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
    bl_alarm *alarm = user;
    if (!alarm->heard && bl_now() - alarm->looked_at >= seconds_between_looks) {
        alarm->looked_at = bl_now();
        for (int i = 0; i < alarm->others; i++) {
            bl_finish(alarm->ctx, &alarm->in[i], 1, false);
            alarm->heard |= alarm->in[i].finished && alarm->raised[i];
        }
    }
    return alarm->heard || (alarm->should_stop && alarm->should_stop(alarm->stop_user));
}

bl_alarm *bl_alarm_begin(bl_pool *pool, int groups)
{
    bl_context *ctx = pool->ctx;
    bl_alarm *alarm = BL_NEW(pool, bl_alarm, 1);
    bl_message *messages = BL_NEW(pool, bl_message, 2 * (int64_t)groups);
    bool *raised = BL_NEW(pool, bool, groups);
    if (!bl_agree(ctx))
        return NULL;
    *alarm = (bl_alarm){ctx,      ctx->should_stop,  ctx->stop_user, 0,
                        messages, messages + groups, raised,         .looked_at = bl_now()};
    const int own = bl_group_of(ctx->ranks, groups, ctx->rank);
    if (ctx->rank != bl_group_first(ctx->ranks, groups, own))
        return alarm;
    alarm->others = groups - 1;
    for (int i = 0; i < alarm->others; i++)
        messages[i] = (bl_message){&raised[i], sizeof *raised,
                                   bl_group_first(ctx->ranks, groups, i + (i >= own))};
    bl_post(ctx, alarm->in, alarm->others);
    ctx->should_stop = should_stop;
    ctx->stop_user = alarm;
    return alarm;
}

void bl_alarm_end(bl_alarm *alarm, bool raise)
{
    bl_context *ctx = alarm->ctx;
    ctx->should_stop = alarm->should_stop;
    ctx->stop_user = alarm->stop_user;
    for (int i = 0; i < alarm->others; i++)
        alarm->out[i] = (bl_message){&raise, sizeof raise, alarm->in[i].peer, true};
    bl_post(ctx, alarm->out, alarm->others);
    bl_finish(ctx, alarm->out, alarm->others, true);
    bl_finish(ctx, alarm->in, alarm->others, true);
}
