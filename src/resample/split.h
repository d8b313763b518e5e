/* Dividing the quotas of cells between their halves; see quotas.h. All local.
 *
 * A division follows the reference, but may stray a little to spare repeats. The cells that are cut
 * at one value of a column form a slice, in which those errors are made to cancel unless chance
 * explains them. */
#ifndef BL_RESAMPLE_SPLIT_H
#define BL_RESAMPLE_SPLIT_H

#include "base/context.h"
#include "base/random.h"

/* A cell with a quota or a reference of at most so many rows may stray without limit. */
enum { BL_NEIGHBORHOOD_ROWS = 32 };

typedef struct bl_cell_split {
    int slice; /* 0 if there are none */
    int64_t wanted;
    int64_t reference[2], members[2]; /* rows in the lower and the upper half */
    int64_t lower;                    /* the answer: the lower half's quota */
} bl_cell_split;

/* All the reference's rows in the two halves of a slice. */
typedef struct bl_slice_rows {
    int64_t half[2];
} bl_slice_rows;

/** Without slices, as between categories, no division strays unless a half has no members. */
bool bl_divide_quotas(bl_context *ctx, bl_cell_split *splits, int64_t count,
                      const bl_slice_rows *slices, int slice_count, bl_stream stream);

#endif
