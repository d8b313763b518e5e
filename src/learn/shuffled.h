/* A task's rows, encoded, shuffled and dealt out for mini-batches. Block b of the shuffle goes to
 * rank b % ranks, so that any run of consecutive blocks is spread evenly over the ranks. */
#ifndef BL_LEARN_SHUFFLED_H
#define BL_LEARN_SHUFFLED_H

#include <string.h>

#include "learn/holdout.h"

/* What is kept of each row. */
typedef struct bl_row_encoder {
    size_t bytes;
    const void *user;
    /** Local. Row `row` + i goes to out + i * step. Both are multiples of 8 bytes. */
    void (*encode)(const bl_context *ctx, const void *user, const bl_table *table, int64_t row,
                   int64_t count, void *out, size_t step);
} bl_row_encoder;

typedef struct bl_shuffled_rows {
    int block_rows;
    int64_t blocks; /* on all ranks; the last is filled up with rows of weight 0 */
    int32_t count;  /* rows on this rank, in whole blocks */
    size_t bytes;   /* of an encoded row */
    size_t step;    /* between rows, which in a regression end in their label */
    char *values;
    bl_training_row *examples;
} bl_shuffled_rows;

static inline const void *bl_shuffled_row(const bl_shuffled_rows *shuffled, int64_t row)
{
    return shuffled->values + (size_t)row * shuffled->step;
}

static inline float bl_shuffled_response(const bl_shuffled_rows *shuffled, int64_t row)
{
    float response;
    memcpy(&response, (const char *)bl_shuffled_row(shuffled, row) + shuffled->bytes,
           sizeof response);
    return response;
}

/** Collective. The arrays are in pool. A block has at most BL_BLOCK_ROWS rows. */
bool bl_shuffle_rows(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_row_encoder encoder,
                     int block_rows, bl_shuffled_rows *shuffled);

#endif
