#include "base/random.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "support/harness.h"

/* Wide enough that the larger cases need several messages per pair of ranks. */
typedef struct record {
    int64_t id, padding[30], check;
} record;

static const int64_t sizes[] = {1, 300, 20000};

static record *records_of(bl_pool *pool, bl_layout rows)
{
    record *records = BL_NEW(pool, record, rows.count);
    for (int64_t i = 0; i < rows.count; i++)
        records[i] = (record){.id = rows.first + i, .check = ~(rows.first + i)};
    return records;
}

static void assert_record(const record *found, int64_t id)
{
    assert_true(found->id == id && found->check == ~id);
}

static uint64_t fetches_and_scatters(bl_context *ctx, bl_pool *pool, const void *argument)
{
    bl_layout rows = bl_layout_of(ctx, *(const int64_t *)argument);
    record *held = records_of(pool, rows), *fetched = BL_NEW(pool, record, rows.count);
    record *restored = BL_NEW(pool, record, rows.count), shared[2];
    int64_t *ids = BL_NEW(pool, int64_t, rows.count);
    for (int64_t i = 0; i < rows.count; i++) {
        ids[i] = bl_random_permute(bl_stream_for(0, "test"), rows.first + i, rows.total);
        ids[i] = ids[i] % 5 == 1 ? -1 : ids[i];
        assert_int_equal(bl_layout_owner(ctx, rows.total, rows.first + i), ctx->rank);
    }
    assert_ok(ctx, bl_fetch(ctx, rows, held, sizeof *held, ids, rows.count, fetched) &&
                       bl_scatter(ctx, fetched, sizeof *held, ids, rows.count, rows, restored) &&
                       bl_fetch_shared(ctx, rows, held, sizeof *held,
                                       (int64_t[]){rows.total - 1, 0}, 2, shared));
    for (int64_t i = 0; i < rows.count; i++) {
        assert_int_equal(fetched[i].check, ids[i] < 0 ? 0 : ~ids[i]);
        assert_int_equal(restored[i].check, held[i].id % 5 == 1 ? 0 : held[i].check);
    }
    assert_record(&shared[0], rows.total - 1);
    assert_record(&shared[1], 0);
    return 0;
}

/* More ids than one round takes, on one rank, while the others ask for none. */
static uint64_t fetches_in_rounds(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_layout rows = bl_layout_of(ctx, 1000);
    const int64_t count = ctx->rank == ctx->ranks - 1 ? (1 << 20) + 1 : 0;
    int64_t *held = BL_NEW(pool, int64_t, rows.count);
    int64_t *ids = BL_NEW(pool, int64_t, count), *fetched = BL_NEW(pool, int64_t, count);
    for (int64_t i = 0; i < rows.count; i++)
        held[i] = rows.first + i;
    for (int64_t i = 0; i < count; i++)
        ids[i] = i % rows.total;
    assert_ok(ctx, bl_fetch(ctx, rows, held, sizeof *held, ids, count, fetched));
    assert_memory_equal(fetched, ids, (size_t)count * sizeof *ids);
    return 0;
}

static uint64_t routes_there_and_back(bl_context *ctx, bl_pool *pool, const void *argument)
{
    bl_layout rows = bl_layout_of(ctx, *(const int64_t *)argument), even;
    record *held = records_of(pool, rows), *answers = BL_NEW(pool, record, rows.count);
    int *destination = BL_NEW(pool, int, rows.count);
    for (int64_t i = 0; i < rows.count; i++)
        destination[i] = ctx->ranks - 1;
    bl_route route;
    assert_ok(ctx, bl_route_plan(ctx, pool, destination, rows.count, &route));
    assert_int_equal(route.received, ctx->rank == ctx->ranks - 1 ? rows.total : 0);
    record *received = BL_NEW(pool, record, route.received);
    assert_ok(ctx, bl_route_send(ctx, &route, held, sizeof *held, received) &&
                       bl_route_reply(ctx, &route, received, sizeof *held, answers));
    const record *dealt = bl_rebalance(ctx, pool, received, route.received, sizeof *held, &even);
    assert_ok(ctx, dealt);
    assert_int_equal(even.count, rows.count);
    for (int64_t i = 0; i < rows.count; i++) {
        assert_record(&answers[i], rows.first + i);
        assert_record(&dealt[i], rows.first + i);
    }
    return 0;
}

typedef int destination_fn(int sender, int64_t i, int ranks);

static int to_anyone(int sender, int64_t i, int ranks)
{
    return (int)bl_random_permute(bl_stream_for(sender, "test"), i % ranks, ranks + 3) - 3;
}

static int to_one(int sender, int64_t i, int ranks)
{
    return i < 9 ? ranks - 2 : sender;
}

static int to_the_next(int sender, int64_t i, int ranks)
{
    return (int)((sender + i % 2) % ranks);
}

typedef struct pattern {
    destination_fn *destination;
    int64_t count; /* on the first rank; some others have none */
    int messages;  /* the most that a rank may send for a plan, an array and its replies */
} pattern;

static int64_t count_on(const pattern *each, int rank)
{
    return rank == 0 ? each->count : rank % 5 == 3 ? 0 : 150;
}

/* What arrives is what a rank finds by going through every rank's records. */
static uint64_t follows_a_pattern(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const pattern *each = argument;
    const int64_t count = count_on(each, ctx->rank), messages = ctx->messages;
    const record *held = records_of(pool, (bl_layout){0, (int64_t)ctx->rank << 20, count});
    record *answers = bl_copy(pool, held, count, sizeof *held);
    int *destination = BL_NEW(pool, int, count);
    for (int64_t i = 0; i < count; i++) {
        destination[i] = each->destination(ctx->rank, i, ctx->ranks);
        answers[i].id = destination[i] < 0 ? answers[i].id : -1;
    }
    bl_route route;
    assert_ok(ctx, bl_route_plan(ctx, pool, destination, count, &route));
    record *received = BL_NEW(pool, record, route.received);
    assert_ok(ctx, bl_route_send(ctx, &route, held, sizeof *held, received) &&
                       bl_route_reply(ctx, &route, received, sizeof *held, answers));
    assert_in_range(ctx->messages - messages, 0, each->messages);
    assert_memory_equal(answers, held, (size_t)count * sizeof *held);
    int64_t at = 0;
    for (int rank = 0; rank < ctx->ranks; rank++)
        for (int64_t i = 0; i < count_on(each, rank); i++)
            if (each->destination(rank, i, ctx->ranks) == ctx->rank)
                assert_record(&received[at++], ((int64_t)rank << 20) + i);
    assert_int_equal(at, route.received);
    return 0;
}

/* The grids of these ranks are 5, 6, 6 and 8 wide, and their last rows hold 3, 1, 6 and 3. */
static void many_peers_cost_few_messages(void **state)
{
    (void)state;
    static const int ranks[] = {23, 31, 36, 59}, widths[] = {5, 6, 6, 8};
    for (int i = 0; i < BL_COUNT(ranks); i++) {
        on_threads(ranks[i], follows_a_pattern, &(pattern){to_anyone, 150, 7 * widths[i]});
        on_threads(ranks[i], follows_a_pattern, &(pattern){to_one, 150, 6 * widths[i]});
        on_threads(ranks[i], follows_a_pattern, &(pattern){to_the_next, 150, 3});
    }
    on_threads(23, follows_a_pattern, &(pattern){to_anyone, 9000, INT32_MAX});
    on_every_rank_count(follows_a_pattern, &(pattern){to_anyone, 9000, INT32_MAX});
}

/* The last rank fails and leaves, while the others go on into a collective. */
static uint64_t one_rank_fails(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_layout layout = {0};
    if (ctx->rank == ctx->ranks - 1)
        assert_null(bl_alloc(pool, INT64_MAX / 2, 8));
    else
        assert_null(bl_rebalance(ctx, pool, &layout, 1, sizeof layout, &layout));
    assert_failure(ctx, BALLAST_ERR_MEMORY, bl_format(pool, "rank %d could not", ctx->ranks - 1));
    int64_t ranks = 1;
    assert_ok(ctx, bl_total(ctx, &ranks, 1));
    assert_int_equal(ranks, ctx->ranks);
    return 0;
}

static void records_reach_their_places(void **state)
{
    (void)state;
    for (int i = 0; i < BL_COUNT(sizes); i++) {
        on_every_rank_count(fetches_and_scatters, &sizes[i]);
        on_every_rank_count(routes_there_and_back, &sizes[i]);
    }
    on_every_rank_count(fetches_in_rounds, NULL);
}

static void a_failure_on_one_rank_reaches_all(void **state)
{
    (void)state;
    on_every_rank_count(one_rank_fails, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(records_reach_their_places),
                                       cmocka_unit_test(many_peers_cost_few_messages),
                                       cmocka_unit_test(a_failure_on_one_rank_reaches_all)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
