/* The rows that a diagnosis of shift learns from: a sample of each side, with matching classes. */
#ifndef BL_DIAGNOSE_SIDES_H
#define BL_DIAGNOSE_SIDES_H

#include "stats/figure.h"
#include "stats/missing.h"
#include "weigh/domain.h"

typedef struct bl_shift_sides {
    bl_table whole[BL_SIDES];
    bl_table sample[BL_SIDES]; /* rare classes are drawn more often, and weighted to make up */
    /* The same rows, for tests that use labels; a side that has no usable ones has label NULL. Both
     * have the source's classes, and target rows of any other class have weight 0. A continuous
     * label is only kept if it varies, and in the target if the source has one. */
    bl_table labelled[BL_SIDES];
    bl_figure *shares[BL_SIDES]; /* of those classes in the whole side; NULL without labels */
    bl_figure unseen;            /* the target's share of the other classes */
} bl_shift_sides;

/** Collective. Samples of about `rows` rows. Everything is in pool or borrowed. */
bool bl_prepare_shift_sides(bl_context *ctx, bl_pool *pool, const bl_table given[BL_SIDES],
                            const bl_training *training, bl_missing missing, int64_t rows,
                            bl_shift_sides *sides);

#endif
