/* What a program that embeds ballast does, for the tests of the public functions. */
#ifndef TESTS_API_CALLER_H
#define TESTS_API_CALLER_H

#include "support/harness.h"

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define assert_done(ctx, call) assert_ok(ctx, (call) == BALLAST_OK)

/** Asserts BALLAST_ERR_INPUT, with those words in the message. */
void assert_refused(bl_context *ctx, ballast_status status, const char *words);

/** Rank 0 has no rows unless it is alone, and later ranks have ever more. */
bl_layout uneven_rows(const bl_context *ctx, int64_t total);

/** A third of the rows have label 1, and lie further along the first column. The seed moves all. */
enum { COLUMNS = 4 };
void make_rows(bl_layout rows, int seed, float *values, int64_t *labels);

/** A copy of such rows, passed unevenly, with their labels. */
ballast_table *uneven_table(bl_pool *pool, int64_t total, int seed);

/** Collective. Its digest. */
uint64_t digest_and_destroy(bl_context *ctx, ballast_result *result);

#endif
