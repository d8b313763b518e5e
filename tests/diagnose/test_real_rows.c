/* Every job that holds rows out gives the same bits on rows that are copied, serial, weighted,
 * missing and full of junk, all at once. */
#include <math.h>

#include "base/random.h"
#include "model/trained.h"
#include "support/harness.h"

enum { ROWS = 900, COLUMNS = 3, WINDOW = 6, COPIED_FROM = 700 };

static int make_row(int64_t id, int columns, double *x, const void *argument)
{
    const int side = *(const int *)argument;
    const bl_stream stream = bl_stream_for((uint64_t)side, "test.rows");
    const int64_t own = id < COPIED_FROM ? id : id * 3 % COPIED_FROM;
    for (int j = 0; j < columns; j++) {
        x[j] = j == 0 ? side : 0;
        for (int back = 0; back < WINDOW; back++)
            x[j] += bl_random_normal(stream, own + back, j) / sqrt(WINDOW);
    }
    const int label = x[1] + bl_random_normal(stream, own, columns) > 0.8;
    x[1] = own % 11 == 0 ? NAN : x[1];
    x[0] = own == 5 ? 999 : x[0];
    return label;
}

static int make_quantity(int64_t id, int columns, double *x, const void *argument)
{
    double row[COLUMNS];
    make_row(id, COLUMNS, row, argument);
    x[columns - 1] = row[2];
    return 0;
}

static uint64_t digest_of(bl_context *ctx, ballast_status status, ballast_result **result)
{
    assert_ok(ctx, status == BALLAST_OK);
    const uint64_t digest = digest_result(ctx, *result) +
                            ((*result)->model ? digest_model(&(*result)->model->fitted) : 0);
    ballast_result_destroy(*result);
    return digest;
}

static uint64_t run_jobs(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_table source = make_table(pool, ROWS, COLUMNS, 2, BALLAST_FLOAT64, make_row, &(int){0});
    const bl_table target =
        make_table(pool, ROWS, COLUMNS, 2, BALLAST_FLOAT32, make_row, &(int){1});
    const bl_table quantity =
        make_table(pool, ROWS, 1, 0, BALLAST_FLOAT64, make_quantity, &(int){0});
    double *weight = BL_NEW(pool, double, source.rows.count);
    uint64_t *time = BL_NEW(pool, uint64_t, source.rows.count);
    for (int64_t row = 0; row < source.rows.count; row++) {
        const int64_t id = source.rows.first + row;
        weight[row] = id == 300 ? 1e5 : id % 9 == 0 ? -0.3 : 1;
        time[row] = (uint64_t)id / 2;
    }
    source.weight = weight;
    bl_table timed = source;
    timed.time = time;
    const char *const by_method[] = {"method=logistic", NULL}, *const by_learner[] = {
                                                                   "learner=logistic", NULL};
    const char *const remedies[] = {"learner=logistic", "remedies=over", "folds=2", NULL};
    ballast_result *r = NULL;
    uint64_t digest =
        digest_of(ctx, ballast_weigh_covariate(ctx, &source, &target, by_method, &r), &r);
    digest += digest_of(ctx, ballast_weigh_label(ctx, &source, &target, NULL, &r), &r);
    digest += digest_of(
        ctx, ballast_diagnose(ctx, &source, &target, NULL, &quantity, by_learner, &r), &r);
    digest += digest_of(
        ctx, ballast_train(ctx, &timed, (const char *const[]){"learner=boost", NULL}, &r), &r);
    return digest + digest_of(ctx, ballast_compare(ctx, &timed, remedies, &r), &r);
}

static void test_same_bits_on_any_ranks_and_kernels(void **state)
{
    (void)state;
    on_every_rank_count(run_jobs, NULL);
    on_every_kernel_set(run_jobs, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_same_bits_on_any_ranks_and_kernels)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
