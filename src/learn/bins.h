/* Columns cut into at most 256 bins, for trees.
 *
 * Each column has ascending marks. Bin 0 holds NaN and infinity. A number x goes to bin 1 + the
 * count of marks below x. A category goes to bin 1 + its position among the marks, and one that is
 * not among them to the last bin, 1 + their count. */
#ifndef BL_LEARN_BINS_H
#define BL_LEARN_BINS_H

#include "learn/learner.h"

enum { BL_MAX_BINS = 256, BL_MAX_MARKS = BL_MAX_BINS - 2 };

typedef struct bl_bins {
    int columns;
    const uint8_t *categorical; /* per column */
    const int32_t *mark_start;  /* columns + 1 offsets into mark */
    const double *mark;
} bl_bins;

/** Where a column starts when all columns' bins are laid end to end; for `columns`, the total. */
static inline int32_t bl_first_bin(const bl_bins *bins, int column)
{
    return bins->mark_start[column] + 2 * column;
}

/** Collective. Up to `marks` marks per numeric column and BL_MAX_MARKS per categorical one, from a
 * seeded sample of the task's rows, without their labels. The arrays are in pool. */
bool bl_bins_fit(bl_context *ctx, bl_pool *pool, const bl_task *task, int marks, bl_bins *bins);

/** Local. Put the arrays into a model, and view them there. */
bool bl_bins_store(bl_pool *pool, const bl_bins *bins, bl_model *model);
bool bl_bins_load(bl_context *ctx, const bl_model *model, bl_bins *bins);

/** Local. The bins of up to BL_BLOCK_ROWS listed rows, with the columns `stride` apart. */
void bl_bin_rows(const bl_bins *bins, const bl_table *table, const int64_t *rows, int count,
                 uint8_t *out, int64_t stride);

/** For columns of so many rows: an odd number of cache lines, so that they share no cache sets. */
static inline int64_t bl_column_stride(int64_t rows)
{
    return (bl_divide_up(rows, 64) | 1) * 64;
}

#endif
