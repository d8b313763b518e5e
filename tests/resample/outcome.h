/* Running a chain through the public call, and looking at all of its output on every rank. */
#ifndef TESTS_RESAMPLE_OUTCOME_H
#define TESTS_RESAMPLE_OUTCOME_H

#include "support/harness.h"

enum { MAX_TEST_CLASSES = 8 };

typedef struct outcome {
    int64_t rows;
    const int8_t *origin;
    const int64_t *parent, *partner, *label;
    const double *step, *restore_weight;
    bl_table table; /* of the features; rows are addressed by id */
    int64_t count[MAX_TEST_CLASSES];
    const char *summary;
    uint64_t digest;
} outcome;

/** Collective. options is one string with blanks between them. Asserts success. */
outcome resample(bl_context *ctx, bl_pool *pool, const bl_table *table, const char *methods,
                 const char *options);

/** Collective. Asserts that the call is refused as bad input, with `words` in the message. */
void assert_refused(bl_context *ctx, bl_pool *pool, const bl_table *table, const char *methods,
                    const char *options, const char *words);

/** Local. A table of one float64 column, from lists that hold all rows. */
bl_table table_of(bl_pool *pool, int64_t rows, const double *x, const int *y);

#endif
