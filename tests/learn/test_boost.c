#include <math.h>

#include "base/random.h"
#include "comm/collective.h"
#include "learn/bins.h"
#include "learn/boost.h"
#include "learn/calibrate.h"
#include "learn/crossfit.h"
#include "learn/tasks.h"
#include "learn/tree_split.h"
#include "support/harness.h"

static const double *one_stump(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    const bl_task task = task_of(pool, table, 1, false);
    bl_model model;
    assert_ok(ctx, bl_boost_fit(ctx, pool, &task, (bl_boost_settings){1, 1, 0.25}, &model));
    const double *logits = bl_predict(ctx, pool, &model, table, NULL);
    assert_ok(ctx, logits);
    return logits;
}

typedef enum kind { THRESHOLD, MISSING_HIGH, MISSING_LOW, MISSING_ALONE, CATEGORIES, KINDS } kind;

/* The classes alternate, and one split of the second column separates them. */
static int make_separable(int64_t id, int columns, double *values, const void *argument)
{
    (void)columns;
    const int label = (int)(id % 2);
    const double level = floor(50 * uniform(id, 1)), gap = id % 3 ? NAN : -INFINITY;
    const double by_kind[KINDS] = {[THRESHOLD] = 50 * label + level,
                                   [MISSING_HIGH] = label && level < 9 ? gap : 50 * label + level,
                                   [MISSING_LOW] = !label && level < 9 ? gap : 50 * label + level,
                                   [MISSING_ALONE] = label ? gap : level,
                                   [CATEGORIES] = 2 * level + label};
    values[0] = uniform(id, 0);
    values[1] = by_kind[*(const kind *)argument];
    return label;
}

/* Each leaf has n / 2 rows of gradient 1/2 and curvature 1/4, and a ridge of sqrt(n / 2) / 6. */
static uint64_t split_once(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const double half = 5000, step = 0.25 * (half / 2) / (half / 4 + sqrt(half) / 6);
    uint64_t digest = 0;
    for (kind k = THRESHOLD; k < KINDS; k++) {
        bl_table table = make_table(pool, 10000, 2, 2, BALLAST_FLOAT64, make_separable, &k);
        const bl_column columns[] = {{0}, {.categorical = k == CATEGORIES}};
        table.column = columns;
        const double *logits = one_stump(ctx, pool, &table);
        for (int64_t row = 0; row < table.rows.count; row++)
            assert_near(logits[row], table.label[row] ? step : -step, 1e-6);
        digest += digest_rows(ctx, table.rows, logits, sizeof *logits);
    }
    return digest;
}

static void a_stump_takes_the_newton_step_on_numbers_gaps_and_categories(void **state)
{
    (void)state;
    on_every_rank_count(split_once, NULL);
}

static int make_bit(int64_t id, int columns, double *values, const void *argument)
{
    (void)columns, (void)argument;
    values[0] = id < 100;
    return (int)(id % 2);
}

static uint64_t cancel_a_class(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_table table = make_table(pool, 1000, 1, 2, BALLAST_FLOAT32, make_bit, NULL);
    double *weight = BL_NEW(pool, double, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++)
        weight[row] = bl_value(&table, row, 0) && table.label[row] ? -1 : 1;
    table.weight = weight;
    const double *logits = one_stump(ctx, pool, &table);
    for (int64_t row = 0; row < table.rows.count; row++)
        assert_near(logits[row], log(400.0 / 500), 1e-6);
    return 0;
}

static void no_leaf_has_a_class_of_negative_net_weight(void **state)
{
    (void)state;
    on_two_ranks(cancel_a_class, NULL);
}

/* Continuous; mostly zeros; neighbouring doubles; 400 categories, of which 0 is common. */
static int make_awkward(int64_t id, int columns, double *values, const void *argument)
{
    (void)columns, (void)argument;
    values[0] = 1e300 * (2 * uniform(id, 0) - 1);
    values[1] = id % 10 ? 0 : uniform(id, 1);
    values[2] = 1 + (double)(id % 5) * 0x1p-52;
    values[3] = id % 2 ? 0 : floor(400 * uniform(id, 2));
    return 0;
}

static int bin_by_definition(const bl_bins *bins, int column, double value)
{
    const double *marks = bins->mark + bins->mark_start[column];
    int count = bins->mark_start[column + 1] - bins->mark_start[column], at = 0;
    while (at < count && (bins->categorical[column] ? marks[at] != value : marks[at] < value))
        at++;
    return 1 + at;
}

static uint64_t cut_columns(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    static const bl_column columns[] = {{0}, {0}, {0}, {.categorical = true}};
    bl_table table = make_table(pool, 10000, 4, 2, BALLAST_FLOAT64, make_awkward, NULL);
    table.column = columns;
    const bl_task task = task_of(pool, &table, 1, false);
    bl_bins bins;
    assert_ok(ctx, bl_bins_fit(ctx, pool, &task, 50, &bins));
    const int32_t *start = bins.mark_start;
    assert_int_equal(start[1], 50);
    assert_true(bins.mark[0] < -0.99e300 && bins.mark[49] > 0.99e300);
    assert_in_range(start[2] - start[1], 40, 50);
    assert_int_equal(start[3] - start[2], 4);
    assert_int_equal(start[4] - start[3], BL_MAX_MARKS);
    assert_true(bins.mark[start[3]] == 0);

    for (int64_t row = 0; row < table.rows.count; row++) {
        uint8_t found[4];
        bl_bin_rows(&bins, &table, &row, 1, found, 1);
        for (int c = 0; c < 4; c++)
            assert_int_equal(found[c], bin_by_definition(&bins, c, bl_value(&table, row, c)));
        assert_int_equal(found[2], 1 + (table.rows.first + row) % 5);
    }
    return digest_bytes(bins.mark, (size_t)start[4] * sizeof *bins.mark);
}

static void bins_resolve_tails_ties_and_common_categories(void **state)
{
    (void)state;
    on_every_rank_count(cut_columns, NULL);
}

static int make_noise(int64_t id, int columns, double *values, const void *argument)
{
    for (int c = 0; c < columns; c++)
        values[c] = bl_random_normal(bl_stream_for(0, argument), id, c);
    return 0;
}

/* Means over the source of (logit > 0) and of (calibrated ratio - 1)^2. */
static void judge(bl_context *ctx, const bl_table *source, const double *logits, bl_affine affine,
                  double *mistaken, double *squared_error)
{
    int64_t sums[2] = {0};
    for (int64_t row = 0; row < source->rows.count; row++) {
        sums[0] += logits[row] > 0;
        sums[1] += llround(1e9 * pow(expm1(affine.slope * logits[row] + affine.offset), 2));
    }
    assert_ok(ctx, bl_total(ctx, sums, 2));
    *mistaken = (double)sums[0] / (double)source->rows.total;
    *squared_error = 1e-9 * (double)sums[1] / (double)source->rows.total;
}

static uint64_t overfit_noise(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table sides[] = {make_table(pool, 1000, 10, 0, BALLAST_FLOAT32, make_noise, "source"),
                              make_table(pool, 1000, 10, 0, BALLAST_FLOAT32, make_noise, "target")};
    const bl_training training = {&bl_boost_learner, 5};
    bl_task task;
    bl_model model;
    assert_ok(ctx, bl_domain_task(ctx, pool, &training, &sides[0], &sides[1], &task));
    assert_ok(ctx, bl_boost_fit(ctx, pool, &task, (bl_boost_settings){50, 8, 0.1}, &model));
    double *held_out[BL_MAX_PARTS], mistaken, squared_error;
    for (int p = 0; p < 2; p++)
        held_out[p] = bl_predict(ctx, pool, &model, &sides[p], task.part[p].fold);
    bl_affine affine;
    assert_ok(ctx, bl_calibrate_affine(ctx, &task, held_out, &affine));
    judge(ctx, &sides[0], held_out[0], affine, &mistaken, &squared_error);
    assert_near(mistaken, 0.5, 0.06);
    assert_true(sqrt(squared_error) < 0.15);

    const double *in_sample = bl_predict(ctx, pool, &model, &sides[0], NULL);
    judge(ctx, &sides[0], in_sample, affine, &mistaken, &squared_error);
    assert_true(mistaken < 0.1);
    return 0;
}

static void trees_that_memorise_noise_give_even_weights_out_of_fold(void **state)
{
    (void)state;
    on_two_ranks(overfit_noise, NULL);
}

/* A first column of three values tells the class, but for every fifth row, and the others are
 * noise. */
static int make_three_groups(int64_t id, int columns, double *values, const void *argument)
{
    (void)argument;
    for (int c = 0; c < columns; c++)
        values[c] = (double)(c ? (id * c * 7919 + id / 97) % 2 : id % 3);
    return (int)((id + (id % 5 == 0)) % 3);
}

/* The table has cells enough for splits to be found on samples. */
static uint64_t fit_on_samples(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table table = make_table(pool, 36000, 64, 3, BALLAST_FLOAT32, make_three_groups, NULL);
    const bl_task task = task_of(pool, &table, 2, false);
    bl_model model;
    assert_ok(ctx, bl_boost_fit(ctx, pool, &task, (bl_boost_settings){12, 2, 0.5}, &model));
    const double *logits = bl_predict(ctx, pool, &model, &table, task.part->fold);
    assert_ok(ctx, logits);
    for (int64_t row = 0; row < table.rows.count; row++) {
        const double *own = logits + 3 * row;
        assert_near(exp(own[(int)bl_value(&table, row, 0)]) /
                        (exp(own[0]) + exp(own[1]) + exp(own[2])),
                    0.8, 0.06);
    }
    return digest_rows(ctx, table.rows, logits, 3 * sizeof *logits);
}

static void samples_lead_to_the_true_shares_with_equal_bits(void **state)
{
    (void)state;
    on_every_rank_count(fit_on_samples, NULL);
}

/* The second column is the first in reverse, so that their best cuts tie but for rounding. */
static void a_split_has_the_sums_of_the_bins_that_it_sends_right(void **state)
{
    (void)state;
    enum { MARKS = 3, BINS = MARKS + 2 };
    const bl_bins bins = {2, (uint8_t[2]){0}, (int32_t[]){0, MARKS, 2 * MARKS}};
    const bl_stream stream = bl_stream_for(1, "ties");
    for (int trial = 0; trial < 2000; trial++) {
        bl_pair histogram[2][BINS] = {0}, right = {0, 0};
        for (int bin = 1; bin < BINS; bin++)
            histogram[0][bin] = histogram[1][BINS - bin] =
                (bl_pair){bl_random_below(stream, trial, bin, 1 << 30) - (1 << 29),
                          bl_random_below(stream, trial, BINS + bin, 1 << 30) + 1};
        bl_tree_split split;
        bl_best_split(&(bl_split_rule){&bins, 1, 0.1, 1, bl_kernels_available(0)->histogram},
                      histogram[0], &split);
        assert_true(split.found);
        for (int bin = 0; bin < BINS; bin++)
            if (split.right[0] >> bin & 1)
                right += histogram[split.column][bin];
        assert_int_equal(split.sum[1][BL_GRADIENT], right[BL_GRADIENT]);
        assert_int_equal(split.sum[1][BL_CURVATURE], right[BL_CURVATURE]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stump_takes_the_newton_step_on_numbers_gaps_and_categories),
        cmocka_unit_test(a_split_has_the_sums_of_the_bins_that_it_sends_right),
        cmocka_unit_test(samples_lead_to_the_true_shares_with_equal_bits),
        cmocka_unit_test(no_leaf_has_a_class_of_negative_net_weight),
        cmocka_unit_test(bins_resolve_tails_ties_and_common_categories),
        cmocka_unit_test(trees_that_memorise_noise_give_even_weights_out_of_fold)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
