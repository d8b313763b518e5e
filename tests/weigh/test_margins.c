/* weigh margins and --balance, against plain raking and the conditions of optimality. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "comm/collective.h"
#include "stats/sum.h"
#include "support/harness.h"

enum { ROWS = 900, COLUMNS = 4, MANY = 80 };

/* Two related categories, one with more levels than a block of the solver, and a number. */
static int make_row(int64_t id, int columns, double *x, const void *argument)
{
    (void)columns;
    const double shift = *(const double *)argument;
    const bl_stream stream = bl_stream_for(shift != 0, "margins");
    const double common = shift + bl_random_normal(stream, id, 0);
    x[0] = common > 0;
    x[1] = (common + bl_random_normal(stream, id, 1) > 0) + (bl_random_normal(stream, id, 2) > 1);
    x[2] = (double)(id % MANY);
    x[3] = common + bl_random_normal(stream, id, 3);
    return 0;
}

static bl_table table_of(bl_pool *pool, double shift)
{
    static const bl_column columns[COLUMNS] = {{"a", true}, {"b", true}, {"many", true}, {"x"}};
    bl_table table = make_table(pool, ROWS, COLUMNS, 0, BALLAST_FLOAT64, make_row, &shift);
    table.column = columns;
    return table;
}

static ballast_result *weigh(bl_context *ctx, const bl_table *table, const bl_table *target,
                             const char *const *options)
{
    ballast_result *result = NULL;
    assert_ok(ctx, ballast_weigh_margins(ctx, table, target, options, &result) == BALLAST_OK);
    assert_true(ballast_result_number(result, "max_gap") < 1e-12);
    return result;
}

static const double *weights_of(const ballast_result *result)
{
    return bl_result_find(result, "weight")->values;
}

static uint64_t finish(bl_context *ctx, ballast_result *result)
{
    const uint64_t digest = digest_result(ctx, result);
    ballast_result_destroy(result);
    return digest;
}

/* The share of a level, or for NaN the mean. weight may be NULL; its entries are `step` apart. */
static double margin_of(bl_context *ctx, const bl_table *table, const double *weight, int step,
                        int column, double level)
{
    bl_sum part = {0}, whole = {0};
    for (int64_t row = 0; row < table->rows.count; row++) {
        const double x = bl_value(table, row, column), w = weight ? weight[row * step] : 1;
        bl_sum_add(&part, w * (isnan(level) ? x : x == level));
        bl_sum_add(&whole, w);
    }
    const double sum = bl_sum_total(ctx, part);
    return sum / bl_sum_total(ctx, whole);
}

#define SHARES "[\"a\",0,0.3],[\"a\",1,0.7],[\"b\",0,0.2],[\"b\",1,0.5],[\"b\",2,0.3]"

static uint64_t equal_plain_raking(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    static const double shares[2][3] = {{0.3, 0.7}, {0.2, 0.5, 0.3}};
    double x[ROWS][COLUMNS], raked[ROWS], prior[ROWS], total = 0;
    for (int row = 0; row < ROWS; row++) {
        make_row(row, COLUMNS, x[row], &(double){0});
        total += raked[row] = prior[row] = row % 4 * 0.7;
    }
    for (int sweep = 0; sweep < 100; sweep++) {
        double sums[3] = {0};
        const int c = sweep % 2;
        for (int row = 0; row < ROWS; row++)
            sums[(int)x[row][c]] += raked[row] / total;
        for (int row = 0; row < ROWS; row++)
            raked[row] *= shares[c][(int)x[row][c]] / sums[(int)x[row][c]];
    }
    bl_table table = table_of(pool, 0);
    table.weight = prior + table.rows.first;
    ballast_result *result = weigh(ctx, &table, NULL, (const char *[]){"margins=[" SHARES "]", 0});
    for (int64_t row = 0; row < table.rows.count; row++)
        assert_near(weights_of(result)[row], raked[table.rows.first + row], 1e-10);
    return finish(ctx, result);
}

/* The best weights are exp(c + d x) within the bounds, and beyond them the bounds. */
static uint64_t cut_a_tilt_at_the_bounds(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    double tilted[ROWS], x[COLUMNS], mean = 0, total = 0;
    for (int row = 0; row < ROWS; row++) {
        make_row(row, COLUMNS, x, &(double){0});
        total += tilted[row] = fmin(fmax(exp(0.8 * x[3]), 0.5), 3);
        mean += tilted[row] * x[3];
    }
    const bl_table table = table_of(pool, 0);
    const char *options[] = {
        bl_format(pool, "margins=[[\"x\",null,%.12g]]", mean / total),
        bl_format(pool, "bounds=%.12g,%.12g", 0.5 * ROWS / total, 3 * ROWS / total), NULL};
    ballast_result *result = weigh(ctx, &table, NULL, options);
    for (int64_t row = 0; row < table.rows.count; row++)
        assert_near(weights_of(result)[row], tilted[table.rows.first + row] * ROWS / total, 1e-8);
    assert_true(ballast_result_number(result, "at_bounds") > 0.3);
    return finish(ctx, result);
}

static void assert_balanced(bl_context *ctx, const bl_table *source, const double *weight,
                            const bl_table *target)
{
    const double levels[COLUMNS] = {1, 2, MANY - 1, NAN};
    for (int c = 0; c < COLUMNS; c++) {
        const double wanted = margin_of(ctx, target, NULL, 0, c, levels[c]);
        assert_near(margin_of(ctx, source, weight, 1, c, levels[c]), wanted, 1e-12);
    }
}

static uint64_t meet_a_target(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table source = table_of(pool, 0), target = table_of(pool, 0.5);
    ballast_result *result = weigh(ctx, &source, &target, NULL);
    assert_balanced(ctx, &source, weights_of(result), &target);
    return finish(ctx, result);
}

static uint64_t meet_them_in_each_replica(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table table = table_of(pool, 0);
    ballast_result *result =
        weigh(ctx, &table, NULL, (const char *[]){"margins=[" SHARES "]", "replicas=2", NULL});
    const double *replicas = bl_result_find(result, "replica_weight")->values;
    double means[2];
    for (int r = 0; r < 2; r++) {
        assert_near(margin_of(ctx, &table, replicas + r, 2, 1, 2), 0.3, 1e-12);
        means[r] = margin_of(ctx, &table, replicas + r, 2, 3, NAN);
    }
    assert_true(fabs(means[0] - means[1]) > 1e-4);
    return finish(ctx, result);
}

/* The third column is 1 throughout the target, so every replica of it has that mean too. */
static int make_flat_row(int64_t id, int columns, double *x, const void *argument)
{
    make_row(id, columns, x, argument);
    x[2] = *(const double *)argument != 0 ? 1 : (double)(id % 4);
    return 0;
}

static uint64_t balance_covariate_weights(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table source =
        make_table(pool, ROWS, COLUMNS, 0, BALLAST_FLOAT64, make_flat_row, &(double){0});
    const bl_table target =
        make_table(pool, ROWS, COLUMNS, 0, BALLAST_FLOAT64, make_flat_row, &(double){0.5});
    const char *options[] = {"method=logistic", "folds=2", "balance", "replicas=2", NULL};
    ballast_result *result = NULL;
    assert_ok(ctx, ballast_weigh_covariate(ctx, &source, &target, options, &result) == BALLAST_OK);
    assert_true(ballast_result_number(result, "max_gap") < 1e-12);
    for (int c = 0; c < COLUMNS; c++) {
        const double wanted = margin_of(ctx, &target, NULL, 0, c, NAN);
        assert_near(margin_of(ctx, &source, weights_of(result), 1, c, NAN), wanted, 1e-12);
    }
    const double *replicas = bl_result_find(result, "replica_weight")->values;
    for (int r = 0; r < 2; r++)
        assert_near(margin_of(ctx, &source, replicas + r, 2, 2, NAN), 1, 1e-12);
    return finish(ctx, result);
}

static uint64_t name_what_cannot_be_met(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    /* A level that no row has does no harm while it has no share. */
    const bl_table table = table_of(pool, 0);
    const uint64_t digest = finish(
        ctx, weigh(ctx, &table, NULL, (const char *[]){"margins=[" SHARES ",[\"b\",9,0]]", NULL}));
    static const char *const cases[][3] = {
        {"b = 9 is to have 10%",
         "margins=[[\"b\",0,0.3],[\"b\",1,0.3],[\"b\",2,0.3],[\"b\",9,0.1]]"},
        {"x is to have a mean of 40", "margins=[[\"x\",null,40]]"},
        {"b = 2 needs a mean factor of", "margins=[" SHARES "]", "bounds=0,2"},
        {"the mean of x", "margins=[[\"a\",0,0.5],[\"x\",null,1]]", "bounds=0.8,1.2"}};
    for (int i = 0; i < BL_COUNT(cases); i++) {
        ballast_result *result = NULL;
        ballast_weigh_margins(ctx, &table, NULL, (const char *[]){cases[i][1], cases[i][2], NULL},
                              &result);
        assert_failure(ctx, BALLAST_ERR_UNCORRECTABLE, cases[i][0]);
    }
    return digest;
}

static void run_case(void **state)
{
    on_every_rank_count(*(distributed_case **)*state, NULL);
}

static void test_kernel_sets_agree(void **state)
{
    (void)state;
    on_every_kernel_set(meet_a_target, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(equal_plain_raking),
                                       CASE(cut_a_tilt_at_the_bounds),
                                       CASE(meet_a_target),
                                       CASE(meet_them_in_each_replica),
                                       CASE(balance_covariate_weights),
                                       CASE(name_what_cannot_be_met),
                                       cmocka_unit_test(test_kernel_sets_agree)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
