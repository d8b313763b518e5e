/* The covariate job on any number of ranks, and its diagnostics against known values. */
#include <math.h>

#include "base/random.h"
#include "learn/model.h"
#include "support/harness.h"
#include "weigh/balance.h"
#include "weigh/ratios.h"

static int make_gaussian(int64_t id, int columns, double *x, const void *argument)
{
    const double shift = *(const double *)argument;
    const bl_stream stream = bl_stream_for(shift != 0, "covariate");
    for (int j = 0; j < columns; j++)
        x[j] = shift + bl_random_normal(stream, id, j);
    x[0] *= 1 - shift / 2;
    x[columns - 1] = (double)bl_random_below(stream, id, columns, 3);
    return 0;
}

typedef struct job_case {
    const char *method;
    int64_t source_rows, target_rows;
} job_case;

/* Mixed types, a categorical column, and prior weights of both signs. */
static uint64_t run_job(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const job_case *job = argument;
    bl_table source =
        make_table(pool, job->source_rows, 3, 0, BALLAST_FLOAT32, make_gaussian, &(double){0});
    const bl_table target =
        make_table(pool, job->target_rows, 3, 0, BALLAST_FLOAT64, make_gaussian, &(double){0.4});
    double *prior = BL_NEW(pool, double, source.rows.count);
    for (int64_t row = 0; row < source.rows.count; row++)
        prior[row] = (source.rows.first + row) % 20 ? 1.5 : -0.5;
    const bl_column column[3] = {[2] = {.categorical = true}};
    source.weight = prior;
    source.column = column;

    const char *options[] = {job->method, "folds=2", "keep-model", NULL};
    ballast_result *result = NULL;
    assert_ok(ctx, ballast_weigh_covariate(ctx, &source, &target, options, &result) == BALLAST_OK);
    assert_near(ballast_result_number(result, "auc_after"), 0.5, 0.1);
    const bl_model_array *steps = bl_model_get(ctx, result->fitted, "ratio", BALLAST_FLOAT64, 4, 1);
    const double *weight = bl_result_find(result, "weight")->values;
    const double *logs = bl_result_find(result, "log_ratio")->values, *step = steps->values;
    for (int64_t row = 0; row < source.rows.count; row++)
        assert_near(weight[row], prior[row] * fmin(exp(logs[row]), step[2]) / step[3], 1e-12);
    const uint64_t digest = digest_result(ctx, result);
    ballast_result_destroy(result);
    return digest;
}

static void test_same_bits_everywhere(void **state)
{
    (void)state;
    on_every_rank_count(run_job, &(job_case){"method=logistic", 21000, 10000});
    on_every_rank_count(run_job, &(job_case){"method=auto", 1000, 400});
    on_every_kernel_set(run_job, &(job_case){"method=squares", 3000, 2000});
}

/* Zeros and then ones; a constant; a constant that differs between the sides; a category. */
static int make_bits(int64_t id, int columns, double *x, const void *argument)
{
    const int64_t zeros = *(const int64_t *)argument;
    x[0] = 1e9 + (id >= zeros);
    x[1] = 0.1;
    x[2] = zeros == 8000 ? 0.1 : 0.2;
    x[columns - 1] = id >= zeros ? 7 : (double)(id % 2);
    return 0;
}

static uint64_t compare_bits(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_column column[4] = {[3] = {.categorical = true}};
    bl_table sides[BL_SIDES] = {
        make_table(pool, 10000, 4, 0, BALLAST_FLOAT64, make_bits, &(int64_t){8000}),
        make_table(pool, 10000, 4, 0, BALLAST_FLOAT64, make_bits, &(int64_t){5000})};
    sides[BL_SOURCE].column = column;
    double *ratio = BL_NEW(pool, double, sides->rows.count);
    double *target_log = BL_NEW(pool, double, sides->rows.count);
    for (int64_t row = 0; row < sides->rows.count; row++) {
        ratio[row] = sides->rows.first + row < 8000 ? 0.625 : 2.5;
        target_log[row] = log(sides->rows.first + row < 5000 ? 0.625 : 2.5);
    }
    bl_divergence divergence;
    assert_ok(ctx, bl_measure_divergence(ctx, sides, ratio, target_log, 0, &divergence));
    assert_near(divergence.kl, 0.223144, 1e-6);
    assert_near(divergence.kl_se, sqrt((log(2) * log(2) + 0.5625) / 10000), 2e-6);
    bl_tail tail;
    assert_ok(ctx, bl_measure_tail(ctx, sides->rows, ratio, &tail));
    assert_true(isnan(tail.index));

    const bl_mean_gap *means = bl_mean_gaps(ctx, pool, sides, sides, ratio);
    assert_near(means[0].before, -0.662589, 1e-6);
    assert_near(means[0].after, 0, 1e-12);
    assert_true(means[1].before == 0 && isinf(means[2].before) && isnan(means[3].before));
    const bl_column_gap *before = bl_column_gaps(ctx, pool, sides);
    sides[BL_SOURCE].weight = ratio;
    const bl_column_gap *after = bl_column_gaps(ctx, pool, sides);
    const double ks[4] = {0.3, 0, 1, 0.3};
    for (int j = 0; j < 4; j++) {
        assert_near(before[j].ks, ks[j], 1e-9);
        assert_near(after[j].ks, j == 2, 1e-9);
        assert_near(before[j].outside, j == 2, 1e-9);
    }
    return digest_bytes(means, 4 * sizeof *means) + digest_bytes(&before->ks, sizeof(double)) +
           digest_bytes(&after->ks, sizeof(double)) + digest_bytes(&divergence, sizeof divergence);
}

static void test_diagnostics_of_exact_weights(void **state)
{
    (void)state;
    on_every_rank_count(compare_bits, NULL);
}

static uint64_t fit_tail(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_layout rows = bl_layout_of(ctx, 10000);
    double *ratio = BL_NEW(pool, double, rows.count);
    for (int64_t row = 0; row < rows.count; row++)
        ratio[row] = pow(((double)((rows.first + row) * 37 % 10000) + 0.5) / 10000, -0.8);
    bl_tail tail;
    assert_ok(ctx, bl_measure_tail(ctx, rows, ratio, &tail));
    assert_near(tail.index, 0.785462, 1e-6);
    return digest_bytes(&tail, sizeof tail);
}

static void test_pareto_index_of_a_power_law(void **state)
{
    (void)state;
    on_every_rank_count(fit_tail, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_same_bits_everywhere),
                                       cmocka_unit_test(test_diagnostics_of_exact_weights),
                                       cmocka_unit_test(test_pareto_index_of_a_power_law)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
