/* Plans in the making: one record per output row, so that rows move between ranks in one piece.
 * All collective. Results are in the standard layout and live in pool. */
#ifndef BL_RESAMPLE_DRAFT_H
#define BL_RESAMPLE_DRAFT_H

#include "resample/plan.h"

/* One row of a bl_plan, and its class. */
typedef struct bl_row_recipe {
    int64_t parent, partner;
    double step;
    int32_t label;
    int32_t origin;
} bl_row_recipe;

typedef struct bl_draft {
    bl_layout rows; /* any layout in rank order, for a part of bl_draft_join */
    bl_row_recipe *recipe;
    int value_count;
    const int *value_columns;
    double *values;
} bl_draft;

/** Local. This rank's rows of table with keep[row] set, without their total. They get the recipes
 * of `earlier`, the draft that made the table, unless that is NULL. */
bool bl_draft_kept(bl_pool *pool, const bl_table *table, const uint8_t *keep,
                   const bl_draft *earlier, bl_draft *kept);

/** The kept rows, and then each of the added drafts. Those that have values must have them for the
 * same columns. */
bool bl_draft_join(bl_context *ctx, bl_pool *pool, const bl_draft *kept, const bl_draft *added,
                   int64_t added_count, bl_draft *out);

/** In place. later's parents are rows of the table that earlier makes; they become earlier's own.
 * At most one of the two may hold interpolated or made rows. */
bool bl_draft_compose(bl_context *ctx, bl_pool *pool, const bl_draft *earlier, bl_draft *later);

/** In place. draft's parents are rows of part, a table made of some rows of whole. They become rows
 * of whole, whose passive rows take their places among the kept ones. */
bool bl_draft_widen(bl_context *ctx, bl_pool *pool, const bl_table *part, const bl_table *whole,
                    bl_draft *draft);

/** In place. A seeded permutation of all rows. */
bool bl_draft_shuffle(bl_context *ctx, bl_pool *pool, uint64_t seed, bl_draft *draft);

/** Local. The plan shares draft's values. */
bool bl_draft_to_plan(bl_pool *pool, const bl_draft *draft, bl_plan *plan);

#endif
