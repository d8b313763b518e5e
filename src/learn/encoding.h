/* Rows as float32 inputs of about unit size, for learners that multiply them by weights.
 *
 * A numeric column becomes (x - centre) * scale, worked out in float64 and held within
 * +-BL_INPUT_LIMIT. Centre and scale ignore outliers, and a constant column becomes 0. A
 * categorical column becomes 0 in its own place, and a 0/1 input for each of its common levels
 * after the last column. A missing value becomes 0, and is the level infinity of any column in
 * which it is common. */
#ifndef BL_LEARN_ENCODING_H
#define BL_LEARN_ENCODING_H

#include "learn/learner.h"

enum { BL_INPUT_LIMIT = 12 };

typedef struct bl_encoding {
    int columns;
    int inputs;                   /* columns, and then the levels */
    const double *centre, *scale; /* per column */
    const int32_t *level_start;   /* columns + 1 offsets into level */
    const double *level;          /* ascending within a column */
} bl_encoding;

/** Collective. From a seeded sample of the task's rows, without their labels; arrays in pool. */
bool bl_encoding_fit(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_encoding *encoding);

/** Local. Put the arrays into a model, and view them there. */
bool bl_encoding_store(bl_pool *pool, const bl_encoding *encoding, bl_model *model);
bool bl_encoding_load(bl_context *ctx, const bl_model *model, bl_encoding *encoding);

/** Local. The position in encoding->level of a value of this column; -1 if it has no input. */
int bl_encoding_level(const bl_encoding *encoding, int column, double value);

/** Local. Encode count rows from `row` on. Row i goes to out + i * stride, and whatever lies
 * between its inputs and the next row is left alone. */
void bl_encode_rows(const bl_context *ctx, const bl_encoding *encoding, const bl_table *table,
                    int64_t row, int64_t count, float *out, int64_t stride);

#endif
