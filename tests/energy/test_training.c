#include <math.h>
#include <stdio.h>

#include "energy/data.h"
#include "energy/estimators.h"
#include "energy/plots.h"
#include "support/harness.h"

/* A curve, a skewed column and a count. */
static int curved_row(int64_t id, int columns, double *values, const void *argument)
{
    (void)argument;
    const bl_stream stream = bl_stream_for(0, "test.rows");
    const double x = bl_random_normal(stream, id, 0), noise = bl_random_normal(stream, id, 1);
    const double row[] = {x, x * x + 0.3 * noise, 1e3 * exp(noise), rint(2 * x)};
    for (int j = 0; j < columns; j++)
        values[j] = row[j];
    return 0;
}

static bl_table curved_table(bl_pool *pool, int64_t rows, int columns)
{
    return make_table(pool, rows, columns, 0, BALLAST_FLOAT32, curved_row, NULL);
}

static double *give_weights(bl_pool *pool, bl_table *table)
{
    double *weight = BL_NEW(pool, double, table->rows.count);
    for (int64_t row = 0; row < table->rows.count; row++)
        weight[row] = 0.3 * (double)((table->rows.first + row) % 5);
    table->weight = weight;
    return weight;
}

static bool train(bl_pool *pool, const bl_table *table, const char *words, bl_energy_fit *fit)
{
    bl_options *options =
        bl_options_open(pool, NULL, (const char *const *)bl_split(pool, words, ' ', NULL));
    const bl_energy_settings settings = bl_option_energy(options);
    return bl_options_finish(options, "energy") &&
           bl_energy_train(pool->ctx, pool, table, &settings, (bl_stream){1}, fit);
}

typedef struct trial {
    const char *options;
    int64_t rows;
    int columns;
    int64_t drawn;
    bool plots;
} trial;

static uint64_t digest_trial(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const trial *test = argument;
    bl_table table = curved_table(pool, test->rows, test->columns), drawn;
    give_weights(pool, &table);
    bl_energy_fit fit = {0};
    bl_model model = {"energy", test->columns};
    bl_density loaded = {0};
    assert_ok(ctx,
              train(pool, &table, test->options, &fit) &&
                  bl_density_store(pool, &fit.density, &model) &&
                  bl_density_load(ctx, &model, &loaded) &&
                  bl_density_sample(ctx, pool, &loaded, test->drawn, 1, (bl_stream){2}, &drawn));
    assert_true(test->rows < 1000 || fit.kept_iteration > 0);
    uint64_t digest = digest_rows(ctx, drawn.rows, drawn.values, bl_row_bytes(&drawn)) +
                      digest_bytes(&fit.log_likelihood, sizeof fit.log_likelihood) +
                      digest_model(&model);
    if (!test->plots)
        return digest;
    bl_result *result = bl_result_create(ctx);
    assert_ok(ctx, result && bl_energy_plots(ctx, &fit, &table, 0, result->summary));
    digest += digest_result(ctx, result);
    ballast_result_destroy(result);
    return digest;
}

static void same_bits_on_every_rank_count(void **state)
{
    (void)state;
    static const trial trials[] = {
        {"iterations=4 steps=1", 13000, 4, 1800, .plots = true},
        {"iterations=2 sampler=hmc", 20, 2, 3},
        {"iterations=2 estimator=pcd", 350000, 1, 3}, /* more lanes than some have ranks */
    };
    for (int i = 0; i < BL_COUNT(trials); i++)
        on_every_rank_count(digest_trial, &trials[i]);
}

static void same_bits_on_every_kernel_set(void **state)
{
    (void)state;
    on_every_kernel_set(digest_trial, &(trial){"iterations=2 steps=1", 1000, 4, 10});
}

static uint64_t learn_curve(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_table table = curved_table(pool, 4000, 2);
    bl_energy_fit fit = {0};
    assert_ok(ctx, train(pool, &table, bl_format(pool, "iterations=60 %s", (const char *)argument),
                         &fit));
    assert_true(fit.log_likelihood > fit.start_log_likelihood + 0.3);
    return 0;
}

static void every_estimator_learns_a_curve(void **state)
{
    (void)state;
    on_two_ranks(learn_curve, "steps=0");
    on_two_ranks(learn_curve, "sampler=hmc");
    for (int i = 0; bl_estimators[i]; i++) {
        char option[64];
        snprintf(option, sizeof option, "estimator=%s", bl_estimators[i]->name);
        on_two_ranks(learn_curve, option);
    }
}

/* Rows come back from their points, and the Jacobian is the map's own: it is triangular. */
static uint64_t check_space(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    enum { D = 4 };
    const bl_table table = curved_table(pool, 3000, D);
    bl_energy_data data;
    assert_ok(ctx, bl_prepare_energy_data(ctx, pool, pool, &table, (bl_stream){1}, &data));
    const bl_energy_axis *axis = data.space.axis;
    assert_true(axis[0].warp.strength == 0 && axis[2].warp.strength > 0);
    assert_true(axis[2].discrete == 0 && axis[3].discrete == 1);
    for (int64_t row = 0; row < 100; row++) {
        double rows[1 + 2 * D][D], back[D], log_jacobian[1 + 2 * D], numeric = 0;
        float points[1 + 2 * D][D];
        for (int i = 0; i <= 2 * D; i++)
            bl_table_rows(&table, row, 1, rows[i]);
        for (int j = 0; j < D; j++) {
            rows[1 + 2 * j][j] += 2e-4 * axis[j].sd;
            rows[2 + 2 * j][j] -= 2e-4 * axis[j].sd;
        }
        const bl_table around = {.columns = D, .type = BALLAST_FLOAT64, .values = rows};
        assert_ok(
            ctx, bl_space_encode(ctx, &data.space, &around, 0, 1 + 2 * D, points[0], log_jacobian));
        bl_space_decode(&data.space, points[0], back);
        for (int j = 0; j < D; j++) {
            assert_near(back[j], rows[0][j], 1e-5 * axis[j].sd);
            numeric += log((points[1 + 2 * j][j] - points[2 + 2 * j][j]) / (4e-4 * axis[j].sd));
        }
        assert_near(log_jacobian[0], numeric, 0.005);
    }
    return 0;
}

static void the_space_inverts_and_knows_its_jacobian(void **state)
{
    (void)state;
    on_two_ranks(check_space, NULL);
}

static uint64_t refuse(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_table table = curved_table(pool, 7, 2);
    bl_energy_fit fit;
    assert_false(train(pool, &table, "iterations=1", &fit));
    assert_failure(ctx, BALLAST_ERR_INPUT, "at least 8 rows");

    table = curved_table(pool, 2000, 2);
    assert_false(train(pool, &table, "estimator=nce steps=2", &fit));
    assert_failure(ctx, BALLAST_ERR_INPUT, "does not apply");
    assert_false(train(pool, &table, "estimator=cd steps=0", &fit));
    assert_failure(ctx, BALLAST_ERR_INPUT, "steps");
    assert_false(train(pool, &table, "rate=50 iterations=3", &fit));
    assert_failure(ctx, BALLAST_ERR_UNCORRECTABLE, "diverged");

    double *weight = give_weights(pool, &table);
    if (bl_layout_holds(table.rows, 1999))
        weight[1999 - table.rows.first] = -1e6;
    assert_false(train(pool, &table, "iterations=1", &fit));
    assert_failure(ctx, BALLAST_ERR_INPUT, "weights add up to");
    return 0;
}

static void bad_input_and_divergence_fail_on_all_ranks(void **state)
{
    (void)state;
    on_every_rank_count(refuse, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(same_bits_on_every_rank_count),
        cmocka_unit_test(same_bits_on_every_kernel_set),
        cmocka_unit_test(every_estimator_learns_a_curve),
        cmocka_unit_test(the_space_inverts_and_knows_its_jacobian),
        cmocka_unit_test(bad_input_and_divergence_fail_on_all_ranks)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
