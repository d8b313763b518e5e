#include "support/harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

#include "comm/collective.h"
#include "kernel/kernels.h"

/* Ranks that sit a case out sleep, and leave the cores to the others. */
static void wait_for_all(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    int done = 0;
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

/* Gives every rank the digest of the first `ranks`, which must agree on it. */
static uint64_t run_on(int ranks, const bl_kernels *kernels, distributed_case *run,
                       const void *argument)
{
    int rank = 0, size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    assert_true(ranks <= size);
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, rank, &comm);
    uint64_t digest = 0;
    if (rank < ranks) {
        bl_context *ctx = NULL;
        assert_int_equal(ballast_context_create(comm, &ctx), BALLAST_OK);
        if (kernels)
            ctx->kernels = kernels;
        bl_pool pool = {ctx, NULL};
        digest = run(ctx, &pool, argument);
        assert_ok(ctx, bl_agree(ctx));
        bl_pool_clear(&pool);
        ballast_context_destroy(ctx);
        MPI_Comm_free(&comm);
    }
    wait_for_all();
    uint64_t first = digest;
    MPI_Bcast(&first, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    if (rank < ranks && digest != first)
        fail_msg("rank %d of %d disagrees with rank 0", rank, ranks);
    return first;
}

void on_every_rank_count(distributed_case *run, const void *argument)
{
    const int counts[] = {3, 2, 4, 7};
    uint64_t alone = run_on(1, NULL, run, argument);
    for (int i = 0; i < (SANITIZED ? 1 : BL_COUNT(counts)); i++) {
        if (run_on(counts[i], NULL, run, argument) != alone)
            fail_msg("%d ranks give other bits than 1", counts[i]);
    }
}

void on_every_kernel_set(distributed_case *run, const void *argument)
{
    uint64_t fastest = run_on(2, bl_kernels_available(0), run, argument);
    for (int i = 1; bl_kernels_available(i); i++) {
        if (run_on(2, bl_kernels_available(i), run, argument) != fastest)
            fail_msg("%s gives other bits than %s", bl_kernels_available(i)->name,
                     bl_kernels_available(0)->name);
    }
}

void on_two_ranks(distributed_case *run, const void *argument)
{
    run_on(2, NULL, run, argument);
}

int run_distributed_tests(const struct CMUnitTest *tests, int count)
{
    int rank = 0;
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* cmocka prints its totals on standard error, where only one rank should. */
    if (rank > 0) {
        setenv("CMOCKA_MESSAGE_OUTPUT", "TAP", 1);
        if (!freopen("/dev/null", "w", stdout))
            return EXIT_FAILURE;
    }
    int failed = _cmocka_run_group_tests("ballast", tests, (size_t)count, NULL, NULL);
    MPI_Finalize();
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

void fail_at(const bl_context *ctx, const char *file, int line)
{
    fprintf(stderr, "%s:%d: rank %d of %d: %s\n", file, line, ctx->rank, ctx->ranks, ctx->message);
    abort();
}

void assert_failure(bl_context *ctx, ballast_status status, const char *words)
{
    assert_false(bl_agree(ctx));
    if (ctx->status != status || !strstr(ctx->message, words)) {
        fprintf(stderr, "expected status %d with '%s', got %d\n", status, words, ctx->status);
        fail_at(ctx, __FILE__, __LINE__);
    }
    bl_recover(ctx);
}

void assert_near(double actual, double expected, double tolerance)
{
    if (fabs(actual - expected) <= tolerance)
        return;
    fprintf(stderr, "%.17g is not within %g of %.17g\n", actual, tolerance, expected);
    fail();
}

uint64_t digest_bytes(const void *bytes, size_t size)
{
    return XXH64(bytes, size, 0);
}

uint64_t digest_rows(bl_context *ctx, bl_layout rows, const void *records, size_t size)
{
    uint64_t digest = 0;
    for (int64_t row = 0; row < rows.count; row++)
        digest +=
            XXH64((const char *)records + (size_t)row * size, size, (uint64_t)(rows.first + row));
    assert_ok(ctx, bl_allreduce(ctx, &digest, 1, BL_SUM_INT64));
    return digest;
}

uint64_t digest_result(bl_context *ctx, const bl_result *result)
{
    char *summary = json_dumps(result->summary, 0);
    uint64_t digest = digest_bytes(summary, strlen(summary));
    free(summary);
    for (int i = 0; i < result->array_count; i++) {
        const bl_array *array = &result->arrays[i];
        size_t size = bl_type_size(array->type) * (size_t)BL_MAX(1, array->columns);
        digest = 31 * digest + digest_rows(ctx, array->rows, array->values, size);
    }
    return digest;
}

bl_table make_table(bl_pool *pool, int64_t rows, int columns, int classes, ballast_type type,
                    row_maker *make, const void *argument)
{
    bl_table table = {.rows = bl_layout_of(pool->ctx, rows), .columns = columns, .type = type};
    void *values = bl_alloc(pool, table.rows.count, bl_row_bytes(&table));
    double *made = BL_NEW(pool, double, columns);
    int32_t *label = BL_NEW(pool, int32_t, table.rows.count);
    const char **names = BL_NEW(pool, const char *, classes);
    table.column = BL_NEW(pool, bl_column, columns);
    assert_ok(pool->ctx, bl_ok(pool->ctx));
    for (int c = 0; c < classes; c++)
        names[c] = bl_format(pool, "%d", c);
    for (int64_t row = 0; row < table.rows.count; row++) {
        label[row] = make(table.rows.first + row, columns, made, argument);
        for (int c = 0; c < columns; c++) {
            if (type == BALLAST_FLOAT32)
                ((float *)values)[row * columns + c] = (float)made[c];
            else
                ((double *)values)[row * columns + c] = made[c];
        }
    }
    table.values = values;
    table.label = classes > 0 ? label : NULL;
    table.classes = (bl_classes){classes, names, true};
    return table;
}

uint64_t digest_model(const bl_model *model)
{
    uint64_t digest = 0;
    for (int64_t i = 0; i < model->array_count; i++) {
        const bl_model_array *array = &model->arrays[i];
        digest = 31 * digest + digest_bytes(array->values, (size_t)(array->rows * array->columns) *
                                                               bl_type_size(array->type));
    }
    return digest;
}
