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
                                       cmocka_unit_test(a_failure_on_one_rank_reaches_all)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
