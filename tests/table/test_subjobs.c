/* Subjobs give what a plain loop over them would, however the ranks are grouped. */
#include <string.h>
#include <unistd.h>

#include "comm/collective.h"
#include "support/harness.h"
#include "table/subjobs.h"

enum { ROWS = 1100, SETUPS = 3, STEPS = 3, COUNT = SETUPS * STEPS };

typedef enum mishap { NONE, BAD_DATA, FULL_DISK, ENDLESS } mishap;

typedef struct work {
    bl_context *ctx;
    mishap mishap;
    const bl_marked_table *rows;
    int setup;
    struct {
        int64_t sum, ranks;
    } results[COUNT];
    double progress;
} work;

static int make_row(int64_t id, int columns, double *values, const void *argument)
{
    (void)argument;
    for (int c = 0; c < columns; c++)
        values[c] = (double)(id * (c + 2) % 97);
    return (int)(id % 3);
}

static int64_t term_of(int64_t id, double value, int label, int mark, int subjob)
{
    return (id + subjob) * ((int64_t)value + 100 * (int64_t)label + 1000 * (int64_t)mark);
}

static bool prepare(void *user, bl_pool *pool, const bl_marked_table *rows, int setup)
{
    (void)pool;
    work *w = user;
    w->rows = rows;
    w->setup = setup;
    return true;
}

static bool run(void *user, int setup, int step)
{
    work *w = user;
    bl_context *ctx = w->ctx;
    const bl_table *table = &w->rows->table;
    const int subjob = setup * STEPS + step;
    assert_int_equal(setup, w->setup);
    bl_warn(ctx, "subjob %d", subjob);
    if (ctx->rank == ctx->ranks - 1 && w->mishap == BAD_DATA && subjob >= 4)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "bad data in subjob %d", subjob);
    if (ctx->rank == ctx->ranks - 1 && w->mishap == FULL_DISK && subjob == 0)
        return bl_fail(ctx, BALLAST_ERR_IO, "the disk is full");
    while (w->mishap >= FULL_DISK && bl_agree(ctx))
        usleep(2000);
    int64_t sum = 0;
    for (int64_t row = 0; row < table->rows.count; row++)
        sum += term_of(table->rows.first + row, bl_value(table, row, 1), table->label[row],
                       w->rows->mark[row], subjob);
    w->results[subjob].sum = bl_total_of(ctx, sum);
    w->results[subjob].ranks = ctx->ranks;
    return bl_progress(ctx, 1, 2);
}

static void describe(bl_state *state, void *user, int setup, int step)
{
    BL_STATE(state, ((work *)user)->results[setup * STEPS + step]);
}

static bl_subjobs subjobs_of(bl_pool *pool, work *w)
{
    const bl_table table = make_table(pool, ROWS, 2, 3, BALLAST_FLOAT32, make_row, NULL);
    uint8_t *mark = BL_NEW(pool, uint8_t, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++)
        mark[row] = (uint8_t)((table.rows.first + row) % 7);
    return (bl_subjobs){{{table, mark}},     1, SETUPS, STEPS, w, prepare, run, describe,
                        .doubling_rows = 1e5};
}

static void assert_warnings_up_to(bl_context *ctx, bl_pool *pool, int end)
{
    assert_int_equal(json_array_size(ctx->warnings), end);
    for (int i = 0; i < end; i++)
        assert_string_equal(json_string_value(json_array_get(ctx->warnings, (size_t)i)),
                            bl_format(pool, "subjob %d", i));
    json_array_clear(ctx->warnings);
}

static void note_progress(void *user, const char *phase, double fraction)
{
    (void)phase;
    work *w = user;
    assert_true(fraction >= w->progress);
    w->progress = fraction;
}

static uint64_t all_ranks_get_all_results(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    for (int most_groups = 0; most_groups <= 3; most_groups++) {
        work w = {ctx};
        bl_subjobs subjobs = subjobs_of(pool, &w);
        subjobs.most_groups = most_groups;
        subjobs.steps_differ = most_groups == 2;
        bl_phase(ctx, "test");
        ballast_context_set_progress(ctx, note_progress, &w);
        assert_ok(ctx, bl_run_subjobs(ctx, &subjobs));
        ballast_context_set_progress(ctx, NULL, NULL);
        assert_true(w.progress == 1);
        assert_warnings_up_to(ctx, pool, COUNT);
        assert_int_equal(w.results[0].ranks<ctx->ranks, ctx->ranks> 1 && most_groups != 1);
        for (int i = 0; i < COUNT; i++) {
            int64_t sum = 0;
            for (int64_t id = 0; id < ROWS; id++)
                sum += term_of(id, (double)(id * 3 % 97), (int)(id % 3), (int)(id % 7), i);
            assert_int_equal(w.results[i].sum, sum);
        }
    }
    return 0;
}

static uint64_t the_first_fault_of_the_data_is_told(bl_context *ctx, bl_pool *pool,
                                                    const void *argument)
{
    (void)argument;
    work w = {ctx, BAD_DATA};
    const bl_subjobs subjobs = subjobs_of(pool, &w);
    assert_false(bl_run_subjobs(ctx, &subjobs));
    assert_warnings_up_to(ctx, pool, 5);
    assert_failure(ctx, BALLAST_ERR_INPUT, "bad data in subjob 4");
    return 0;
}

static uint64_t a_failure_ends_the_other_groups(bl_context *ctx, bl_pool *pool,
                                                const void *argument)
{
    (void)argument;
    work w = {ctx, FULL_DISK};
    const bl_subjobs subjobs = subjobs_of(pool, &w);
    assert_false(bl_run_subjobs(ctx, &subjobs));
    json_array_clear(ctx->warnings);
    assert_failure(ctx, BALLAST_ERR_IO, "the disk is full");
    return 0;
}

static int once_at_work(void *user)
{
    return ((const work *)user)->rows != NULL;
}

static uint64_t a_stop_on_one_rank_ends_all_groups(bl_context *ctx, bl_pool *pool,
                                                   const void *argument)
{
    (void)argument;
    work w = {ctx, ENDLESS};
    const bl_subjobs subjobs = subjobs_of(pool, &w);
    if (ctx->rank == ctx->ranks - 1)
        ballast_context_set_stop(ctx, once_at_work, &w);
    assert_false(bl_run_subjobs(ctx, &subjobs));
    ballast_context_set_stop(ctx, NULL, NULL);
    json_array_clear(ctx->warnings);
    assert_failure(ctx, BALLAST_STOPPED, "stopped on request");
    return 0;
}

static void run_case(void **state)
{
    on_every_rank_count(*(distributed_case **)*state, NULL);
}

static int groups_for(int64_t rows, int ranks, double room)
{
    const bl_table table = {.rows.total = rows, .columns = 16, .values = ""};
    const bl_subjobs folds = {{{table}}, 1, 1, 5, .doubling_rows = 1e4};
    return bl_plan_subjobs(&folds, ranks, room).groups;
}

static void groups_form_where_they_pay_and_fit(void **state)
{
    (void)state;
    assert_int_equal(groups_for(100000, 1, 1e9), 1);
    assert_int_equal(groups_for(100000, 100, 1e9), 5);
    assert_int_equal(groups_for(100000, 100, 1e4), 1);
    assert_int_equal(groups_for(10000000000, 100, 1e15), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(all_ranks_get_all_results), CASE(the_first_fault_of_the_data_is_told),
        CASE(a_failure_ends_the_other_groups), CASE(a_stop_on_one_rank_ends_all_groups),
        cmocka_unit_test(groups_form_where_they_pay_and_fit)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
