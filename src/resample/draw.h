/* Dealing a number of rows to items that are spread over the ranks. An item is known by its place
 * in rank order, so the deal does not depend on the ranks. All collective; results are one count
 * per local item, in pool, and NULL on failure. */
#ifndef BL_RESAMPLE_DRAW_H
#define BL_RESAMPLE_DRAW_H

#include "base/pool.h"
#include "base/random.h"
#include "comm/layout.h"

/* Draws times weights must fit 64 bits. */
#define BL_MAX_DRAWS (INT64_C(1) << 37)
enum { BL_MAX_SHARE_WEIGHT = 1 << 24 };

/** How often each item comes up in `draws` uniform draws with replacement. */
int64_t *bl_draw_uniformly(bl_context *ctx, bl_pool *pool, bl_stream stream, int64_t count,
                           int64_t draws);

/** Whole shares of total in proportion to the weights, which are not all 0: rounded down, and then
 * up for the largest remainders. Equal remainders are served in a random order. */
int64_t *bl_share_out(bl_context *ctx, bl_pool *pool, bl_stream stream, const int64_t *weight,
                      int64_t count, int64_t total);

#endif
