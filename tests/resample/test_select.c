/* Selection towards a target, through the public call. */
#include <math.h>

#include "base/random.h"
#include "comm/collective.h"
#include "resample/outcome.h"

enum { POOL_ROWS = 6000, WIDE = 48 };

/* The pool is normal. Three target rows in four lie round -0.5 in column 0, and the rest round 1.5,
 * where the pool is thin. */
static int narrow_row(int64_t id, int columns, double *values, const void *is_target)
{
    for (int j = 0; j < columns; j++)
        values[j] = bl_random_normal(bl_stream_for(is_target != NULL, "test.narrow"), id, j);
    if (is_target)
        values[0] = (id % 4 == 0 ? 1.5 : -0.5) + 0.2 * values[0];
    return 0;
}

/* One pool row in ten is of the target's kind, which eight quiet columns tell. */
static int wide_row(int64_t id, int columns, double *values, const void *is_target)
{
    const bl_stream stream = bl_stream_for(is_target != NULL, "test.wide");
    const double shared = 2 * bl_random_normal(stream, id, columns);
    for (int j = 0; j < columns; j++)
        values[j] =
            shared + bl_random_normal(stream, id, j) + (j < 8 && (is_target || id % 10 == 0));
    return 0;
}

/* Pool rows are 0, 1 or 2 in turn. Of the target's rows, 1 is there twice as often as 0. */
static int discrete_row(int64_t id, int columns, double *values, const void *is_target)
{
    values[columns - 1] = (double)(is_target ? id % 3 > 0 : id % 3);
    return 0;
}

/* Gives the parents of all output rows, after asserting that they are distinct. */
static const int64_t *selected(bl_pool *pool, const bl_table *table, const bl_table *target,
                               int rows, uint64_t *digest)
{
    bl_context *ctx = pool->ctx;
    const char *options[] = {"methods=select", bl_format(pool, "rows=%d", rows), NULL};
    ballast_result *result = NULL;
    assert_ok(ctx, ballast_run(ctx, "resample", &(ballast_inputs){table, target}, options,
                               &result) == BALLAST_OK);
    const bl_array *own = bl_result_find(result, "parent");
    int64_t total = 0;
    const int64_t *parent = bl_allgather(ctx, pool, own->values, own->rows.count, 8, &total);
    assert_int_equal(total, rows);
    for (int i = 1; i < rows; i++)
        assert_true(parent[i - 1] < parent[i]);
    *digest = 31 * *digest + digest_result(ctx, result);
    ballast_result_destroy(result);
    return parent;
}

static uint64_t few_columns_follow_the_target(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_table table = make_table(pool, POOL_ROWS, 2, 0, BALLAST_FLOAT32, narrow_row, NULL);
    const bl_table target = make_table(pool, 100, 2, 0, BALLAST_FLOAT64, narrow_row, ctx);
    (void)argument;
    uint64_t digest = 0;
    const int64_t *parent = selected(pool, &table, &target, 300, &digest);
    int low = 0, high = 0;
    for (int i = 0; i < 300; i++) {
        double values[2];
        narrow_row(parent[i], 2, values, NULL);
        low += fabs(values[0] + 0.5) < 0.7;
        high += fabs(values[0] - 1.5) < 0.7;
    }
    assert_near(low, 225, 10);
    assert_near(high, 75, 10);
    return digest;
}

static uint64_t many_columns_find_the_kind(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_table table =
        make_table(pool, POOL_ROWS / 2, WIDE, 0, BALLAST_FLOAT32, wide_row, NULL);
    const bl_table target = make_table(pool, 60, WIDE, 0, BALLAST_FLOAT32, wide_row, ctx);
    (void)argument;
    uint64_t digest = 0;
    const int64_t *parent = selected(pool, &table, &target, 100, &digest);
    int found = 0;
    for (int i = 0; i < 100; i++)
        found += parent[i] % 10 == 0;
    assert_true(found >= 80);
    return digest;
}

static uint64_t copies_and_weights_count(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_table table = make_table(pool, 900, 1, 0, BALLAST_FLOAT32, discrete_row, NULL);
    bl_table target = make_table(pool, 600, 1, 0, BALLAST_FLOAT32, discrete_row, ctx);
    double *weight = BL_NEW(pool, double, target.rows.count);
    for (int64_t row = 0; row < target.rows.count; row++)
        weight[row] = (double[]){8, 0, 1}[(target.rows.first + row) % 3];
    (void)argument;
    uint64_t digest = 0;
    for (int weighted = 0; weighted < 2; weighted++) {
        target.weight = weighted ? weight : NULL;
        const int64_t *parent = selected(pool, &table, &target, 90, &digest);
        int count[3] = {0};
        for (int i = 0; i < 90; i++)
            count[parent[i] % 3]++;
        assert_near(count[0], weighted ? 80 : 30, 1);
        assert_int_equal(count[2], 0);
        assert_true(parent[89] > 700);
    }
    return digest;
}

static void run_case(void **state)
{
    on_every_rank_count(*(distributed_case **)*state, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(few_columns_follow_the_target),
                                       CASE(many_columns_find_the_kind),
                                       CASE(copies_and_weights_count)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
