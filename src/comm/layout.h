/* Which rank holds which rows: whole blocks of consecutive ids, dealt evenly in rank order. The
 * row count alone decides it, so a block has the same rows on any number of ranks. All local. */
#ifndef BL_COMM_LAYOUT_H
#define BL_COMM_LAYOUT_H

#include "base/context.h"

enum { BL_BLOCK_ROWS = 256 };

typedef struct bl_layout {
    int64_t total; /* rows on all ranks */
    int64_t first; /* id of this rank's first row */
    int64_t count; /* rows on this rank; may be 0 */
} bl_layout;

bl_layout bl_layout_of(const bl_context *ctx, int64_t total);

/** The first id of a rank; total for rank == ctx->ranks. */
int64_t bl_layout_first(const bl_context *ctx, int64_t total, int rank);

int bl_layout_owner(const bl_context *ctx, int64_t total, int64_t id);

/** This rank's share of things that come in no blocks, such as files. */
bl_layout bl_even_share(const bl_context *ctx, int64_t total);

static inline bool bl_layout_holds(bl_layout layout, int64_t id)
{
    return id >= layout.first && id < layout.first + layout.count;
}

static inline int64_t bl_divide_up(int64_t count, int64_t step)
{
    return (count + step - 1) / step;
}

#endif
