/* Budgets far below what the option allows, so that small tables take every streamed path. */
#include <string.h>

#include "api/caller.h"
#include "base/spill.h"

enum { ROWS = 6000, ROOM = 64 << 10 };

/* Rank 1 does not stream, since ranks decide that each for itself. */
static void stream(bl_context *ctx, const char *folder, int64_t resident)
{
    const bl_budget budget = {
        .room = ROOM, resident, .sharers = 1, .tight = true, .folder = folder};
    assert_ok(ctx, ctx->rank == 1 || bl_spill_begin(ctx, &ctx->ledger->spill, &budget));
}

typedef struct job {
    const char *name, *options[6];
    bool streamed;
} job;

static uint64_t run_job(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const job *asked = argument;
    const bool paired = strcmp(asked->name, "train") != 0 && strcmp(asked->name, "resample") != 0;
    ballast_table *source = uneven_table(pool, ROWS, 0), *target = uneven_table(pool, ROWS, 1);
    if (asked->options[0] && strstr(asked->options[0], "conv"))
        assert_done(ctx, ballast_table_set_image(ctx, source, 2, 2, 1));
    if (asked->streamed)
        stream(ctx, "/tmp", INT64_MAX / 2);
    ballast_result *result = NULL;
    assert_done(ctx,
                ballast_run(ctx, asked->name, &(ballast_inputs){source, paired ? target : NULL},
                            asked->options, &result));
    int64_t in_files, dropped;
    bl_spill_tally(ctx->ledger->spill, &in_files, &dropped);
    assert_true(!asked->streamed || ctx->rank > 0 || in_files > ROOM);
    ballast_table_destroy(source);
    ballast_table_destroy(target);
    return digest_and_destroy(ctx, result);
}

static void streamed_jobs_keep_their_bits(void **state)
{
    (void)state;
    job jobs[] = {{"resample", {"methods=smote", "shuffle=true"}},
                  {"resample", {"methods=smote,tomek"}},
                  {"train", {"learner=boost", "trees=3"}},
                  {"train", {"learner=mlp", "layers=1", "width=16"}},
                  {"train", {"learner=conv", "width=16", "epochs=1"}},
                  {"weigh covariate", {"method=logistic"}},
                  {"weigh label", {NULL}},
                  {"diagnose", {"learner=logistic"}}};
    for (int j = 0; j < BL_COUNT(jobs); j++) {
        const uint64_t in_memory = on_processes(1, run_job, &jobs[j]);
        jobs[j].streamed = true;
        if (j == 0)
            on_every_rank_count(run_job, &jobs[j]);
        assert_true(on_processes(j % 2 ? 3 : 1, run_job, &jobs[j]) == in_memory);
        assert_true(SANITIZED || on_threads(3, run_job, &jobs[j]) == in_memory);
    }
}

/* Arrays of all sizes come and go, while their pages are dropped at every chance. */
static uint64_t hold_arrays(bl_context *ctx, bl_pool *pool, const void *unused)
{
    (void)unused;
    enum { HELD = 7 };
    int64_t *arrays[HELD] = {0}, lengths[HELD] = {0};
    stream(ctx, "/tmp", 0);
    for (int64_t turn = 0; turn < 100; turn++) {
        const int64_t a = turn % HELD;
        int64_t wrong = 0;
        for (int64_t i = 0; i < lengths[a]; i++)
            wrong += arrays[a][i] != turn - HELD + i;
        bl_release(pool, arrays[a]);
        lengths[a] = (INT64_C(100) << turn % 10) + turn % 3;
        arrays[a] = BL_NEW(pool, int64_t, lengths[a]);
        assert_ok(ctx, arrays[a]);
        for (int64_t i = 0; i < lengths[a]; i++) {
            wrong += arrays[a][i] != 0;
            arrays[a][i] = turn + i;
        }
        assert_int_equal(wrong + (uintptr_t)arrays[a] % 64, 0);
    }
    bl_spill_end(ctx->ledger->spill);
    return 0;
}

static void arrays_come_zeroed_and_keep_their_values(void **state)
{
    (void)state;
    on_both_transports(hold_arrays, NULL);
}

static uint64_t lose_the_folder(bl_context *ctx, bl_pool *pool, const void *unused)
{
    (void)unused;
    ballast_table *table = uneven_table(pool, ROWS, 0);
    ballast_result *result = NULL;
    if (ctx->rank == 0)
        stream(ctx, "/dev/null/scratch", INT64_MAX / 2);
    assert_int_equal(
        ballast_run(ctx, "resample", &(ballast_inputs){table}, OPTIONS("methods=smote"), &result),
        BALLAST_ERR_IO);
    assert_non_null(strstr(ballast_context_message(ctx), "scratch space in /dev/null/scratch"));
    assert_done(ctx, ballast_run(ctx, "resample", &(ballast_inputs){table},
                                 OPTIONS("methods=smote"), &result));
    ballast_table_destroy(table);
    return digest_and_destroy(ctx, result);
}

static void one_rank_without_scratch_fails_all(void **state)
{
    (void)state;
    on_both_transports(lose_the_folder, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(streamed_jobs_keep_their_bits),
                                       cmocka_unit_test(arrays_come_zeroed_and_keep_their_values),
                                       cmocka_unit_test(one_rank_without_scratch_fails_all)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
