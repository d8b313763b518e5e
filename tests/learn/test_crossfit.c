/* Folds and calibration, which need no learner. */
#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "learn/calibrate.h"
#include "learn/crossfit.h"
#include "support/harness.h"

static int take_turns(int64_t id, int columns, double *x, const void *classes)
{
    x[columns - 1] = 0;
    return (int)(id % *(const int *)classes);
}

static uint64_t deal_folds(bl_context *ctx, bl_pool *pool, const void *argument)
{
    enum { CLASSES = 7, FOLDS = 5, ROWS = 1001 };
    (void)argument;
    bl_table table =
        make_table(pool, ROWS, 1, CLASSES, BALLAST_FLOAT32, take_turns, &(int){CLASSES});
    const bl_training training = {.folds = FOLDS};
    const uint8_t *dealt = bl_folds_of(ctx, pool, &table, 0, FOLDS);
    int64_t count[CLASSES][FOLDS] = {0}, grouped[CLASSES][FOLDS] = {0};
    uint64_t *keys = BL_NEW(pool, uint64_t, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++)
        keys[row] = UINT64_MAX - (uint64_t)table.label[row];
    table.fold_key = keys;
    assert_ok(ctx, bl_prepare_units(ctx, pool, &table, 1));
    const uint8_t *keyed = bl_folds_of(ctx, pool, &table, 0, FOLDS);
    for (int64_t row = 0; row < table.rows.count; row++) {
        count[table.label[row]][dealt[row]]++;
        grouped[table.label[row]][keyed[row]]++;
    }
    assert_ok(ctx, bl_total(ctx, *count, (int64_t)CLASSES * FOLDS));
    assert_ok(ctx, bl_total(ctx, *grouped, (int64_t)CLASSES * FOLDS));
    for (int c = 0; c < CLASSES; c++) {
        for (int k = 0; k < FOLDS; k++) {
            assert_in_range(count[c][k], 28, 29);
            assert_true(grouped[c][k] == 0 || grouped[c][k] == ROWS / CLASSES);
        }
    }
    memset(keys, 0, (size_t)table.rows.count * sizeof *keys);
    table.unit_count = 0;
    assert_ok(ctx, bl_prepare_units(ctx, pool, &table, 1));
    bl_task task;
    assert_false(bl_label_task(ctx, pool, &training, &table, &task));
    assert_failure(ctx, BALLAST_ERR_INPUT, "one fold");
    return digest_rows(ctx, table.rows, dealt, 1);
}

/* Scores of 16 to 1 that are right 4 times in 5 need a temperature of 2; scores that are wrong as
 * often are worth nothing. */
static uint64_t calibrate(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table table = make_table(pool, 1000, 1, 2, BALLAST_FLOAT32, take_turns, &(int){2});
    double *logits = BL_NEW(pool, double, table.rows.count), bias = 0;
    for (int64_t row = 0; row < table.rows.count; row++) {
        const bool right = (table.rows.first + row) % 5 != 0;
        logits[row] = 1 + (right == table.label[row] ? log(16) : -log(16));
    }
    bl_temperature temperature = {2, 1, &bias};
    assert_ok(ctx, bl_calibrate_temperature(ctx, &table, logits, &temperature));
    assert_near(temperature.inverse, 0.5, 1e-6);
    assert_near(bias, -0.5, 1e-6);
    const uint64_t digest = digest_bytes(&bias, sizeof bias);

    bl_apply_temperature(&(bl_temperature){2, -1, &bias}, logits, table.rows.count);
    assert_ok(ctx, bl_calibrate_temperature(ctx, &table, logits, &temperature));
    assert_near(temperature.inverse, 0, 0);
    assert_near(bias, 0, 1e-6);
    return digest;
}

static void test_folds_follow_classes_or_keys(void **state)
{
    (void)state;
    on_every_rank_count(deal_folds, NULL);
}

static void test_calibration(void **state)
{
    (void)state;
    on_every_rank_count(calibrate, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_folds_follow_classes_or_keys),
                                       cmocka_unit_test(test_calibration)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
