#include "comm/layout.h"

int64_t bl_layout_first(const bl_context *ctx, int64_t total, int rank)
{
    int64_t block = bl_divide_up(bl_divide_up(total, BL_BLOCK_ROWS) * rank, ctx->ranks);
    return BL_MIN(total, block * BL_BLOCK_ROWS);
}

bl_layout bl_layout_of(const bl_context *ctx, int64_t total)
{
    int64_t first = bl_layout_first(ctx, total, ctx->rank);
    return (bl_layout){total, first, bl_layout_first(ctx, total, ctx->rank + 1) - first};
}

int bl_layout_owner(const bl_context *ctx, int64_t total, int64_t id)
{
    return (int)(id / BL_BLOCK_ROWS * ctx->ranks / bl_divide_up(total, BL_BLOCK_ROWS));
}

bl_layout bl_even_share(const bl_context *ctx, int64_t total)
{
    const int64_t first = (int64_t)((__int128_t)total * ctx->rank / ctx->ranks);
    const int64_t end = (int64_t)((__int128_t)total * (ctx->rank + 1) / ctx->ranks);
    return (bl_layout){total, first, end - first};
}
