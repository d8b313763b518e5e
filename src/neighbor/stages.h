/* A search from start to end: at once, or in stages with a checkpoint after each. */
#ifndef BL_NEIGHBOR_STAGES_H
#define BL_NEIGHBOR_STAGES_H

#include "neighbor/strategy.h"

/** Local. Whether the search will go in stages, each of which prepares the base anew. */
static inline bool bl_goes_in_stages(const bl_context *ctx, const bl_search *search)
{
    return ctx->store && !search->silent;
}

/** Collective. As bl_search_once. */
bool bl_run_search(bl_engine *engine, bl_pool *pool, const bl_search_plan *plan, bl_lists *lists);

#endif
