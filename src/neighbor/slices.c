#include "neighbor/slices.h"

#include <math.h>

#include "comm/collective.h"

enum { FEWEST_SLICES = 16, FEWEST_ROWS = 256, MOST_FIRST_ROWS = 1 << 14 };

/* Quicker slices are made longer, since queries are cheaper in company. */
static const double quick_seconds = 0.5;

/* A stop loses only the slice under way: what that has put in the lists is true, if incomplete. */
static bool end_early(bl_context *ctx)
{
    if (ctx->status != BALLAST_STOPPED)
        return false;
    bl_recover(ctx);
    return true;
}

static bool run_slices(bl_engine *engine, int64_t most, bl_slice_fn *search, void *job,
                       bl_lists lists, bl_list_status status)
{
    bl_context *ctx = engine->ctx;
    if (engine->slice_rows == 0) {
        engine->most_slice_rows = BL_MAX(most / FEWEST_SLICES, FEWEST_ROWS);
        engine->slice_rows = BL_MIN(engine->most_slice_rows, MOST_FIRST_ROWS);
    }
    for (bl_slice slice = {0}; slice.to < BL_SLICE_PARTS;) {
        int64_t parts = bl_divide_up(engine->slice_rows * BL_SLICE_PARTS, BL_MAX(most, 1));
        slice = (bl_slice){slice.to, (int)BL_MIN(slice.to + parts, BL_SLICE_PARTS)};
        double started = bl_now();
        bl_rows queries = {0};
        search(job, slice, &queries);
        int64_t votes[] = {bl_loop_due(engine->loop), bl_now() - started >= quick_seconds};
        if (!bl_total(ctx, votes, BL_COUNT(votes)))
            return end_early(ctx);
        for (int64_t i = 0; i < queries.count; i++)
            lists.status[queries.row[i].place] = (uint8_t)status;
        if (votes[0] > 0)
            break;
        if (votes[1] == 0)
            engine->slice_rows = BL_MIN(2 * engine->slice_rows, engine->most_slice_rows);
    }
    return true;
}

bool bl_search_slices(bl_engine *engine, int64_t queries, bl_slice_fn *search, void *job,
                      bl_lists lists, bl_list_status status)
{
    bl_context *ctx = engine->ctx;
    if (!engine->loop)
        return search(job, (bl_slice){0, BL_SLICE_PARTS}, &(bl_rows){0});
    if (!bl_allreduce(ctx, &queries, 1, BL_MAX_INT64) ||
        !run_slices(engine, queries, search, job, lists, status))
        return false;
    /* What is left is to bring the lists home and save them. */
    ctx->stop_patience = INFINITY;
    return true;
}
