/* A task's rows, encoded, shuffled and dealt out for mini-batches. Block b of the shuffle goes to
 * rank b % ranks, so that any run of consecutive blocks is spread evenly over the ranks. */
#ifndef BL_LEARN_SHUFFLED_H
#define BL_LEARN_SHUFFLED_H

#include "learn/encoding.h"
#include "learn/holdout.h"

typedef struct bl_shuffled_rows {
    int64_t blocks; /* on all ranks; the last is filled up with rows of weight 0 */
    int32_t count;  /* rows on this rank, in whole blocks */
    int inputs;     /* per row */
    int width;      /* of a row of values: its inputs, and in a regression then its label */
    float *values;
    bl_training_row *examples;
} bl_shuffled_rows;

/** Collective. The arrays are in pool. */
bool bl_shuffle_rows(bl_context *ctx, bl_pool *pool, const bl_task *task,
                     const bl_encoding *encoding, bl_shuffled_rows *shuffled);

#endif
