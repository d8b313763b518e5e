/* This rank's rows of a task as trees see them. They lie fold by fold, so that a member's loops can
 * pass over its own. */
#ifndef BL_LEARN_TREE_ROWS_H
#define BL_LEARN_TREE_ROWS_H

#include "kernel/histogram.h"
#include "learn/bins.h"
#include "learn/holdout.h"

typedef struct bl_tree_rows {
    int32_t count;
    const bl_training_row *examples;
    const float *response;     /* in a regression; see bl_part_response */
    const int32_t *place;      /* here, of each row in the order of bl_examples_of */
    const int32_t *fold_start; /* folds + 1 */

    /* Histograms read rows of bins, and splits read columns. */
    bl_binned by_row;
    const uint8_t *by_column;
    int64_t column_stride;
} bl_tree_rows;

/** Collective. In pool. */
bool bl_tree_rows_of(bl_pool *pool, const bl_task *task, const bl_bins *bins, bl_tree_rows *rows);

#endif
