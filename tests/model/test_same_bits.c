/* Every kind of model, its predictions and its metrics, through the public functions. */
#include <string.h>

#include "base/random.h"
#include "ensemble/ensemble.h"
#include "model/trained.h"
#include "support/harness.h"

typedef struct trial {
    int64_t rows;
    int classes;
    const char *options[5];
} trial;

static int rare_blob(int64_t id, int columns, double *values, const void *argument)
{
    int label = id % 16 < 2 ? (int)(id % 16 + 1) % *(const int *)argument : 0;
    for (int c = 0; c < columns; c++)
        values[c] = bl_random_normal(bl_stream_for(0, "test"), id, c) + 2.5 * (label == c + 1);
    return label;
}

static uint64_t train_and_apply(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const trial *given = argument;
    bl_table table = make_table(pool, given->rows, 3, given->classes, BALLAST_FLOAT32, rare_blob,
                                &given->classes);
    ballast_result *trained = NULL, *predicted = NULL, *measured = NULL;
    assert_ok(ctx, ballast_train(ctx, &table, given->options, &trained) == BALLAST_OK);
    const ballast_model *model = ballast_result_model(trained);
    assert_ok(ctx, ballast_predict(ctx, model, &table, NULL, &predicted) == BALLAST_OK &&
                       ballast_evaluate(ctx, model, &table, NULL, &measured) == BALLAST_OK);
    assert_true(ballast_result_number(measured, "roc_auc") > 0.75);
    uint64_t digest =
        digest_model(&model->fitted) ^ digest_result(ctx, predicted) ^ digest_result(ctx, measured);
    ballast_result_destroy(trained);
    ballast_result_destroy(predicted);
    ballast_result_destroy(measured);
    return digest;
}

static const trial trials[] = {
    {10000, 3, {"learner=logistic", "class-weight=balanced"}},
    {10000, 3, {"ensemble=easy", "learner=logistic", "members=2"}},
    {10000, 3, {"ensemble=cascade", "learner=logistic", "members=3"}},
    {10000, 2, {"ensemble=hard-negatives", "learner=logistic"}},
    {10000, 2, {"ensemble=rusboost", "members=5"}},
    {10000, 2, {"learner=isolation", "members=20", "class=0"}},
    {10000, 2, {"learner=one-class", "centres=24", "class=0"}},
};

static bool is_tried(const char *name)
{
    for (int i = 0; i < BL_COUNT(trials); i++)
        if (strcmp(strchr(trials[i].options[0], '=') + 1, name) == 0)
            return true;
    return false;
}

static void every_ensemble_has_a_trial(void **state)
{
    (void)state;
    for (int i = 0; bl_ensembles[i]; i++)
        assert_true(is_tried(bl_ensembles[i]->name));
}

static void on_any_ranks(void **state)
{
    (void)state;
    for (int i = 0; i < BL_COUNT(trials); i++)
        on_every_rank_count(train_and_apply, &trials[i]);
}

static void with_empty_ranks_and_on_any_kernels(void **state)
{
    (void)state;
    for (int i = 0; i < BL_COUNT(trials); i++) {
        trial small = trials[i];
        small.rows = 600;
        on_every_rank_count(train_and_apply, &small);
        on_every_kernel_set(train_and_apply, &small);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_ensemble_has_a_trial),
                                       cmocka_unit_test(on_any_ranks),
                                       cmocka_unit_test(with_empty_ranks_and_on_any_kernels)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
