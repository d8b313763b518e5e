/* What a caller can say about its rows and its context, and what the jobs make of that. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "api/caller.h"
#include "comm/collective.h"
#include "model/trained.h"
#include "table/state.h"

/* Three blocks, so that on 4 and 7 ranks some have no share. */
enum { ROWS = 600 };

static void assert_contents(bl_pool *pool, const ballast_table *table, bl_layout rows)
{
    float *expected = BL_NEW(pool, float, COLUMNS *rows.count);
    make_rows(rows, 0, expected, BL_NEW(pool, int64_t, rows.count));
    ballast_result *contents = NULL;
    assert_done(pool->ctx, ballast_table_contents(pool->ctx, table, &contents));
    int64_t count = -1;
    const float *held = ballast_result_array(contents, "features", NULL, &count, NULL);
    assert_int_equal(count, rows.count);
    assert_memory_equal(held, expected, (size_t)count * COLUMNS * sizeof *held);
    assert_true(ballast_result_number(contents, "rows") == ROWS);
    assert_null(ballast_result_array_name(contents, 1));
    ballast_result_destroy(contents);
}

static uint64_t borrow(bl_pool *pool, bl_layout rows, size_t offset, bool in_place)
{
    bl_context *ctx = pool->ctx;
    const size_t bytes = (size_t)rows.count * COLUMNS * sizeof(float);
    float *values = bl_alloc(pool, 1, bytes);
    make_rows(rows, 0, values, BL_NEW(pool, int64_t, rows.count));
    const void *lent = memcpy((char *)bl_alloc(pool, 1, bytes + offset) + offset, values, bytes);
    ballast_table *table = NULL;
    ballast_result *result = NULL;
    assert_done(ctx, ballast_table_borrow(ctx, rows.count ? lent : NULL, BALLAST_FLOAT32,
                                          rows.count, COLUMNS, &table));
    assert_true(rows.count == 0 || (table->values == lent) == in_place);
    assert_contents(pool, table, rows);
    assert_done(ctx, ballast_neighbors(ctx, table, NULL, NULL, &result));
    ballast_table_destroy(table);
    return digest_and_destroy(ctx, result);
}

static uint64_t shares_are_borrowed_in_place(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_layout share = {ROWS}, ends = {ROWS};
    share.count = ballast_share(ctx, ROWS, &share.first);
    const uint64_t digest = borrow(pool, share, 0, true);
    assert_int_equal(borrow(pool, share, sizeof(float), true), digest);
    assert_int_equal(borrow(pool, share, 1, false), digest);

    /* Rank 0 passes its share, and the last rank all the rest. */
    const int64_t first_share = bl_layout_of(&(bl_context){.ranks = ctx->ranks}, ROWS).count;
    ends.first = ctx->rank == 0 ? 0 : first_share;
    ends.count = ctx->rank == 0 ? first_share : (ctx->rank == ctx->ranks - 1) * (ROWS - ends.first);
    const bl_layout layouts[] = {ends, uneven_rows(ctx, ROWS)};
    for (int i = 0; i < BL_COUNT(layouts); i++) {
        const bool same = layouts[i].first == share.first && layouts[i].count == share.count;
        assert_int_equal(borrow(pool, layouts[i], 0, same), digest);
    }
    return digest;
}

static uint64_t bytes_are_held_but_come_back_as_floats(bl_context *ctx, bl_pool *pool,
                                                       const void *argument)
{
    (void)argument;
    enum { WIDTH = 3 };
    bl_layout rows = {ROWS};
    rows.count = ballast_share(ctx, ROWS, &rows.first);
    uint8_t *bytes = bl_alloc(pool, rows.count, WIDTH);
    int64_t *labels = BL_NEW(pool, int64_t, rows.count), count = 0;
    for (int64_t at = 0; at < rows.count * WIDTH; at++) {
        bytes[at] = (uint8_t)(rows.first * WIDTH + at);
        labels[at / WIDTH] = (rows.first + at / WIDTH) % 3 == 0;
    }
    ballast_table *lent = NULL, *table = NULL;
    assert_done(ctx, ballast_table_borrow(ctx, bytes, BALLAST_UINT8, rows.count, WIDTH, &lent));
    assert_done(ctx, ballast_table_create(ctx, bytes, BALLAST_UINT8, rows.count, WIDTH, &table));
    assert_true(lent->values == bytes && table->values != bytes && bl_row_bytes(table) == WIDTH);

    /* A checkpoint does not depend on how the rows are held. */
    bl_table wide;
    uint64_t hashes[2] = {0};
    assert_ok(ctx, bl_table_widen(pool, lent, &wide) &&
                       bl_hash_table(ctx, &wide, NULL, 0, &hashes[0]) &&
                       bl_hash_table(ctx, table, NULL, 0, &hashes[1]));
    assert_int_equal(hashes[0], hashes[1]);
    ballast_table_destroy(lent);

    ballast_result *result = NULL;
    ballast_type type;
    assert_done(ctx, ballast_table_set_labels(ctx, table, labels));
    assert_done(ctx, ballast_resample(ctx, table, "over", NULL, &result));
    const float *given = ballast_result_array(result, "features", &type, &count, NULL);
    const int64_t *parent = ballast_result_array(result, "parent", NULL, NULL, NULL);
    float *made = BL_NEW(pool, float, count *WIDTH);
    assert_done(ctx, ballast_resampled_rows(ctx, table, result, made, NULL));
    assert_int_equal(type, BALLAST_FLOAT32);
    for (int64_t at = 0; at < count * WIDTH; at++)
        assert_true(made[at] == (uint8_t)(parent[at / WIDTH] * WIDTH + at % WIDTH) &&
                    given[at] == made[at]);
    ballast_table_destroy(table);
    return digest_and_destroy(ctx, result) ^ hashes[0];
}

static double number_at(const void *values, ballast_type type, int64_t at)
{
    return type == BALLAST_FLOAT32 ? (double)((const float *)values)[at]
                                   : ((const double *)values)[at];
}

static uint64_t integers_stay_whole_and_in_range(bl_context *ctx, bl_pool *pool,
                                                 const void *argument)
{
    (void)argument;
    static const struct {
        ballast_type type;
        size_t size;
        int64_t low, high;
    } types[] = {{BALLAST_INT8, 1, INT8_MIN, INT8_MAX},       {BALLAST_UINT8, 1, 0, UINT8_MAX},
                 {BALLAST_INT16, 2, INT16_MIN, INT16_MAX},    {BALLAST_UINT16, 2, 0, UINT16_MAX},
                 {BALLAST_INT32, 4, INT32_MIN, INT32_MAX},    {BALLAST_UINT32, 4, 0, UINT32_MAX},
                 {BALLAST_INT64, 8, -(1LL << 40), 1LL << 40}, {BALLAST_UINT64, 8, 0, 1LL << 40}};
    const bl_layout rows = uneven_rows(ctx, ROWS);
    int64_t *labels = BL_NEW(pool, int64_t, rows.count), count = 0;
    char *packed = bl_alloc(pool, rows.count, 8);
    ballast_table *table = NULL;
    ballast_result *result = NULL;
    ballast_type type;
    uint64_t digest = 0;
    for (int t = 0; t < BL_COUNT(types); t++) {
        const int64_t ends[] = {types[t].low, types[t].high};
        for (int64_t i = 0; i < rows.count; i++) {
            memcpy(packed + (size_t)i * types[t].size, &ends[(rows.first + i) % 2], types[t].size);
            labels[i] = (rows.first + i) % 3 == 0;
        }
        assert_done(ctx, ballast_table_borrow(ctx, packed, types[t].type, rows.count, 1, &table));
        assert_done(ctx, ballast_table_set_labels(ctx, table, labels));
        assert_done(ctx, ballast_table_contents(ctx, table, &result));
        const void *values = ballast_result_array(result, "features", &type, NULL, NULL);
        for (int64_t i = 0; i < rows.count; i++)
            assert_true(number_at(values, type, i) == (double)ends[(rows.first + i) % 2]);
        ballast_result_destroy(result);

        assert_done(ctx, ballast_resample(ctx, table, "noise", NULL, &result));
        ballast_table_destroy(table);
        values = ballast_result_array(result, "features", &type, &count, NULL);
        for (int64_t i = 0; i < count; i++) {
            const double value = number_at(values, type, i);
            assert_true(value == floor(value) && (ends[0] < 0 || value >= 0));
            assert_true(types[t].size == 8 ||
                        (value >= (double)ends[0] && value <= (double)ends[1]));
        }
        digest = 31 * digest + digest_and_destroy(ctx, result);
    }
    if (ctx->rank == ctx->ranks - 1)
        labels[rows.count - 1] = (1LL << 53) + 1;
    assert_refused(ctx, ballast_table_create(ctx, labels, BALLAST_INT64, rows.count, 1, &table),
                   "row 599 has a whole number of 2^53");
    return digest;
}

/* Gives the common and the rare class those positions among the names. */
static ballast_status name_labels(bl_pool *pool, ballast_table *table, int common, int rare,
                                  const char *const *names)
{
    const bl_layout rows = uneven_rows(pool->ctx, ROWS);
    int64_t *labels = BL_NEW(pool, int64_t, rows.count);
    for (int64_t i = 0; i < rows.count; i++)
        labels[i] = (rows.first + i) % 3 == 0 ? rare : common;
    return ballast_table_set_named_labels(pool->ctx, table, labels, names, 3);
}

static uint64_t labels_go_by_name(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_layout rows = uneven_rows(ctx, ROWS);
    ballast_table *table = uneven_table(pool, ROWS, 0);
    ballast_result *result = NULL, *trained = NULL;
    assert_done(ctx, name_labels(pool, table, 0, 2, OPTIONS("zebra", "unused", "ant")));
    assert_refused(ctx, name_labels(pool, table, 0, 3, OPTIONS("a", "b", "c")), "3 has no name");
    assert_refused(ctx, name_labels(pool, table, 0, 1, OPTIONS("a", "b", "a")), "given twice");

    assert_done(ctx, ballast_weigh_class(ctx, table, OPTIONS("cost=ant=3"), &result));
    assert_non_null(strstr(ballast_result_summary(result), "[\"zebra\", \"ant\"]"));
    const double *weight = ballast_result_array(result, "weight", NULL, NULL, NULL);
    for (int64_t i = 0; i < rows.count; i++)
        assert_near(weight[i], (rows.first + i) % 3 == 0 ? 1.8 : 0.6, 1e-12);
    ballast_result_destroy(result);

    assert_done(ctx, ballast_train(ctx, table, OPTIONS("learner=logistic"), &trained));
    const ballast_model *model = ballast_result_model(trained);
    assert_done(ctx, ballast_predict(ctx, model, table, NULL, &result));
    const int64_t *predicted = ballast_result_array(result, "prediction", NULL, NULL, NULL);
    const double *probability = ballast_result_array(result, "probability", NULL, NULL, NULL);
    for (int64_t i = 0; i < rows.count; i++)
        assert_int_equal(predicted[i], probability[2 * i + 1] > probability[2 * i] ? 2 : 0);
    ballast_result_destroy(result);

    assert_done(ctx, ballast_evaluate(ctx, model, table, NULL, &result));
    assert_true(ballast_result_number(result, "balanced_accuracy") > 0.75);
    const uint64_t metrics = digest_and_destroy(ctx, result);
    assert_done(ctx, name_labels(pool, table, 1, 0, OPTIONS("ant", "zebra", "unused")));
    assert_done(ctx, ballast_evaluate(ctx, model, table, NULL, &result));
    assert_int_equal(digest_and_destroy(ctx, result), metrics);
    ballast_result_destroy(trained);

    /* The same rows, with the classes in the other order. */
    ballast_table *target = uneven_table(pool, ROWS, 0);
    assert_done(ctx, name_labels(pool, target, 0, 2, OPTIONS("zebra", "unused", "ant")));
    assert_done(ctx, ballast_diagnose(ctx, table, target, NULL, NULL,
                                      OPTIONS("learner=logistic", "folds=2"), &result));
    assert_int_equal(json_array_size(json_object_get(result->summary, "classes")), 2);
    assert_near(
        json_number_value(json_array_get(json_object_get(result->summary, "target_prior"), 0)),
        1.0 / 3, 0.02);
    ballast_result_destroy(result);
    ballast_table_destroy(target);
    ballast_table_destroy(table);
    return metrics;
}

static uint64_t columns_have_kinds_and_names(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_layout rows = uneven_rows(ctx, ROWS);
    float *values = BL_NEW(pool, float, COLUMNS *rows.count);
    int64_t *labels = BL_NEW(pool, int64_t, rows.count), count = 0;
    make_rows(rows, 0, values, labels);
    for (int64_t i = 0; i < rows.count; i++) {
        values[COLUMNS * i + 1] = roundf(100 * values[COLUMNS * i + 1]);
        values[COLUMNS * i + 2] = values[COLUMNS * i + 3] = (float)((rows.first + i) % 2 * 2);
    }
    ballast_column columns[COLUMNS] = {
        {"mass", "kg"},
        {"legs", .kind = BALLAST_WHOLE_NUMBERS},
        {"colour", NULL, BALLAST_CATEGORIES, 3, OPTIONS("red", "green", "blue")},
        {.kind = BALLAST_CATEGORIES, .category_count = 3}};
    ballast_table *tables[2] = {NULL, NULL};
    ballast_result *result = NULL;
    for (int t = 0; t < 2; t++) {
        assert_done(ctx, ballast_table_create(ctx, values, BALLAST_FLOAT32, rows.count, COLUMNS,
                                              &tables[t]));
        assert_done(ctx, ballast_table_set_labels(ctx, tables[t], labels));
        assert_done(ctx, ballast_table_set_columns(ctx, tables[t], columns));
    }
    assert_done(ctx, ballast_table_contents(ctx, tables[0], &result));
    assert_non_null(strstr(ballast_result_summary(result), "\"legs\", \"colour\", null]"));
    ballast_result_destroy(result);

    assert_done(ctx, ballast_resample(ctx, tables[0], "smote:k=150", NULL, &result));
    const float *made = ballast_result_array(result, "features", NULL, &count, NULL);
    for (const float *row = made; row < made + COLUMNS * count; row += COLUMNS)
        assert_true(row[1] == roundf(row[1]) && fabsf(row[2] - 1) == 1 && fabsf(row[3] - 1) == 1);
    const uint64_t digest = digest_and_destroy(ctx, result);

    ballast_result *trained = NULL;
    assert_done(ctx, ballast_train(ctx, tables[0], OPTIONS("learner=logistic"), &trained));
    columns[2].categories = OPTIONS("red", "blue", "green");
    assert_done(ctx, ballast_table_set_columns(ctx, tables[1], columns));
    assert_refused(ctx, ballast_neighbors(ctx, tables[0], tables[1], NULL, &result),
                   "(colour) has other names for its codes in the target");
    columns[0].unit = "g";
    assert_done(ctx, ballast_table_set_columns(ctx, tables[1], columns));
    assert_refused(ctx,
                   ballast_predict(ctx, ballast_result_model(trained), tables[1], NULL, &result),
                   "(mass) has another unit in the model");
    columns[1].kind = (ballast_column_kind)(ctx->rank == 0 ? 3 : 0);
    assert_refused(ctx, ballast_table_set_columns(ctx, tables[1], columns), "no kind 3");
    ballast_result_destroy(trained);
    ballast_table_destroy(tables[0]);
    ballast_table_destroy(tables[1]);
    return digest;
}

static uint64_t run_timed(bl_pool *pool, const char *job, const char *const *options, double step)
{
    bl_context *ctx = pool->ctx;
    const bl_layout rows = uneven_rows(ctx, ROWS);
    ballast_table *table = uneven_table(pool, ROWS, 0);
    double *times = BL_NEW(pool, double, rows.count);
    for (int64_t i = 0; i < rows.count; i++)
        times[i] = step * (double)(rows.first + i - 100);
    if (step != 0)
        assert_done(ctx, ballast_table_set_times(ctx, table, times));
    ballast_result *result = NULL;
    assert_done(ctx, ballast_run(ctx, job, &(ballast_inputs){table}, options, &result));
    ballast_table_destroy(table);
    const uint64_t model = result->model ? digest_model(&result->model->fitted) : 0;
    return model ^ digest_and_destroy(ctx, result);
}

static uint64_t only_the_order_of_times_counts(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)ctx, (void)argument;
    const char *const *options = OPTIONS("learner=boost", "trees=2");
    const uint64_t forward = run_timed(pool, "train", options, 1);
    assert_int_equal(run_timed(pool, "train", options, 1e-3), forward);
    assert_int_not_equal(run_timed(pool, "train", options, -1), forward);
    assert_int_equal(run_timed(pool, "weigh class", NULL, 1),
                     run_timed(pool, "weigh class", NULL, 0));
    return forward;
}

static uint64_t rows_outside_a_split_pass_through(bl_context *ctx, bl_pool *pool,
                                                  const void *argument)
{
    (void)argument;
    const bl_layout rows = uneven_rows(ctx, ROWS);
    ballast_table *table = uneven_table(pool, ROWS, 0);
    uint8_t *inside = BL_NEW(pool, uint8_t, rows.count);
    for (int64_t i = 0; i < rows.count; i++)
        inside[i] = (rows.first + i) % 2 ? 7 : 0;
    ballast_result *result = NULL;
    assert_done(ctx, ballast_table_set_split(ctx, table, inside));
    assert_refused(ctx, ballast_weigh_class(ctx, table, NULL, &result), "cannot keep to a split");
    assert_done(ctx, ballast_resample(ctx, table, "smote", NULL, &result));
    ballast_table_destroy(table);
    assert_true(ballast_result_number(result, "output_rows") == ROWS + ROWS / 6.0);
    int64_t count = 0;
    const int64_t *parent = ballast_result_array(result, "parent", NULL, &count, NULL);
    const int64_t *partner = ballast_result_array(result, "partner", NULL, NULL, NULL);
    for (int64_t i = 0; i < count; i++)
        assert_true(partner[i] < 0 || (parent[i] % 6 == 3 && partner[i] % 6 == 3));
    return digest_and_destroy(ctx, result);
}

static uint64_t images_are_mirrored(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    ballast_table *table = uneven_table(pool, ROWS, 0);
    ballast_result *result = NULL;
    assert_refused(ctx, ballast_table_set_image(ctx, table, 2, 3, 1), "2 x 3 x 1");
    assert_refused(ctx, ballast_resample(ctx, table, "augment", NULL, &result), "image");
    assert_done(ctx, ballast_table_set_image(ctx, table, 1, 2, 2));
    assert_done(ctx, ballast_resample(ctx, table, "augment:transforms=flip", NULL, &result));
    ballast_table_destroy(table);
    int64_t count = 0, mirrored = 0;
    const int64_t *parent = ballast_result_array(result, "parent", NULL, &count, NULL);
    const float *made = ballast_result_array(result, "features", NULL, NULL, NULL);
    for (int64_t i = 0; i < count; i++) {
        float image[COLUMNS];
        make_rows((bl_layout){ROWS, parent[i], 1}, 0, image, &(int64_t){0});
        const int shift = made[COLUMNS * i] == image[0] ? 0 : 2;
        mirrored += shift / 2;
        for (int c = 0; c < COLUMNS; c++)
            assert_near(made[COLUMNS * i + c], image[(c + shift) % COLUMNS], 1e-6);
    }
    assert_ok(ctx, bl_total(ctx, &mirrored, 1));
    assert_in_range(mirrored, ROWS / 9, ROWS / 3);
    return digest_and_destroy(ctx, result);
}

static void spell(void *user, const char *name, const char *value, char *text, size_t room)
{
    snprintf(text, room, "%s%s(%s)", (const char *)user, name, value ? value : "");
}

static void give_up(void *context, const char *phase, double fraction)
{
    (void)phase;
    if (fraction > 0)
        ballast_context_fail(context, BALLAST_ERR_INPUT, "the {caller} gave up");
}

static uint64_t the_caller_spells_and_fails(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bool last = ctx->rank == ctx->ranks - 1;
    ballast_table *table = uneven_table(pool, ROWS, 0);
    ballast_result *result = NULL;
    ballast_context_set_spelling(ctx, spell, "set_");
    assert_refused(ctx, ballast_resample(ctx, table, "smote:k=500", NULL, &result), "set_k(199)");
    ballast_context_set_spelling(ctx, NULL, NULL);

    /* The second failure follows one that the ranks have agreed on. */
    for (int again = 0; again < 2; again++) {
        if (last)
            ballast_context_fail(ctx, BALLAST_ERR_IO, again ? "second" : "first");
        assert_int_equal(again ? ballast_context_agree(ctx)
                               : ballast_weigh_class(ctx, table, NULL, &result),
                         BALLAST_ERR_IO);
        assert_string_equal(ballast_context_message(ctx), again ? "second" : "first");
    }
    ballast_context_set_progress(ctx, last ? give_up : NULL, ctx);
    assert_refused(ctx, ballast_train(ctx, table, OPTIONS("learner=boost"), &result),
                   "the {caller} gave up");
    ballast_context_set_progress(ctx, NULL, NULL);
    assert_null(result);
    assert_done(ctx, ballast_weigh_class(ctx, table, NULL, &result));
    ballast_table_destroy(table);
    return digest_and_destroy(ctx, result);
}

static uint64_t estimates_take_the_options_of_the_job(bl_context *ctx, bl_pool *pool,
                                                      const void *argument)
{
    (void)argument;
    ballast_table *table = uneven_table(pool, ROWS, 0);
    const char *options[] = {
        "methods=over", "strategy=1=1e8", "ranks=4", "node-memory=1T", NULL, NULL};
    double bytes[2];
    for (int plan = 0; plan < 2; plan++) {
        options[4] = plan ? "plan-only" : NULL;
        ballast_result *result = NULL;
        assert_done(ctx,
                    ballast_estimate(ctx, "resample", &(ballast_inputs){table}, options, &result));
        assert_true(ballast_result_number(result, "output_rows") == 1e8 + 400);
        bytes[plan] = ballast_result_number(result, "memory_per_rank_bytes");
        ballast_result_destroy(result);
    }
    assert_near(bytes[0] - bytes[1], 1e8 / 4 * (COLUMNS * 4 + 8), 1e6);
    ballast_result *result = NULL;
    assert_done(ctx, ballast_estimate(ctx, "weigh covariate", &(ballast_inputs){table, table},
                                      OPTIONS("keep-model"), &result));
    ballast_result_destroy(result);
    ballast_table_destroy(table);
    return (uint64_t)bytes[0];
}

static void run_case(void **state)
{
    on_every_rank_count(*(distributed_case **)*state, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(shares_are_borrowed_in_place),      CASE(bytes_are_held_but_come_back_as_floats),
        CASE(integers_stay_whole_and_in_range),  CASE(labels_go_by_name),
        CASE(columns_have_kinds_and_names),      CASE(only_the_order_of_times_counts),
        CASE(rows_outside_a_split_pass_through), CASE(images_are_mirrored),
        CASE(the_caller_spells_and_fails),       CASE(estimates_take_the_options_of_the_job)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
