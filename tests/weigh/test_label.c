/* Weights for whole classes: under label shift, for balance, and by volume. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "support/harness.h"
#include "weigh/label_shift.h"

enum { CLASSES = 4 };

static const double SOURCE_SHARES[CLASSES] = {0.4, 0.3, 0.2, 0.1};
static const double TARGET_SHARES[CLASSES] = {0.1, 0.15, 0.3, 0.45};

typedef struct population {
    const double *shares;
    uint64_t seed;
} population;

static int draw_row(int64_t id, int columns, double *values, const void *argument)
{
    const population *from = argument;
    bl_stream stream = bl_stream_for(from->seed, "test");
    double left = bl_random_uniform(stream, id, columns);
    int label = 0;
    while (label + 1 < CLASSES && (left -= from->shares[label]) > 0)
        label++;
    for (int c = 0; c < columns; c++)
        values[c] = bl_random_normal(stream, id, c) + 2 * (c == label);
    return label;
}

static bl_table draw_table(bl_pool *pool, int64_t rows, const double *shares, uint64_t seed)
{
    return make_table(pool, rows, CLASSES - 1, CLASSES, BALLAST_FLOAT32, draw_row,
                      &(population){shares, seed});
}

/* Every ninth is negative. */
static void add_prior_weights(bl_pool *pool, bl_table *table)
{
    double *weight = BL_NEW(pool, double, table->rows.count);
    for (int64_t row = 0; row < table->rows.count; row++)
        weight[row] = 0.1 * (double)((table->rows.first + row) % 9) - 0.05;
    table->weight = weight;
}

static double entry(const bl_result *result, const char *key, size_t index)
{
    return json_number_value(json_array_get(json_object_get(result->summary, key), index));
}

static uint64_t finish(bl_context *ctx, ballast_result *result)
{
    uint64_t digest = digest_result(ctx, result);
    ballast_result_destroy(result);
    return digest;
}

/* The target fits three blocks, so most of seven ranks hold none of it. */
static uint64_t estimate_shares(bl_context *ctx, bl_pool *pool, const void *options)
{
    bl_table source = draw_table(pool, 10500, SOURCE_SHARES, 1);
    bl_table target = draw_table(pool, 700, TARGET_SHARES, 2);
    add_prior_weights(pool, &source);
    add_prior_weights(pool, &target);
    ballast_result *result;
    assert_ok(ctx, ballast_weigh_label(ctx, &source, &target, options, &result) == BALLAST_OK);
    for (size_t j = 0; j < CLASSES; j++)
        assert_near(entry(result, "target_prior", j), TARGET_SHARES[j],
                    4 * entry(result, "target_prior_se", j));
    const double *weight = ballast_result_array(result, "weight", NULL, NULL, NULL);
    for (int64_t row = 0; row < source.rows.count; row++)
        assert_true(weight[row] ==
                    source.weight[row] * entry(result, "class_weight", (size_t)source.label[row]));
    return finish(ctx, result);
}

static void every_method_gives_equal_bits(void **state)
{
    (void)state;
    for (int i = 0; bl_label_methods[i]; i++) {
        const char *name = bl_label_methods[i]->name;
        char method[64];
        snprintf(method, sizeof method, "method=%s", name);
        const char *const options[] = {method, strcmp(name, "bbse") == 0 ? "hard" : NULL, NULL};
        on_every_rank_count(estimate_shares, options);
        on_every_kernel_set(estimate_shares, options);
    }
}

enum { MANY = 150 };

/* Right two times in three. The target has no rows of every fifth class. */
static int predict_one_of_many(int64_t id, int columns, double *values, const void *argument)
{
    (void)columns;
    bool is_target = argument != NULL;
    bl_stream stream = bl_stream_for(is_target, "test");
    int label = (int)(id % MANY) + (is_target && id % 5 == 0);
    bool right = bl_random_below(stream, id, 0, 3) > 0;
    values[0] = right ? label : (double)bl_random_below(stream, id, 1, MANY);
    return label;
}

static uint64_t estimate_many_shares(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_table source = make_table(pool, 15000, 1, MANY, BALLAST_FLOAT64, predict_one_of_many, NULL);
    bl_table target = make_table(pool, 15000, 1, MANY, BALLAST_FLOAT64, predict_one_of_many, "");
    const char *const options[] = {"predictions", NULL};
    ballast_result *result;
    assert_ok(ctx, ballast_weigh_label(ctx, &source, &target, options, &result) == BALLAST_OK);
    int at_zero = 0;
    for (size_t j = 0; j < MANY; j++) {
        assert_near(entry(result, "class_weight", j), j % 5 == 0 ? 0 : j % 5 == 1 ? 2 : 1, 0.75);
        at_zero += entry(result, "class_weight", j) == 0;
    }
    assert_in_range(at_zero, 5, MANY / 5);
    return finish(ctx, result);
}

static void many_classes_at_the_boundary_give_equal_bits(void **state)
{
    (void)state;
    on_every_rank_count(estimate_many_shares, NULL);
}

/* The logits are the features themselves, so they are badly calibrated, and in a way that a
 * temperature cannot mend. */
static bl_predictions crude_predictions(bl_pool *pool, const bl_table *table)
{
    double *logits = BL_NEW(pool, double, table->rows.count *CLASSES);
    for (int64_t row = 0; row < table->rows.count; row++)
        for (int c = 0; c < table->columns; c++)
            logits[row * CLASSES + c] = (c + 1) * bl_value(table, row, c);
    return (bl_predictions){.table = table, .scores = logits};
}

static uint64_t count_coverage(bl_context *ctx, bl_pool *pool, const void *method)
{
    enum { SEEDS = 60 };
    int covered = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        bl_table source = draw_table(pool, 1500, SOURCE_SHARES, 2 * seed);
        bl_table target = draw_table(pool, 1000, TARGET_SHARES, 2 * seed + 1);
        bl_label_shift shift;
        assert_ok(ctx, bl_estimate_label_shift(ctx, pool, method, crude_predictions(pool, &source),
                                               crude_predictions(pool, &target), &shift));
        assert_true(shift.shifted);
        for (int64_t j = 0; j < CLASSES; j++)
            covered += shift.interval[2 * j] <= TARGET_SHARES[j] &&
                       TARGET_SHARES[j] <= shift.interval[2 * j + 1];
        bl_pool_clear(pool);
    }
    assert_in_range(100 * covered / (SEEDS * CLASSES), 90, 98);
    return 0;
}

static void intervals_cover_the_truth_without_calibration(void **state)
{
    (void)state;
    for (int i = 0; bl_label_methods[i]; i++)
        on_two_ranks(count_coverage, bl_label_methods[i]);
}

static int predict_with_one_bad_row(int64_t id, int columns, double *values, const void *argument)
{
    (void)columns;
    values[0] = id == 1999 ? *(const double *)argument : (double)(id % 2);
    return (int)(id % 2);
}

static uint64_t refuse_bad_row(bl_context *ctx, bl_pool *pool, const void *argument)
{
    bl_table table =
        make_table(pool, 2000, 1, 2, BALLAST_FLOAT64, predict_with_one_bad_row, argument);
    const char *const options[] = {"predictions", NULL};
    ballast_result *result;
    ballast_weigh_label(ctx, &table, &table, options, &result);
    assert_null(result);
    assert_failure(ctx, BALLAST_ERR_INPUT, "row 1999");
    return 0;
}

static void a_bad_prediction_on_one_rank_stops_all(void **state)
{
    (void)state;
    static const double values[] = {2, -1, 1e300, 1.5, NAN};
    for (int i = 0; i < BL_COUNT(values); i++)
        on_every_rank_count(refuse_bad_row, &values[i]);
}

static uint64_t weigh_groups(bl_context *ctx, bl_pool *pool, const void *argument)
{
    bl_table table = draw_table(pool, *(const int64_t *)argument, SOURCE_SHARES, 3);
    add_prior_weights(pool, &table);
    const char *const effective[] = {"scheme=effective", "cost=3=2.5", NULL};
    const char *const tempered[] = {"temperature=2", NULL};
    ballast_result *classes, *sources;
    assert_ok(ctx, ballast_weigh_class(ctx, &table, effective, &classes) == BALLAST_OK);
    assert_ok(ctx, ballast_weigh_volume(ctx, &table, tempered, &sources) == BALLAST_OK);
    assert_near(entry(sources, "shares_after", 0) / entry(sources, "shares_after", 3),
                sqrt(entry(sources, "shares_before", 0) / entry(sources, "shares_before", 3)),
                1e-12);
    return finish(ctx, classes) + finish(ctx, sources);
}

static void class_and_volume_weights_give_equal_bits(void **state)
{
    (void)state;
    on_every_rank_count(weigh_groups, &(int64_t){10500});
    on_every_rank_count(weigh_groups, &(int64_t){300});
    on_every_kernel_set(weigh_groups, &(int64_t){10500});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_gives_equal_bits),
        cmocka_unit_test(many_classes_at_the_boundary_give_equal_bits),
        cmocka_unit_test(intervals_cover_the_truth_without_calibration),
        cmocka_unit_test(a_bad_prediction_on_one_rank_stops_all),
        cmocka_unit_test(class_and_volume_weights_give_equal_bits)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
