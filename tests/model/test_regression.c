/* Every learner on a continuous label, through the public functions. */
#include <math.h>

#include "base/random.h"
#include "model/trained.h"
#include "support/harness.h"

typedef struct trial {
    int64_t rows;
    int columns;
    double most_rmse; /* the noise has an sd of 1, and the label one of 4.6 */
    const char *options[4];
} trial;

static int normal_row(int64_t id, int columns, double *values, const void *argument)
{
    (void)argument;
    for (int c = 0; c < columns; c++)
        values[c] = bl_random_normal(bl_stream_for(0, "test"), id, c);
    return 0;
}

/* Far from 0, where float32 has no fractions. A tenth of the rows are junk, and weigh nothing. */
static bl_table prices(bl_pool *pool, const trial *given)
{
    bl_table table =
        make_table(pool, given->rows, given->columns, 0, BALLAST_FLOAT32, normal_row, NULL);
    double *response = BL_NEW(pool, double, table.rows.count);
    double *weight = BL_NEW(pool, double, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++) {
        const int64_t id = table.rows.first + row;
        const double bent = bl_value(&table, row, 1);
        weight[row] = id % 10 ? 0.5 + (double)(id % 3) : 0;
        response[row] = id % 10 ? 1e9 + 4 * bl_value(&table, row, 0) + 1.5 * bent * bent +
                                      bl_random_normal(bl_stream_for(0, "noise"), id, 0)
                                : -1e30;
    }
    table.response = response;
    table.weight = weight;
    return table;
}

static uint64_t train_and_apply(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const trial *given = argument;
    const bl_table table = prices(pool, given);
    ballast_result *trained = NULL, *predicted = NULL, *measured = NULL;
    assert_ok(ctx, ballast_train(ctx, &table, given->options, &trained) == BALLAST_OK);
    const ballast_model *model = ballast_result_model(trained);
    assert_ok(ctx, ballast_predict(ctx, model, &table, NULL, &predicted) == BALLAST_OK &&
                       ballast_evaluate(ctx, model, &table, NULL, &measured) == BALLAST_OK);
    assert_true(ballast_result_number(measured, "rmse") < given->most_rmse);
    assert_true(fabs(ballast_result_number(measured, "bias")) < 0.2);
    const uint64_t digest =
        digest_model(&model->fitted) ^ digest_result(ctx, predicted) ^ digest_result(ctx, measured);
    ballast_result_destroy(trained);
    ballast_result_destroy(predicted);
    ballast_result_destroy(measured);
    return digest;
}

static void on_any_ranks_and_kernels(void **state)
{
    (void)state;
    static const trial trials[] = {{600, 3, 1.1, {"learner=squares"}},
                                   {2100, 3, 1.2, {"learner=boost", "trees=20", "rate=0.3"}}};
    for (int i = 0; i < BL_COUNT(trials); i++) {
        on_every_rank_count(train_and_apply, &trials[i]);
        on_every_kernel_set(train_and_apply, &trials[i]);
    }
    on_both_transports(train_and_apply, &(trial){2100, 3, 1.2, {"learner=mlp", "width=16"}});
}

static void with_trees_on_samples(void **state)
{
    (void)state;
    if (!SANITIZED)
        on_both_transports(train_and_apply,
                           &(trial){70000, 20, 1.2, {"learner=boost", "trees=12", "rate=0.3"}});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(on_any_ranks_and_kernels),
                                       cmocka_unit_test(with_trees_on_samples)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
