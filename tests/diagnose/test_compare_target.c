/* Comparing weights for a target: equal bits, and the estimates against the target's own loss. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/random.h"
#include "support/harness.h"

/* The label is whether x^2 + noise > 1. No line fits that, but one fits around the target. */
static int make_row(int64_t id, int columns, double *x, const void *argument)
{
    const double shift = *(const double *)argument;
    const bl_stream stream = bl_stream_for(shift != 0, "compare.target");
    x[0] = shift + (shift != 0 ? 0.5 : 1) * bl_random_normal(stream, id, 0);
    x[columns - 1] = id % 100 == 3 ? NAN : bl_random_normal(stream, id, 1);
    return x[0] * x[0] + 0.5 * bl_random_normal(stream, id, 2) > 1;
}

static bl_table table_of(bl_pool *pool, int64_t rows, double shift)
{
    return make_table(pool, rows, 2, 2, BALLAST_FLOAT32, make_row, &shift);
}

static ballast_result *run(bl_context *ctx, const char *job, ballast_inputs inputs,
                           const char *const *options)
{
    ballast_result *result = NULL;
    assert_ok(ctx, ballast_run(ctx, job, &inputs, options, &result) == BALLAST_OK);
    return result;
}

static ballast_result *compare(bl_context *ctx, const bl_table *source, const bl_table *target)
{
    return run(
        ctx, "compare", (ballast_inputs){source, target},
        (const char *[]){"learner=logistic", "method=squares", "missing=drop", "repeats=1", NULL});
}

static double score_of(const ballast_result *result, const char *remedy)
{
    const json_t *ranking = json_object_get(result->summary, "ranking");
    for (size_t i = 0; i < json_array_size(ranking); i++)
        if (strcmp(bl_text_at(json_array_get(ranking, i), "remedy"), remedy) == 0)
            return bl_number_at(json_array_get(ranking, i), "mean");
    return NAN;
}

static double true_loss(bl_context *ctx, bl_table source, const bl_table *target, const char *power)
{
    ballast_result *weights = run(ctx, "weigh covariate", (ballast_inputs){&source, target},
                                  (const char *[]){"method=squares", power, NULL});
    source.weight = bl_result_find(weights, "weight")->values;
    ballast_result *trained =
        run(ctx, "train", (ballast_inputs){&source}, (const char *[]){"learner=logistic", NULL});
    ballast_result *tested =
        run(ctx, "evaluate", (ballast_inputs){target, .model = trained->model}, NULL);
    const double loss = ballast_result_number(tested, "log_loss");
    ballast_result_destroy(tested);
    ballast_result_destroy(trained);
    ballast_result_destroy(weights);
    return loss;
}

static uint64_t estimate_the_loss(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table source = table_of(pool, 4000, 0), target = table_of(pool, 4000, 1);
    ballast_result *result = compare(ctx, &source, &target);
    assert_string_equal(bl_text_at(result->summary, "recommended"), "full");
    assert_near(score_of(result, "full"), true_loss(ctx, source, &target, "power=1"), 0.03);
    assert_near(score_of(result, "tempered"), true_loss(ctx, source, &target, "power=0.5"), 0.03);
    assert_near(score_of(result, "none"), true_loss(ctx, source, &target, "power=0.001"), 0.03);
    ballast_result_destroy(result);
    return 0;
}

static uint64_t advise_against_weights(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table source = table_of(pool, 600, 0), far = table_of(pool, 300, 9);
    ballast_result *result = compare(ctx, &source, &far);
    assert_string_equal(bl_text_at(result->summary, "recommended"), "none");
    assert_non_null(strstr(ballast_result_verdict(result), "barely overlap"));
    ballast_result_destroy(result);

    ballast_run(ctx, "compare", &(ballast_inputs){&source, &far},
                (const char *[]){"remedies=none,smote", NULL}, &result);
    assert_failure(ctx, BALLAST_ERR_INPUT, "cannot have 'smote'");
    ballast_compare(ctx, &source, (const char *[]){"method=boost", NULL}, &result);
    assert_failure(ctx, BALLAST_ERR_INPUT, "weights for a target");
    return 0;
}

static void test_advice(void **state)
{
    (void)state;
    on_two_ranks(estimate_the_loss, NULL);
    on_two_ranks(advise_against_weights, NULL);
}

/* The target has labels only on some rank counts, which must leave no trace. */
static uint64_t compare_blindly(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table source = table_of(pool, 900, 0);
    bl_table target = table_of(pool, 300, 1);
    target.label = ctx->ranks % 2 ? NULL : target.label;
    ballast_result *result = compare(ctx, &source, &target);
    const uint64_t digest = digest_result(ctx, result);
    ballast_result_destroy(result);
    return digest;
}

static void test_same_bits_without_target_labels(void **state)
{
    (void)state;
    on_every_rank_count(compare_blindly, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_advice),
                                       cmocka_unit_test(test_same_bits_without_target_labels)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
