#include "support/harness.h"

#include <math.h>

#include "base/random.h"
#include "resample/realize.h"

enum { ROWS = 12000, OUTPUT_ROWS = 30000 };
enum { PLAIN, BYTE, CATEGORY, VOTED, HALF, SINGLE, GAPPY, GIVEN_BYTE, COLUMNS };

static const bl_column columns[COLUMNS] = {[BYTE] = {.integer = true, .highest = 255},
                                           [CATEGORY] = {.categorical = true},
                                           [VOTED] = {.categorical = true},
                                           [HALF] = {.float_bits = 16},
                                           [SINGLE] = {.float_bits = 32},
                                           [GIVEN_BYTE] = {.integer = true, .highest = 255}};
static const int value_columns[] = {GIVEN_BYTE, VOTED};
static const double imputed[COLUMNS] = {[GAPPY] = 0.5};

static int make_row(int64_t id, int count, double *values, const void *argument)
{
    (void)argument;
    for (int j = 0; j < count; j++)
        values[j] = (double)bl_random_below(bl_stream_for(1, "rows"), id, j, 256);
    values[HALF] += 1024; /* where float16 has whole numbers only */
    if (id % 5 == 0)
        values[GAPPY] = id % 2 ? NAN : INFINITY;
    return (int)(id % 3);
}

static bl_plan make_plan(bl_pool *pool)
{
    bl_layout rows = bl_layout_of(pool->ctx, OUTPUT_ROWS);
    bl_plan plan = {.rows = rows,
                    .origin = BL_NEW(pool, int8_t, rows.count),
                    .parent = BL_NEW(pool, int64_t, rows.count),
                    .partner = BL_NEW(pool, int64_t, rows.count),
                    .step = BL_NEW(pool, double, rows.count),
                    .label = BL_NEW(pool, int32_t, rows.count),
                    .value_count = 2,
                    .value_columns = value_columns,
                    .values = BL_NEW(pool, double, 2 * rows.count),
                    .imputed = imputed};
    bl_stream stream = bl_stream_for(2, "plan");
    for (int64_t i = 0; i < rows.count; i++) {
        int64_t id = rows.first + i;
        bool moves = id % 4 == BL_ORIGIN_INTERPOLATED;
        plan.origin[i] = (int8_t)(id % 4);
        plan.parent[i] = bl_random_below(stream, id, 0, ROWS);
        plan.label[i] = (int32_t)(plan.parent[i] % 3);
        plan.partner[i] = moves ? bl_random_below(stream, id, 1, ROWS) : -1;
        plan.step[i] = moves ? 1.5 * bl_random_uniform(stream, id, 2) - 0.5 : 0;
        plan.values[2 * i] = 400 * bl_random_uniform(stream, id, 3) - 70;
        plan.values[2 * i + 1] = (double)(id % 7);
    }
    return plan;
}

static void expect_row(const bl_plan *plan, int64_t i, double *expected)
{
    double from[COLUMNS], to[COLUMNS];
    make_row(plan->parent[i], COLUMNS, from, NULL);
    make_row(plan->partner[i] < 0 ? plan->parent[i] : plan->partner[i], COLUMNS, to, NULL);
    for (int j = 0; j < COLUMNS; j++) {
        double a = isfinite(from[j]) ? from[j] : 0.5;
        double b = isfinite(to[j]) ? to[j] : 0.5;
        expected[j] = a + plan->step[i] * (b - a);
    }
    expected[BYTE] = plan->step[i] < 0 ? from[BYTE] : rint(expected[BYTE]);
    expected[CATEGORY] = from[CATEGORY];
    if (expected[HALF] >= 1024)
        expected[HALF] = rint(expected[HALF]);
    else
        expected[HALF] = rint(2 * expected[HALF]) / 2;
    expected[SINGLE] = (float)expected[SINGLE];
    if (plan->origin[i] >= BL_ORIGIN_INTERPOLATED) {
        expected[GIVEN_BYTE] = fmin(fmax(rint(plan->values[2 * i]), 0), 255);
        expected[VOTED] = plan->values[2 * i + 1];
    } else {
        expected[GAPPY] = from[GAPPY];
    }
}

static uint64_t check_rules(bl_context *ctx, bl_pool *pool, const void *argument)
{
    ballast_type type = *(const ballast_type *)argument;
    bl_table table = make_table(pool, ROWS, COLUMNS, 3, type, make_row, NULL);
    table.column = columns;
    bl_plan plan = make_plan(pool);
    bl_table out;
    assert_ok(ctx, bl_realize_table(ctx, pool, &plan, &table, &out));
    for (int64_t i = 0; i < plan.rows.count; i++) {
        double expected[COLUMNS];
        expect_row(&plan, i, expected);
        for (int j = 0; j < COLUMNS; j++) {
            const double found = bl_value(&out, i, j);
            const double wanted =
                type == BALLAST_FLOAT32 ? (double)(float)expected[j] : expected[j];
            assert_true(found == wanted || (isnan(found) && isnan(wanted)));
        }
        assert_int_equal(out.label[i], plan.parent[i] % 3);
    }
    return digest_rows(ctx, out.rows, out.values, bl_row_bytes(&out));
}

static void every_kind_of_column_follows_its_rule(void **state)
{
    (void)state;
    on_every_rank_count(check_rules, &(ballast_type){BALLAST_FLOAT32});
    on_every_rank_count(check_rules, &(ballast_type){BALLAST_FLOAT64});
}

static void long_integers_stay_between_their_parents(void **state)
{
    (void)state;
    uint64_t base = (UINT64_C(1) << 60) + 1;
    assert_int_equal(bl_interpolate_exactly(base, base + 10, 0.31), base + 3);
    assert_int_equal(bl_interpolate_exactly(base + 10, base, 0.31), base + 7);
    assert_int_equal(bl_interpolate_exactly(base, base + 10, -0.4), base);
    bl_stream stream = bl_stream_for(3, "integers");
    for (int64_t i = 0; i < 10000; i++) {
        uint64_t a = i % 2 ? 0 : bl_random_bits(stream, i, 0);
        uint64_t b = i % 3 ? UINT64_MAX : bl_random_bits(stream, i, 1);
        double step = i % 5 ? bl_random_uniform(stream, i, 2) : 1;
        uint64_t between = bl_interpolate_exactly(a, b, step);
        assert_true(between >= BL_MIN(a, b) && between <= BL_MAX(a, b));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_of_column_follows_its_rule),
                                       cmocka_unit_test(long_integers_stay_between_their_parents)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
