/* Logistic regression, and through it stored models. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "comm/collective.h"
#include "learn/calibrate.h"
#include "learn/crossfit.h"
#include "learn/task.h"
#include "stats/sum.h"
#include "support/harness.h"

enum { CATEGORY = 3, COLUMNS = 5 };

/* Class c's true logit. The fourth column is a category whose effect is not monotone. */
static double true_logit(const double *x, int c)
{
    return c == 0 ? 0 : sin(c) * x[0] + cos(c) * (x[1] - x[0]) * 3 + (x[CATEGORY] == c % 4);
}

/* Two correlated columns, a noise column with wild values, a category and a constant. */
static int make_row(int64_t id, int columns, double *x, const void *argument)
{
    const bl_stream stream = bl_stream_for(3, "logistic");
    const int classes = *(const int *)argument;
    for (int j = 0; j < columns; j++)
        x[j] = bl_random_normal(stream, id, j);
    x[1] = x[0] + x[1] / 4;
    x[2] = id % 700 == 0 ? 1e30 : x[2];
    x[CATEGORY] = (double)bl_random_below(stream, id, 10, 4);
    x[4] = 0.1;
    int label = 0;
    double best = -INFINITY;
    for (int c = 0; c < classes; c++) {
        double noisy = true_logit(x, c) - log(-log(bl_random_uniform(stream, id, 20 + c)));
        label = noisy > best ? c : label;
        best = fmax(best, noisy);
    }
    return label;
}

static bl_table make_rows(bl_pool *pool, int64_t rows, int classes)
{
    bl_table table = make_table(pool, rows, COLUMNS, classes, BALLAST_FLOAT64, make_row, &classes);
    bl_column *column = BL_NEW(pool, bl_column, COLUMNS);
    column[CATEGORY].categorical = true;
    table.column = column;
    return table;
}

/* The mean divergence of the predicted probabilities from the true ones. */
static double divergence(bl_context *ctx, bl_pool *pool, const bl_table *table,
                         const double *logits)
{
    const int classes = table->classes.count;
    const int64_t rows = table->rows.count;
    double *predicted = BL_NEW(pool, double, rows *classes), *terms = BL_NEW(pool, double, rows);
    bl_probabilities(ctx, logits, rows, classes, predicted);
    for (int64_t row = 0; row < rows; row++) {
        const double *x = (const double *)table->values + row * COLUMNS;
        double total = 0;
        for (int c = 0; c < classes; c++)
            total += exp(true_logit(x, c));
        for (int c = 0; c < classes; c++) {
            const double truth = exp(true_logit(x, c)) / total;
            terms[row] += truth * log(truth / predicted[row * classes + c]);
        }
    }
    return bl_sum_all(ctx, terms, rows) / (double)table->rows.total;
}

static uint64_t recover_truth(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const int classes = *(const int *)argument, outputs = bl_outputs(classes);
    const bl_table table = make_rows(pool, 10000, classes), other = make_rows(pool, 600, classes);
    const bl_training training = {&bl_logistic_learner, 5};
    bl_fit scores;
    assert_ok(ctx, bl_crossfit(ctx, pool, &training, &table, &scores));
    const double *averaged = bl_predict(ctx, pool, &scores.model, &other, NULL);
    /* A converged fit of p parameters on n rows is p / 2n from the truth on average. */
    const double expected = 7.0 * (classes - 1) / (2 * 8000);
    assert_true(divergence(ctx, pool, &table, scores.held_out[0]) < 3 * expected);
    assert_true(divergence(ctx, pool, &other, averaged) < 3 * expected);
    return digest_rows(ctx, table.rows, scores.held_out[0], (size_t)outputs * sizeof(double)) +
           digest_rows(ctx, other.rows, averaged, (size_t)outputs * sizeof(double));
}

static void test_fits_the_true_model_with_equal_bits(void **state)
{
    (void)state;
    for (int classes = 2; classes <= 4; classes += 2) {
        on_every_rank_count(recover_truth, &classes);
        on_every_kernel_set(recover_truth, &classes);
    }
}

/* Each class has its own corner of a cube, so the classes are separable. */
static int make_corner(int64_t id, int columns, double *x, const void *argument)
{
    const int label = (int)(id % *(const int *)argument);
    for (int j = 0; j < columns; j++)
        x[j] = (label >> j & 1) + 0.1 * bl_random_uniform(bl_stream_for(0, "corner"), id, j);
    return label;
}

static uint64_t separate_corners(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const int classes = *(const int *)argument;
    const bl_table table =
        make_table(pool, 4000, 10, classes, BALLAST_FLOAT32, make_corner, argument);
    bl_fit scores;
    assert_ok(ctx,
              bl_crossfit(ctx, pool, &(bl_training){&bl_logistic_learner, 2}, &table, &scores));
    double *probability = BL_NEW(pool, double, table.rows.count *classes);
    bl_probabilities(ctx, scores.held_out[0], table.rows.count, classes, probability);
    for (int64_t row = 0; row < table.rows.count; row++) {
        const double *own = probability + row * classes;
        for (int c = 0; c < classes; c++)
            assert_true(c == table.label[row] || own[c] < own[table.label[row]]);
    }
    return 0;
}

static void test_separable_classes_up_to_the_limit(void **state)
{
    (void)state;
    on_two_ranks(separate_corners, &(int){2});
    on_two_ranks(separate_corners, &(int){BL_MAX_LEARNED_CLASSES});
}

static int make_coin(int64_t id, int columns, double *x, const void *argument)
{
    (void)columns, (void)argument;
    x[0] = (double)(id % 2);
    return id % 10 < (id % 2 ? 6 : 1);
}

/* So many rows that the search starts on a part of them. */
static uint64_t fit_many_rows(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table table = make_table(pool, 140000, 1, 2, BALLAST_FLOAT32, make_coin, NULL);
    bl_task task, sample;
    bl_fit fit;
    assert_ok(ctx, bl_label_task(ctx, pool, &(bl_training){.folds = 1}, &table, &task));
    assert_ok(ctx, bl_fit_task(ctx, pool, &bl_logistic_learner, &task, &fit));
    assert_near(fit.held_out[0][0], log(1.0 / 4), 1e-3);
    assert_near(fit.held_out[0][1], log(3.0 / 2), 1e-3);

    bl_class_balance balance;
    assert_ok(ctx, bl_sample_task(ctx, pool, &task, 10000, &sample));
    assert_ok(ctx, bl_class_balance_of(ctx, pool, &sample, &balance));
    assert_near(balance.magnitude, 10000, 1e-6);
    assert_near(balance.logit[0], log(4.0 / 6), 0.08);
    return digest_rows(ctx, table.rows, fit.held_out[0], sizeof(double)) +
           digest_rows(ctx, sample.part[0].table->rows, sample.part[0].label, sizeof(int32_t));
}

static void test_large_tables_and_their_samples(void **state)
{
    (void)state;
    on_every_rank_count(fit_many_rows, NULL);
}

/* One fit on all rows learns, held-out logits are the model's own, and a model
 * that lacks an array is refused. */
static uint64_t reuse_model(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const bl_training *training = argument;
    const bl_table table = make_rows(pool, 1500, 3);
    bl_task task;
    bl_fit fit;
    assert_ok(ctx, bl_label_task(ctx, pool, training, &table, &task));
    assert_ok(ctx, bl_fit_task(ctx, pool, training->learner, &task, &fit));
    const double *again = bl_predict(ctx, pool, &fit.model, &table, task.part[0].fold);
    assert_memory_equal(again, fit.held_out[0], (size_t)table.rows.count * 3 * sizeof *again);
    assert_true(divergence(ctx, pool, &table, again) < 0.03);

    fit.model.arrays[0].name = "other";
    assert_null(bl_predict(ctx, pool, &fit.model, &table, NULL));
    assert_failure(ctx, BALLAST_ERR_INPUT, "damaged");
    return 0;
}

static void test_models_predict_from_their_arrays(void **state)
{
    (void)state;
    on_two_ranks(reuse_model, &(bl_training){&bl_squares_learner, 1});
    on_two_ranks(reuse_model, &(bl_training){&bl_auto_learner, 1});
    on_two_ranks(reuse_model, &(bl_training){&bl_auto_learner, 3});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_fits_the_true_model_with_equal_bits),
                                       cmocka_unit_test(test_separable_classes_up_to_the_limit),
                                       cmocka_unit_test(test_large_tables_and_their_samples),
                                       cmocka_unit_test(test_models_predict_from_their_arrays)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
