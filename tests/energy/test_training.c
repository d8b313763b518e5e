#include <math.h>
#include <stdio.h>

#include "energy/data.h"
#include "energy/fields.h"
#include "energy/plots.h"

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
              train_energy(pool, &table, test->options, &fit) &&
                  bl_density_store(pool, &fit.density, &model) &&
                  bl_density_load(pool, &model, &loaded) &&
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
        {"iterations=2 sampler=generalized steps=1", 20, 2, 3},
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
    assert_ok(ctx, train_energy(pool, &table,
                                bl_format(pool, "iterations=60 %s", (const char *)argument), &fit));
    assert_true(fit.log_likelihood > fit.start_log_likelihood + 0.3);
    return 0;
}

static void every_estimator_learns_a_curve(void **state)
{
    (void)state;
    on_two_ranks(learn_curve, "steps=0");
    on_two_ranks(learn_curve, "sampler=langevin moves=0");
    on_two_ranks(learn_curve, "sampler=generalized moves=0");
    for (int i = 0; bl_estimators[i]; i++) {
        char option[64];
        snprintf(option, sizeof option, "estimator=%s", bl_estimators[i]->name);
        on_two_ranks(learn_curve, option);
    }
}

enum { CLUSTERED = 12 };
static const double thin_sd = 0.12;

/* Three thin needles, far apart, each along a diagonal of its own. */
static int needle_row(int64_t id, int columns, double *values, const void *argument)
{
    (void)argument;
    const bl_stream stream = bl_stream_for(0, "test.needles");
    const int needle = (int)(id % 6 < 3 ? 0 : id % 6 < 5 ? 1 : 2);
    for (int j = 0; j < columns; j++)
        values[j] = thin_sd * bl_random_normal(stream, id, j) + (j % 3 == needle ? 3 : 0) +
                    (j / 4 == needle ? 1 : 0) * bl_random_normal(stream, id, columns);
    return 0;
}

static uint64_t fit_needles(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table table = make_table(pool, 900, CLUSTERED, 0, BALLAST_FLOAT64, needle_row, NULL);
    bl_energy_fit fit = {0};
    bl_model model = {"energy", CLUSTERED};
    assert_ok(ctx, train_energy(pool, &table, "iterations=1 gaussians=3 steps=1", &fit) &&
                       bl_density_store(pool, &fit.density, &model));
    assert_int_equal(fit.density.base.count, 3);
    double product = 1;
    for (int k = 0; k < 3; k++)
        product *= fit.density.base.gaussians[k * bl_gaussian_values(CLUSTERED)];
    assert_near(product, 1.0 / 2 / 3 / 6, 0.001);
    return digest_model(&model);
}

static void each_cluster_gets_a_gaussian_with_its_share(void **state)
{
    (void)state;
    on_every_rank_count(fit_needles, NULL);
}

enum { WIDE = 1100 };
static const double noise_sd = 0.5;

/* One factor on every column, with alternating signs, in units of 10. */
static int factor_row(int64_t id, int columns, double *values, const void *argument)
{
    (void)argument;
    const bl_stream stream = bl_stream_for(0, "test.factor");
    const double factor = bl_random_normal(stream, id, columns);
    for (int j = 0; j < columns; j++)
        values[j] = 10 * ((j % 2 ? factor : -factor) + noise_sd * bl_random_normal(stream, id, j));
    return 0;
}

static uint64_t check_wide_rows(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table table = make_table(pool, 1500, WIDE, 0, BALLAST_FLOAT32, factor_row, NULL);
    bl_energy_fit fit;
    bl_table drawn;
    assert_ok(ctx, train_energy(pool, &table, "iterations=40 steps=0", &fit) &&
                       bl_density_sample(ctx, pool, &fit.density, 256, 1, (bl_stream){1}, &drawn));
    const double truth = -WIDE * log(10 * noise_sd * sqrt(2 * M_PI * M_E)) -
                         log(1 + WIDE / (noise_sd * noise_sd)) / 2;
    const double independent = -WIDE * log(10 * sqrt((1 + noise_sd * noise_sd) * 2 * M_PI * M_E));
    assert_true(fit.log_likelihood < truth + 5);
    assert_true(fit.log_likelihood > truth - 0.05 * (truth - independent));

    double along = 0, across = 0;
    for (int64_t row = 0; row < drawn.rows.count; row++) {
        for (int j = 0; j < WIDE; j += 2) {
            along += pow(bl_value(&drawn, row, j) - bl_value(&drawn, row, j + 1), 2);
            across += pow(bl_value(&drawn, row, j) + bl_value(&drawn, row, j + 1), 2);
        }
    }
    if (drawn.rows.count > 0) {
        const double pairs = (double)drawn.rows.count * WIDE / 2;
        assert_near(sqrt(across / pairs / 2), 10 * noise_sd, 0.3);
        assert_near(sqrt((along - across) / pairs / 4), 10, 2);
    }
    return 0;
}

static void wide_rows_get_a_bound_near_the_truth_and_their_noise(void **state)
{
    (void)state;
    on_two_ranks(check_wide_rows, NULL);
}

/* Rows come back from their points, and the Jacobian is the map's own: it is triangular. */
static uint64_t check_space(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    enum { D = 4 };
    const bl_table table = curved_table(pool, 3000, D);
    bl_energy_data data;
    assert_ok(ctx, bl_prepare_energy_data(pool, pool, &table, &(bl_energy_settings){0},
                                          (bl_stream){1}, &data));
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
    assert_false(train_energy(pool, &table, "iterations=1", &fit));
    assert_failure(ctx, BALLAST_ERR_INPUT, "at least 8 rows");

    table = curved_table(pool, 2000, 2);
    assert_false(train_energy(pool, &table, "estimator=nce steps=2", &fit));
    assert_failure(ctx, BALLAST_ERR_INPUT, "does not apply");
    assert_false(train_energy(pool, &table, "estimator=cd steps=0", &fit));
    assert_failure(ctx, BALLAST_ERR_INPUT, "steps");
    assert_false(train_energy(pool, &table, "rate=50 iterations=3", &fit));
    assert_failure(ctx, BALLAST_ERR_UNCORRECTABLE, "diverged");

    double *weight = give_weights(pool, &table);
    if (bl_layout_holds(table.rows, 1999))
        weight[1999 - table.rows.first] = -1e6;
    assert_false(train_energy(pool, &table, "iterations=1", &fit));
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
        cmocka_unit_test(each_cluster_gets_a_gaussian_with_its_share),
        cmocka_unit_test(wide_rows_get_a_bound_near_the_truth_and_their_noise),
        cmocka_unit_test(the_space_inverts_and_knows_its_jacobian),
        cmocka_unit_test(bad_input_and_divergence_fail_on_all_ranks)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
