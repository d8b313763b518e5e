/* The design matrix of a linear model, made a block of rows at a time so that no copy of the table
 * is kept. Its terms are the encoded inputs, optionally half the squares of the numeric ones, and
 * last a constant 1. */
#ifndef BL_LEARN_DESIGN_H
#define BL_LEARN_DESIGN_H

#include "learn/encoding.h"

enum { BL_TERM_LIMIT = BL_INPUT_LIMIT * BL_INPUT_LIMIT / 2 };

typedef struct bl_design {
    bl_encoding encoding;
    bool squares;
    int terms;
    int stride;        /* terms, padded for matrix products */
    float *tile;       /* BL_BLOCK_ROWS x stride */
    float *transposed; /* terms x BL_BLOCK_ROWS */
} bl_design;

/** Local. The buffers are in pool. */
bool bl_design_open(bl_pool *pool, const bl_encoding *encoding, bool squares, bl_design *design);

/** Local. Load the block that starts at `row`, and return its size. Past its end the buffers keep
 * earlier, finite values. */
int bl_design_load(const bl_context *ctx, const bl_design *design, const bl_table *table,
                   int64_t row);

/** Local. logits (count x BL_BLOCK_ROWS) from coefficients (count x terms) for the loaded block. */
void bl_design_score(const bl_context *ctx, const bl_design *design, const float *coefficients,
                     int count, float *logits);

/* Exact sums over blocks of (values per row) x (terms), such as gradients. */
typedef struct bl_term_sums {
    int count;
    float *values; /* count x BL_BLOCK_ROWS, which the caller fills for each block */
    float *block;
    int64_t *fixed;
    double bound, scale;
} bl_term_sums;

/** Local. No sum of absolute products may pass bound. The buffers are in pool. */
bool bl_term_sums_open(bl_pool *pool, const bl_design *design, int count, double bound,
                       bl_term_sums *sums);

/** Local. Add the products of sums->values with the loaded block. */
void bl_term_sums_add(const bl_context *ctx, const bl_design *design, const bl_term_sums *sums);

/** Collective. Gives the count x terms totals, and starts again from 0. */
bool bl_term_sums_take(bl_context *ctx, const bl_design *design, const bl_term_sums *sums,
                       double *totals);

/** Collective. The Cholesky factor (terms x terms, in pool) of the terms' second moments in a part
 * of the task's rows. *factor is NULL if there are too many terms for that to pay. */
bool bl_design_whitener(bl_context *ctx, bl_pool *pool, const bl_design *design,
                        const bl_task *task, double magnitude, double penalty, double **factor);

/** Local. What that takes. */
bl_need bl_need_to_whiten(bl_rows_spread table, double terms);

#endif
