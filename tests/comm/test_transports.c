/* Each operation against what a rank can work out alone, on processes and on threads. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "base/random.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "comm/groups.h"
#include "support/harness.h"

enum { MANY = 256 };

static int64_t value_of(int rank, int64_t i)
{
    return (int64_t)((uint64_t)(rank + 1) * 2654435761U * (uint64_t)(i + 3) % 251) - 100;
}

/* Every third rank has nothing. */
static int64_t count_of(int rank, int peer)
{
    return rank % 3 == 1 ? 0 : (rank + 2 * peer + 1) % 4;
}

#define CHECK_REDUCTION(type, reduction, combined)                                                 \
    do {                                                                                           \
        void *values = BL_NEW(pool, type, count);                                                  \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((type *)values)[i] = (type)value_of(ctx->rank, i);                                    \
        assert_ok(ctx, bl_allreduce(ctx, values, count, reduction));                               \
        for (int64_t i = first_checked; i < count; i += ctx->ranks) {                              \
            type a = (type)value_of(0, i);                                                         \
            for (int rank = 1; rank < ctx->ranks; rank++) {                                        \
                const type b = (type)value_of(rank, i);                                            \
                a = (combined);                                                                    \
            }                                                                                      \
            assert_true(((type *)values)[i] == a);                                                 \
        }                                                                                          \
        digest += digest_bytes(values, (size_t)count * sizeof(type));                              \
    } while (0)

/* The ranks share out the checks, and the harness sees to it that all got the same. */
static uint64_t reduces(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const int64_t count = *(const int64_t *)argument, first_checked = ctx->rank;
    uint64_t digest = 0;
    CHECK_REDUCTION(int64_t, BL_SUM_INT64, a + b);
    CHECK_REDUCTION(int64_t, BL_MAX_INT64, BL_MAX(a, b));
    CHECK_REDUCTION(int32_t, BL_MAX_INT32, BL_MAX(a, b));
    CHECK_REDUCTION(int32_t, BL_MIN_INT32, BL_MIN(a, b));
    CHECK_REDUCTION(uint8_t, BL_MAX_UINT8, BL_MAX(a, b));
    CHECK_REDUCTION(double, BL_MAX_DOUBLE, BL_MAX(a, b));
    CHECK_REDUCTION(double, BL_MIN_DOUBLE, BL_MIN(a, b));
    CHECK_REDUCTION(float, BL_MAX_FLOAT, BL_MAX(a, b));
    CHECK_REDUCTION(uint8_t, BL_OR_BYTES, a | b);
    return digest;
}

/* Of a size that divides no slice. */
typedef struct tally {
    int64_t sum, ranks, highest;
} tally;

static void add_tallies(const void *from, void *into, const int *count, void *unused)
{
    (void)unused;
    const tally *a = from;
    tally *b = into;
    for (int i = 0; i < *count; i++)
        b[i] = (tally){a[i].sum + b[i].sum, a[i].ranks + b[i].ranks,
                       BL_MAX(a[i].highest, b[i].highest)};
}

static uint64_t scans_and_broadcasts(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const int64_t count = *(const int64_t *)argument;
    int64_t *before = BL_NEW(pool, int64_t, count), *told = BL_NEW(pool, int64_t, count);
    tally *below = BL_NEW(pool, tally, count);
    for (int64_t i = 0; i < count; i++) {
        before[i] = told[i] = value_of(ctx->rank, i);
        below[i] = (tally){before[i], 1, ctx->rank + 1};
    }
    tally *all = bl_copy(pool, below, count, sizeof *all);
    assert_ok(ctx, bl_total_before(ctx, before, (int)count) &&
                       bl_combine(ctx, below, count, sizeof *below, add_tallies, true) &&
                       bl_combine(ctx, all, count, sizeof *all, add_tallies, false) &&
                       bl_broadcast(ctx, told, count * (int64_t)sizeof *told, ctx->ranks / 2));
    for (int64_t i = 0; i < count; i++) {
        assert_true(below[i].sum == before[i] && below[i].ranks == ctx->rank &&
                    below[i].highest == ctx->rank && all[i].ranks == ctx->ranks &&
                    told[i] == value_of(ctx->ranks / 2, i));
        for (int rank = 0; i % 97 == 0 && rank < ctx->rank; rank++)
            before[i] -= value_of(rank, i);
        assert_true(i % 97 || before[i] == 0);
    }
    return digest_bytes(all, (size_t)count * sizeof *all);
}

static uint64_t gathers(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const int64_t scale = *(const int64_t *)argument / ctx->ranks + 1;
    int64_t count = scale * count_of(ctx->rank, 0), total = 0, at = 0;
    int64_t *own = BL_NEW(pool, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        own[i] = value_of(ctx->rank, i);
    const int64_t *all = bl_allgather(ctx, pool, own, count, sizeof *own, &total);
    assert_ok(ctx, all);
    for (int rank = 0; rank < ctx->ranks; rank++)
        for (int64_t i = 0; i < scale * count_of(rank, 0); i++)
            assert_true(all[at++] == value_of(rank, i));
    assert_int_equal(at, total);
    return 0;
}

static uint64_t scatters_totals(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const int64_t parts = *(const int64_t *)argument / 100, size = 7;
    int64_t *values = BL_NEW(pool, int64_t, parts * size);
    for (int64_t i = 0; i < parts * size; i++)
        values[i] = value_of(ctx->rank, i);
    assert_ok(ctx, bl_total_shares(ctx, values, parts, size));
    const bl_layout own = bl_even_share(ctx, parts);
    for (int64_t i = own.first * size; i < (own.first + own.count) * size; i++) {
        for (int rank = 0; rank < ctx->ranks; rank++)
            values[i] -= value_of(rank, i);
        assert_int_equal(values[i], 0);
    }
    return 0;
}

/* Two messages to each peer, this rank included. Odd ranks post their receives first. */
static uint64_t sends_in_order(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const int ranks = ctx->ranks, self = ctx->rank;
    int64_t *out = BL_NEW(pool, int64_t, ranks), *in = BL_NEW(pool, int64_t, ranks);
    int64_t(*got)[4] = bl_alloc(pool, 2 * ranks, sizeof *got);
    int64_t sent[2][3] = {{self, self, self}, {~self, ~self, ~self}}, messages = 0, bytes = 0;
    bl_message *halves = BL_NEW(pool, bl_message, 4 * ranks);
    for (int peer = 0; peer < ranks; peer++)
        in[peer] = out[peer] = count_of(self, peer);
    assert_ok(ctx, bl_trade_counts(ctx, out, in));
    for (int i = 0; i < 2 * ranks; i++) {
        const int peer = i % ranks;
        assert_int_equal(in[peer], count_of(peer, self));
        halves[i + 2 * ranks * (self % 2)] =
            (bl_message){sent[i / ranks], 8 * out[peer], peer, true};
        halves[i + 2 * ranks * !(self % 2)] = (bl_message){got[i], in[peer] ? 32 : 0, peer};
        messages += peer != self && out[peer] > 0;
        bytes += peer != self ? 8 * out[peer] : 0;
    }
    const bl_context earlier = *ctx;
    bl_post(ctx, halves, 4 * ranks);
    assert_ok(ctx,
              bl_finish(ctx, halves, 4 * ranks, false) && bl_finish(ctx, halves, 4 * ranks, true));
    assert_int_equal(ctx->messages - earlier.messages, messages);
    assert_int_equal(ctx->bytes_sent - earlier.bytes_sent, bytes);
    assert_int_equal(ctx->collectives, earlier.collectives);
    for (int i = 0; i < 2 * ranks; i++)
        for (int j = 0, peer = i % ranks; j < 4; j++)
            assert_true(got[i][j] == (j >= in[peer] ? 0 : i < ranks ? peer : ~peer));
    return 0;
}

static uint64_t hears_of_a_failure(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    int64_t *values = BL_NEW(pool, int64_t, 2000), received = 0;
    const int culprit = ctx->ranks / 2;
    if (ctx->rank >= culprit)
        bl_record_failure(ctx, BALLAST_ERR_IO, "rank %d failed", ctx->rank);
    else
        assert_null(bl_exchange(ctx, pool, values, 1, sizeof *values, &culprit, &received));
    assert_false(bl_total(ctx, values, 2000));
    bl_barrier(ctx);
    assert_failure(ctx, BALLAST_ERR_IO, bl_format(pool, "rank %d failed", culprit));
    const int64_t collectives = ctx->collectives;
    values[1999] = 1;
    assert_ok(ctx, bl_total(ctx, values, 2000));
    assert_int_equal(values[1999], ctx->ranks);
    assert_ok(ctx, bl_total(ctx, values, 200));
    assert_int_equal(ctx->collectives - collectives, ctx->ranks > 1 ? 2 + 1 : 0);
    return 0;
}

/* Groups make different calls, and form groups of their own. Then the last rank fails in one. */
static uint64_t works_in_groups(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const int rank = ctx->rank, ranks = ctx->ranks;
    {
        BL_IN_GROUP(group, ctx, BL_MIN(3, ranks));
        assert_int_equal(group.first + ctx->rank, rank);
        for (int i = 0; i <= group.index; i++)
            assert_int_equal(bl_total_of(ctx, rank),
                             ctx->ranks * (2 * group.first + ctx->ranks - 1) / 2);
        BL_IN_GROUP(inner, ctx, BL_MIN(2, ctx->ranks));
        sends_in_order(ctx, pool, argument);
    }
    assert_int_equal(bl_total_of(ctx, 1), ranks);
    {
        BL_IN_GROUP(group, ctx, BL_MIN(2, ranks));
        if (rank == ranks - 1)
            bl_record_failure(ctx, BALLAST_ERR_IO, "the last rank failed");
        else
            assert_int_equal(bl_total_of(ctx, 1), group.index == 0 ? ctx->ranks : 0);
    }
    assert_true(ctx->rank == rank && bl_total_of(ctx, 1) == 0);
    assert_failure(ctx, BALLAST_ERR_IO, "the last rank failed");
    return 0;
}

static void operations_match_brute_force(void **state)
{
    (void)state;
    distributed_case *const cases[] = {reduces,         scans_and_broadcasts, gathers,
                                       scatters_totals, sends_in_order,       hears_of_a_failure,
                                       works_in_groups};
    static const int64_t counts[] = {0, 5, 9001};
    for (int c = 0; c < BL_COUNT(cases); c++) {
        for (int i = 0; i < BL_COUNT(counts); i++)
            for (int ranks = 1; ranks <= 7; ranks += 3)
                assert_int_equal(on_threads(ranks, cases[c], &counts[i]),
                                 on_processes(ranks, cases[c], &counts[i]));
        on_threads(MANY, cases[c], &(int64_t){1500});
    }
}

static int make_row(int64_t id, int columns, double *values, const void *argument)
{
    for (int c = 0; c < columns; c++)
        values[c] = bl_random_normal(bl_stream_for(0, argument), id, c);
    return id % 5 == 0;
}

/* Most of many ranks hold no row. */
static uint64_t runs_jobs(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table source = make_table(pool, 3000, 3, 2, BALLAST_FLOAT32, make_row, "source");
    ballast_result *result = NULL;
    assert_ok(ctx, ballast_neighbors(ctx, &source, NULL, NULL, &result) == BALLAST_OK);
    uint64_t digest = digest_result(ctx, result);
    ballast_result_destroy(result);
    assert_ok(ctx, ballast_weigh_class(ctx, &source, NULL, &result) == BALLAST_OK);
    digest += digest_result(ctx, result);
    ballast_result_destroy(result);
    return digest;
}

static void many_threads_give_the_bits_of_one_process(void **state)
{
    (void)state;
    assert_int_equal(on_threads(MANY, runs_jobs, NULL), on_processes(1, runs_jobs, NULL));
}

static uint64_t counts_in_turns(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)pool;
    atomic_int *inside = (atomic_int *)argument;
    bl_take_turns(ctx, true);
    for (int round = 0; round < 50; round++) {
        bl_take_turns(ctx, true);
        bl_take_turns(ctx, false);
        assert_int_equal(++*inside, 1);
        sched_yield();
        --*inside;
        assert_ok(ctx, bl_agree(ctx));
    }
    bl_take_turns(ctx, false);
    return 0;
}

static void threads_that_take_turns_run_one_at_a_time(void **state)
{
    (void)state;
    atomic_int inside = 0;
    on_threads(5, counts_in_turns, &inside);
}

static ballast_status leaves_early(bl_context *ctx, void *user)
{
    ++*(atomic_int *)user;
    assert_ok(ctx, bl_agree(ctx));
    if (ctx->rank == 0)
        return BALLAST_ERR_IO;
    assert_failure(ctx, BALLAST_ERR_MPI, "rank 0 ended");
    assert_false(bl_agree(ctx));
    return ctx->status;
}

static void a_thread_that_ends_early_leaves_nobody_waiting(void **state)
{
    (void)state;
    atomic_int began = 0;
    assert_int_equal(ballast_run_on_threads(5, leaves_early, &began), BALLAST_ERR_IO);
    assert_int_equal(began, 5);
    assert_int_equal(ballast_run_on_threads(0, leaves_early, &began), BALLAST_ERR_INPUT);
}

/* Stacks so large that the address space holds only some of them. */
static void no_thread_works_unless_all_start(void **state)
{
    (void)state;
    if (SANITIZED || !is_first_process())
        return;
    pthread_attr_t usual, huge;
    struct rlimit space;
    getrlimit(RLIMIT_AS, &space);
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, (size_t)1 << 30);
    pthread_setattr_default_np(&huge);
    setrlimit(RLIMIT_AS,
              &(struct rlimit){BL_MIN((rlim_t)32 << 30, space.rlim_max), space.rlim_max});
    atomic_int began = 0;
    const ballast_status status = ballast_run_on_threads(64, leaves_early, &began);
    setrlimit(RLIMIT_AS, &space);
    pthread_setattr_default_np(&usual);
    assert_int_equal(status, BALLAST_ERR_MEMORY);
    assert_int_equal(began, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_match_brute_force),
        cmocka_unit_test(many_threads_give_the_bits_of_one_process),
        cmocka_unit_test(threads_that_take_turns_run_one_at_a_time),
        cmocka_unit_test(a_thread_that_ends_early_leaves_nobody_waiting),
        cmocka_unit_test(no_thread_works_unless_all_start)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
