/* Moving the base to the ranks that answer for it: to a team, and on within that team. A rank knows
 * the regions of all teams only on the tiers that lead to it. All collective. */
#ifndef BL_NEIGHBOR_TIERS_H
#define BL_NEIGHBOR_TIERS_H

#include "neighbor/regions.h"

typedef struct bl_tier {
    bl_regions regions;
    bool shared;           /* the teams have several ranks */
    struct bl_tier *inner; /* of this rank's team; NULL if that is one rank, or has no rows */
} bl_tier;

/* Rows that point into one array of features. */
typedef struct bl_stored_rows {
    bl_rows rows;
    const void *values;
} bl_stored_rows;

/** Replaces base with the rows of this rank's regions, which keep their ids and places. Identical
 * rows keep their order. The queries are a sample, which weighs in the deal. All is in pool, and
 * *outermost is NULL if there are no rows. */
bool bl_settle_rows(bl_engine *engine, bl_pool *pool, bl_stored_rows *base, bl_stored_rows queries,
                    bl_tier **outermost);

/** Replaces base with all ranks' rows, in pool. */
bool bl_copy_rows_to_all(const bl_engine *engine, bl_pool *pool, bl_rows *base);

#endif
