#include "comm/groups.h"

#include "comm/collective.h"

int bl_group_first(int ranks, int count, int index)
{
    return (int)bl_divide_up((int64_t)ranks * index, count);
}

int bl_group_of(int ranks, int count, int rank)
{
    return (int)((int64_t)rank * count / ranks);
}

bl_group bl_enter_group(bl_context *ctx, int count)
{
    const int ranks = ctx->ranks, index = bl_group_of(ranks, count, ctx->rank);
    bl_group group = {index, count, bl_group_first(ranks, count, index), NULL, ctx->link, ranks};
    if (count == 1 || !bl_split_ranks(ctx, group.first))
        return group;
    group.ctx = ctx;
    ctx->rank -= group.first;
    ctx->ranks = bl_group_first(ranks, count, index + 1) - group.first;
    ctx->ranks_before += group.first;
    return group;
}

void bl_leave_group(const bl_group *group)
{
    bl_context *ctx = group->ctx;
    if (!ctx)
        return;
    /* Frees the rest of the group, if this rank is leaving early. */
    bl_agree(ctx);
    ctx->transport->rejoin(ctx);
    ctx->link = group->link;
    ctx->rank += group->first;
    ctx->ranks = group->ranks;
    ctx->ranks_before -= group->first;
    ctx->failure_agreed = ctx->status == BALLAST_ERR_MPI;
}
