/* The public functions, on rows that the ranks hold in their own uneven way. */
#include <math.h>
#include <string.h>

#include "api/caller.h"

enum { ROWS = 10000 };

static ballast_table *labelled_table(bl_context *ctx, bl_pool *pool, bl_layout rows)
{
    float *values = BL_NEW(pool, float, rows.count);
    int64_t *labels = BL_NEW(pool, int64_t, rows.count);
    for (int64_t i = 0; i < rows.count; i++) {
        values[i] = (float)(rows.first + i);
        labels[i] = (rows.first + i) % 5 == 0 ? 70 : -10;
    }
    ballast_table *table = NULL;
    assert_ok(ctx, ballast_table_create(ctx, values, BALLAST_FLOAT32, rows.count, 1, &table) ==
                           BALLAST_OK &&
                       ballast_table_set_labels(ctx, table, labels) == BALLAST_OK);
    return table;
}

static uint64_t weights_return_to_their_rows(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_layout rows = uneven_rows(ctx, ROWS);
    ballast_table *table = labelled_table(ctx, pool, rows);
    ballast_result *result = NULL;
    assert_ok(ctx, ballast_weigh_class(ctx, table, NULL, &result) == BALLAST_OK);
    ballast_table_destroy(table);

    ballast_type type = BALLAST_INT8;
    int64_t count = 0, columns = 0;
    const double *weight = ballast_result_array(result, "weight", &type, &count, &columns);
    assert_true(type == BALLAST_FLOAT64 && count == rows.count && columns == 1);
    for (int64_t i = 0; i < count; i++)
        assert_near(weight[i], (rows.first + i) % 5 == 0 ? 2.5 : 0.625, 1e-12);
    assert_near(ballast_result_number(result, "ess"), 6400, 1e-6);
    assert_true(isnan(ballast_result_number(result, "absent")));
    assert_null(ballast_result_array(result, "absent", NULL, NULL, NULL));
    assert_non_null(strstr(ballast_result_summary(result), "\"classes\": [-10, 70]"));
    uint64_t digest = digest_result(ctx, result);
    ballast_result_destroy(result);
    return digest;
}

/* The rows lie on a line, one apart, and ties go to the lower id. */
static uint64_t lists_return_to_their_rows(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_layout rows = uneven_rows(ctx, ROWS);
    ballast_table *table = labelled_table(ctx, pool, rows);
    ballast_result *result = NULL;
    const char *const options[] = {"k=2", "scale=none", NULL};
    assert_ok(ctx, ballast_neighbors(ctx, table, NULL, options, &result) == BALLAST_OK);
    int64_t count = 0, columns = 0;
    const int64_t *index = ballast_result_array(result, "index", NULL, &count, &columns);
    assert_true(count == rows.count && columns == 2);
    for (int64_t i = 0; i < count; i++) {
        const int64_t id = rows.first + i;
        assert_int_equal(index[2 * i], id == 0 ? 1 : id - 1);
        assert_int_equal(index[2 * i + 1], id == 0 ? 2 : id == ROWS - 1 ? id - 2 : id + 1);
    }
    ballast_result_destroy(result);
    ballast_table_destroy(table);
    return 0;
}

/* The same tenths in both tables, which differ in their last digits alone. */
static uint64_t types_meet(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_layout rows = uneven_rows(ctx, ROWS);
    double *wide = BL_NEW(pool, double, rows.count);
    float *narrow = BL_NEW(pool, float, rows.count);
    for (int64_t i = 0; i < rows.count; i++) {
        wide[i] = (double)(rows.first + i) / 10;
        narrow[i] = (float)wide[i];
    }
    ballast_table *tables[2] = {NULL, NULL};
    ballast_table_create(ctx, wide, BALLAST_FLOAT64, rows.count, 1, &tables[0]);
    ballast_table_create(ctx, narrow, BALLAST_FLOAT32, rows.count, 1, &tables[1]);
    for (int base = 0; base < 2; base++) {
        ballast_result *result = NULL;
        assert_ok(ctx, ballast_neighbors(ctx, tables[base], tables[1 - base], NULL, &result) ==
                           BALLAST_OK);
        assert_true(ballast_result_number(result, "exact_matches") == ROWS);
        ballast_result_destroy(result);
    }
    ballast_table_destroy(tables[0]);
    ballast_table_destroy(tables[1]);
    return 0;
}

static uint64_t another_context_refuses_a_table(bl_context *ctx, bl_pool *pool,
                                                const void *argument)
{
    (void)argument;
    ballast_table *table = labelled_table(ctx, pool, uneven_rows(ctx, ROWS));
    ballast_context *other = NULL;
    ballast_result *result = NULL;
    assert_int_equal(ballast_context_create_threads(1, &other), BALLAST_OK);
    assert_refused(other, ballast_weigh_class(other, table, NULL, &result), "another context");
    assert_refused(other, ballast_table_set_categorical(other, table, 0), "another context");
    ballast_table *own = labelled_table(other, pool, (bl_layout){ROWS, 0, ROWS});
    assert_refused(ctx, ballast_neighbors(ctx, table, own, NULL, &result), "'target'");
    assert_refused(ctx, ballast_diagnose(ctx, table, own, NULL, NULL, NULL, &result), "'target'");
    ballast_table_destroy(own);
    ballast_table_destroy(table);
    ballast_context_destroy(other);
    return 0;
}

/* Only the last rank makes each mistake. */
static uint64_t mistakes_reach_all_ranks(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bool last = ctx->rank == ctx->ranks - 1;
    bl_layout rows = uneven_rows(ctx, ROWS);
    ballast_table *table = labelled_table(ctx, pool, rows), *other = NULL;
    ballast_result *result = NULL;
    double *weights = BL_NEW(pool, double, rows.count);
    if (last)
        weights[rows.count - 1] = NAN;
    assert_refused(ctx, ballast_table_set_weights(ctx, table, weights), "row 9999");
    assert_refused(ctx, ballast_table_set_labels(ctx, table, last ? NULL : (void *)weights),
                   "NULL");
    assert_refused(ctx, ballast_table_set_categorical(ctx, table, 1), "no column 1");
    assert_refused(ctx, ballast_weigh_class(ctx, last ? NULL : table, NULL, &result), "'table'");
    assert_refused(ctx, ballast_weigh_class(ctx, table, (const char *[]){"k=3", NULL}, &result),
                   "\"k\"");
    if (ctx->ranks > 1) {
        const char *options[] = {last ? "seed=1" : "seed=2", NULL};
        assert_refused(ctx, ballast_weigh_class(ctx, table, options, &result), "different options");
        assert_refused(ctx,
                       ballast_table_create(ctx, weights, BALLAST_FLOAT64, 0, 1 + last, &other),
                       "different types or numbers");
    }
    assert_null(result);
    assert_null(other);
    assert_ok(ctx, ballast_weigh_class(ctx, table, NULL, &result) == BALLAST_OK);
    ballast_result_destroy(result);
    ballast_table_destroy(table);
    return 0;
}

static void results(void **state)
{
    (void)state;
    on_every_rank_count(weights_return_to_their_rows, NULL);
    on_every_rank_count(lists_return_to_their_rows, NULL);
    on_every_rank_count(types_meet, NULL);
}

static void mistakes(void **state)
{
    (void)state;
    on_every_rank_count(mistakes_reach_all_ranks, NULL);
    on_every_rank_count(another_context_refuses_a_table, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(results), cmocka_unit_test(mistakes)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
