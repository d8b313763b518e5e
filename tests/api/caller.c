#include "api/caller.h"

#include <string.h>

#include "base/random.h"

void assert_refused(bl_context *ctx, ballast_status status, const char *words)
{
    assert_ok(ctx, status == BALLAST_ERR_INPUT && strstr(ballast_context_message(ctx), words));
    /* The harness goes on with internal functions, which do not forget a failure by themselves. */
    bl_recover(ctx);
}

bl_layout uneven_rows(const bl_context *ctx, int64_t total)
{
    const int64_t last = ctx->ranks - 1, below = BL_MAX(0, ctx->rank - 1);
    if (last == 0)
        return (bl_layout){total, 0, total};
    const int64_t first = total * below * below / (last * last);
    return (bl_layout){total, first, total * ctx->rank * ctx->rank / (last * last) - first};
}

void make_rows(bl_layout rows, int seed, float *values, int64_t *labels)
{
    const bl_stream stream = bl_stream_for((uint64_t)seed, "test");
    for (int64_t i = 0; i < rows.count; i++) {
        labels[i] = (rows.first + i) % 3 == 0;
        for (int c = 0; c < COLUMNS; c++)
            values[i * COLUMNS + c] = (float)(bl_random_normal(stream, rows.first + i, c) +
                                              (c == 0 ? 2.0 * (double)labels[i] : 0.3 * seed));
    }
}

ballast_table *uneven_table(bl_pool *pool, int64_t total, int seed)
{
    bl_context *ctx = pool->ctx;
    const bl_layout rows = uneven_rows(ctx, total);
    float *values = BL_NEW(pool, float, COLUMNS *rows.count);
    int64_t *labels = BL_NEW(pool, int64_t, rows.count);
    make_rows(rows, seed, values, labels);
    ballast_table *table = NULL;
    assert_done(ctx,
                ballast_table_create(ctx, values, BALLAST_FLOAT32, rows.count, COLUMNS, &table));
    assert_done(ctx, ballast_table_set_labels(ctx, table, labels));
    return table;
}

uint64_t digest_and_destroy(bl_context *ctx, ballast_result *result)
{
    const uint64_t digest = digest_result(ctx, result);
    ballast_result_destroy(result);
    return digest;
}
