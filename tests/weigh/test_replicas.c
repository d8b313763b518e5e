/* Replicas: their draws, their units, and their errors against closed forms. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/random.h"
#include "comm/collective.h"
#include "learn/crossfit.h"
#include "support/harness.h"
#include "weigh/refits.h"

/* A third of the rows are of class 1, and lie further along the first column. */
static int make_row(int64_t id, int columns, double *x, const void *argument)
{
    const double shift = *(const double *)argument;
    for (int j = 0; j < columns; j++)
        x[j] = shift + bl_random_normal(bl_stream_for(shift != 0, "replicas"), id, j);
    x[0] += 2 * (id % 3 == 0);
    return id % 3 == 0;
}

static bl_table table_of(bl_pool *pool, int64_t rows, double shift)
{
    return make_table(pool, rows, 2, 2, BALLAST_FLOAT64, make_row, &shift);
}

static ballast_result *weigh(bl_context *ctx, const char *job, const bl_table *source,
                             const bl_table *target, const char *const *options)
{
    ballast_result *result = NULL;
    assert_ok(ctx, ballast_run(ctx, job, &(ballast_inputs){source, target}, options, &result) ==
                       BALLAST_OK);
    return result;
}

static uint64_t finish(bl_context *ctx, ballast_result *result)
{
    const uint64_t digest = digest_result(ctx, result);
    ballast_result_destroy(result);
    return digest;
}

/* Per replica, the total of its weights times a column, or times 1 if that is negative. */
static double *totals_of(bl_pool *pool, const ballast_result *result, const bl_table *table,
                         int column)
{
    const bl_array *all = bl_result_find(result, "replica_weight");
    const double *weight = all->values;
    int64_t *fixed = BL_NEW(pool, int64_t, all->columns);
    double *total = BL_NEW(pool, double, all->columns);
    for (int64_t row = 0; row < table->rows.count; row++)
        for (int64_t r = 0; r < all->columns; r++)
            fixed[r] +=
                llrint(0x1p30 * *weight++ * (column < 0 ? 1 : bl_value(table, row, column)));
    assert_true(bl_total(pool->ctx, fixed, all->columns));
    for (int64_t r = 0; r < all->columns; r++)
        total[r] = (double)fixed[r] * 0x1p-30;
    return total;
}

static double scatter_of(const double *values, int count)
{
    double sum = 0, squares = 0;
    for (int i = 0; i < count; i++) {
        sum += values[i];
        squares += values[i] * values[i];
    }
    return sqrt((squares - sum * sum / count) / (count - 1));
}

static double error_of_mean(bl_pool *pool, const ballast_result *result, const bl_table *table,
                            int column)
{
    const int count = (int)ballast_result_number(result, "replicas");
    double *mean = totals_of(pool, result, table, column);
    const double *total = totals_of(pool, result, table, -1);
    for (int r = 0; r < count; r++)
        mean[r] /= total[r];
    return scatter_of(mean, count);
}

static void test_draws_have_the_moments_of_a_poisson_number(void **state)
{
    (void)state;
    enum { ROWS = 20000 };
    static uint64_t key[ROWS];
    static double weight[ROWS], times[ROWS];
    const double counts[] = {1, 7, 400};
    for (int i = 0; is_first_process() && i < 2 * BL_COUNT(counts); i++) {
        const int attempt = i % 2;
        const double count = counts[i / 2];
        double sum = 0, none = 0;
        for (int row = 0; row < ROWS; row++) {
            key[row] = bl_random_bits(bl_stream_for(0, "keys"), row, 0);
            weight[row] = count;
        }
        bl_draw_rows(&(bl_drawn_rows){.key = key, .counts = count > 1 ? weight : NULL}, 3, attempt,
                     0, ROWS, times);
        for (int row = 0; row < ROWS; row++) {
            sum += times[row];
            none += times[row] == 0;
        }
        assert_near(sum / ROWS, 1, 0.025 / sqrt(count));
        assert_near(scatter_of(times, ROWS) * sqrt(count), 1, 0.03);
        assert_near(none / ROWS, attempt ? 0 : exp(-count), 0.01);
    }
}

/* Balanced classes have the mean (m0 + m1) / 2, whose error owes nothing to the classes' sizes. */
static uint64_t balance_classes(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table table = table_of(pool, 1200, 0);
    ballast_result *result =
        weigh(ctx, "weigh class", &table, NULL, (const char *[]){"replicas=200", NULL});
    assert_near(error_of_mean(pool, result, &table, 0) / sqrt((1.0 / 800 + 1.0 / 400) / 4), 1,
                0.15);
    assert_near(scatter_of(totals_of(pool, result, &table, -1), 200) / sqrt(1200), 1, 0.15);
    return finish(ctx, result);
}

static uint64_t draw_groups_whole(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_table table = table_of(pool, 900, 0);
    uint64_t *group = BL_NEW(pool, uint64_t, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++)
        group[row] = (uint64_t)(table.rows.first + row) / 9;
    table.fold_key = group;
    ballast_result *result =
        weigh(ctx, "weigh volume", &table, NULL, (const char *[]){"replicas=3", NULL});
    double(*weight)[3] = (void *)bl_result_find(result, "replica_weight")->values;
    for (int64_t row = 3; row < table.rows.count; row++)
        if (group[row] == group[row - 3])
            assert_memory_equal(weight[row], weight[row - 3], sizeof *weight);
    return finish(ctx, result);
}

static int make_lone_class(int64_t id, int columns, double *x, const void *argument)
{
    make_row(id, columns, x, argument);
    return id == 7;
}

static uint64_t redraw_what_fails(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table table =
        make_table(pool, 300, 2, 2, BALLAST_FLOAT64, make_lone_class, &(double){0});
    ballast_result *result =
        weigh(ctx, "weigh class", &table, NULL, (const char *[]){"replicas=12", NULL});
    assert_non_null(strstr(ballast_result_summary(result), "were drawn again"));
    const double *total = totals_of(pool, result, &table, -1);
    double(*weight)[12] = (void *)bl_result_find(result, "replica_weight")->values;
    for (int r = 0; table.rows.first == 0 && table.rows.count > 0 && r < 12; r++)
        assert_near(weight[7][r] / total[r], 0.5, 1e-6);
    return finish(ctx, result);
}

/* A linear fit moves the source's mean to the target's, so the target's rows set its error. Weights
 * that were taken as given would claim a third of that. */
static uint64_t include_the_fit(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table source = table_of(pool, 1500, 0), target = table_of(pool, 150, 0.3);
    ballast_result *result = weigh(ctx, "weigh covariate", &source, &target,
                                   (const char *[]){"method=logistic", "replicas=60", NULL});
    assert_near(error_of_mean(pool, result, &source, 1) * sqrt(150), 1, 0.3);
    return finish(ctx, result);
}

static uint64_t share_passes(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    BL_SCRATCH(fits, ctx);
    bl_table table = table_of(pool, 700, 0);
    bl_options *options = bl_options_open(pool, NULL, (const char *[]){"replicas=10", NULL});
    bl_replicas replicas;
    bl_task task, drawn;
    bl_fit first, shared, alone;
    assert_ok(ctx,
              bl_prepare_units(ctx, pool, &table, 1) &&
                  bl_plan_replicas(pool, options, &table, 1, &(bool){false}, &replicas) &&
                  bl_label_task(ctx, pool, &(bl_training){&bl_squares_learner, 3}, &table, &task) &&
                  bl_fit_task(ctx, pool, &bl_squares_learner, &task, &first));
    bl_refits refits = {&replicas, &bl_squares_learner, &task, &first.model, fits};
    uint64_t digest = 0;
    for (int index = 1; index < 10; index += 4) {
        bl_replica replica;
        assert_ok(ctx, bl_draw_replica(pool, &replicas, index, 0, &replica) &&
                           bl_fit_replica(&refits, pool, &replica, &drawn, &shared) &&
                           bl_fit_task(ctx, pool, &bl_squares_learner, &drawn, &alone));
        double gap = 0, move = 0;
        for (int64_t row = 0; row < table.rows.count; row++) {
            gap += fabs(shared.held_out[0][row] - alone.held_out[0][row]);
            move += fabs(first.held_out[0][row] - alone.held_out[0][row]);
        }
        assert_true(gap <= 0.1 * move);
        digest += digest_rows(ctx, table.rows, shared.held_out[0], sizeof(double));
    }
    return digest;
}

static int make_holed_row(int64_t id, int columns, double *x, const void *argument)
{
    const int label = make_row(id, columns, x, argument);
    x[1] = id % 50 == 0 ? NAN : x[1];
    return label;
}

/* Each job and kind of fit, on rows of which some are dropped. */
static uint64_t replicate_job(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const char *const *words = argument;
    const bl_table source =
        make_table(pool, 600, 2, 2, BALLAST_FLOAT32, make_holed_row, &(double){0});
    const bl_table target = table_of(pool, 300, 0.4);
    ballast_result *result =
        weigh(ctx, words[0], &source, &target,
              (const char *[]){words[1], "missing=drop", "folds=2", "replicas=2", NULL});
    const double *weight = bl_result_find(result, "replica_weight")->values;
    for (int64_t i = 0; i < 2 * source.rows.count; i++)
        assert_true((source.rows.first + i / 2) % 50 ? weight[i] >= 0 : weight[i] == 0);
    assert_near(totals_of(pool, result, &source, -1)[1], 588, 100);
    return finish(ctx, result);
}

static void test_each_kind_of_fit(void **state)
{
    (void)state;
    static const char *const jobs[][2] = {{"weigh label", "learner=logistic"},
                                          {"weigh covariate", "method=boost"},
                                          {"weigh covariate", "method=knn"}};
    for (int i = 0; i < BL_COUNT(jobs); i++)
        on_both_transports(replicate_job, jobs[i]);
}

static int make_cell(int64_t id, int columns, double *x, const void *argument)
{
    (void)columns, (void)argument;
    x[0] = (double)(id % 4);
    x[1] = (double)(id >> 2);
    return 0;
}

/* The 8 cells stand for 1,600 rows and 800, and not for 8. */
static uint64_t draw_counted_rows(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const double counts[2][8] = {{200, 200, 200, 200, 200, 200, 200, 200},
                                 {50, 50, 50, 50, 150, 150, 150, 150}};
    bl_table source = make_table(pool, 8, 2, 0, BALLAST_FLOAT64, make_cell, NULL), target = source;
    source.weight = counts[0];
    target.weight = counts[1];
    ballast_result *result =
        weigh(ctx, "weigh covariate", &source, &target,
              (const char *[]){"method=logistic", "folds=2", "replicas=60", NULL});
    assert_near(error_of_mean(pool, result, &source, 1) / sqrt(0.75 * 0.25 / 800), 1, 0.3);
    return finish(ctx, result);
}

static void run_case(void **state)
{
    on_every_rank_count(*(distributed_case **)*state, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_draws_have_the_moments_of_a_poisson_number),
        CASE(balance_classes),
        CASE(draw_groups_whole),
        CASE(redraw_what_fails),
        CASE(include_the_fit),
        CASE(share_passes),
        CASE(draw_counted_rows),
        cmocka_unit_test(test_each_kind_of_fit)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
