#include "support/harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

#include "comm/collective.h"
#include "kernel/kernels.h"

/* Ranks that sit a case out sleep, ever longer, and leave the cores to the others. */
static void wait_for_all(void)
{
    const double start = MPI_Wtime();
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    int done = 0;
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done) {
        const double seconds = fmin(0.001 + (MPI_Wtime() - start) / 16, 0.02);
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * seconds)}, NULL);
    }
}

typedef struct trial {
    distributed_case *run;
    const void *argument;
    const bl_kernels *kernels; /* or NULL, for the fastest */
    uint64_t digest;           /* set by rank 0 */
} trial;

static bool in_turns;

void cases_call_hdf5(void)
{
    in_turns = true;
}

static ballast_status run_rank(bl_context *ctx, void *user)
{
    trial *test = user;
    if (test->kernels)
        ctx->kernels = test->kernels;
    bl_pool pool = {ctx, NULL};
    if (in_turns)
        bl_take_turns(ctx, true);
    uint64_t digest = test->run(ctx, &pool, test->argument), first = digest;
    if (in_turns)
        bl_take_turns(ctx, false);
    assert_ok(ctx, bl_broadcast(ctx, &first, sizeof first, 0));
    if (digest != first)
        fail_msg("rank %d of %d disagrees with rank 0", ctx->rank, ctx->ranks);
    if (ctx->rank == 0)
        test->digest = digest;
    bl_pool_clear(&pool);
    return BALLAST_OK;
}

static uint64_t share_digest(trial *test)
{
    wait_for_all();
    MPI_Bcast(&test->digest, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    return test->digest;
}

static uint64_t run_on(int ranks, const bl_kernels *kernels, distributed_case *run,
                       const void *argument)
{
    int rank = 0, size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    assert_true(ranks <= size);
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, rank, &comm);
    trial test = {run, argument, kernels};
    if (rank < ranks) {
        bl_context *ctx = NULL;
        assert_int_equal(ballast_context_create(comm, &ctx), BALLAST_OK);
        run_rank(ctx, &test);
        ballast_context_destroy(ctx);
        MPI_Comm_free(&comm);
    }
    return share_digest(&test);
}

uint64_t on_processes(int ranks, distributed_case *run, const void *argument)
{
    return run_on(ranks, NULL, run, argument);
}

bool is_first_process(void)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == 0;
}

uint64_t on_threads(int ranks, distributed_case *run, const void *argument)
{
    trial test = {run, argument};
    if (is_first_process())
        assert_int_equal(ballast_run_on_threads(ranks, run_rank, &test), BALLAST_OK);
    return share_digest(&test);
}

void on_both_transports(distributed_case *run, const void *argument)
{
    const uint64_t processes = on_processes(2, run, argument);
    if (on_threads(3, run, argument) != processes)
        fail_msg("3 threads give other bits than 2 processes");
}

void on_every_rank_count(distributed_case *run, const void *argument)
{
    const int counts[] = {SANITIZED ? 3 : 2, 4, 7};
    const uint64_t alone = (SANITIZED ? on_threads : on_processes)(1, run, argument);
    if (!SANITIZED && on_threads(3, run, argument) != alone)
        fail_msg("3 threads give other bits than 1 process");
    for (int i = 0; i < (SANITIZED ? 1 : BL_COUNT(counts)); i++) {
        if (on_processes(counts[i], run, argument) != alone)
            fail_msg("%d processes give other bits than 1 rank", counts[i]);
    }
}

void on_every_kernel_set(distributed_case *run, const void *argument)
{
    uint64_t fastest = run_on(2, bl_kernels_available(0), run, argument);
    for (int i = 1; bl_kernels_available(i); i++) {
        /* A set that only adds integer products to the next is left to test_kernel_tile. */
        const bl_kernels *next = bl_kernels_available(i + 1);
        if (next && next->matrix == bl_kernels_available(i)->matrix)
            continue;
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
    /* A failed assertion would otherwise jump, which it cannot do from another thread. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    /* cmocka prints its totals on standard error, where only one rank should. */
    if (!is_first_process()) {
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
