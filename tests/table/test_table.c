#include <math.h>

#include "stats/missing.h"
#include "stats/moments.h"
#include "support/harness.h"
#include "table/classes.h"

enum { ROWS = 10000, COLUMNS = 4 };

static int awkward_scales(int64_t id, int columns, double *values, const void *argument)
{
    (void)columns, (void)argument;
    values[0] = 1e9 + (id % 5 == 0);
    values[1] = 0.1;
    values[2] = 1e-200 * (id % 5 == 0);
    values[3] = (double)id / 3;
    return 0;
}

static uint64_t moments_match_closed_forms(bl_context *ctx, bl_pool *pool, const void *argument)
{
    int64_t rows = *(const int64_t *)argument;
    bl_table table = make_table(pool, rows, COLUMNS, 0, BALLAST_FLOAT64, awkward_scales, NULL);
    bl_moments moments;
    assert_ok(ctx, bl_moments_of(ctx, pool, &table, &table, &moments));
    assert_near(moments.mean[0], 1e9 + 0.2, 1e-6);
    assert_near(moments.sd[0], 0.4, 1e-9);
    assert_true(moments.mean[1] == 0.1 && moments.sd[1] == 0.0 && moments.inverse_sd[1] == 0.0);
    assert_near(moments.sd[2], 0.4e-200, 1e-210);
    assert_near(moments.sd[3], sqrt((double)(rows * rows - 1) / 12) / 3, 1e-9);
    return digest_bytes(moments.mean, COLUMNS * sizeof(double)) ^
           digest_bytes(moments.sd, COLUMNS * sizeof(double));
}

static void moments(void **state)
{
    (void)state;
    on_every_rank_count(moments_match_closed_forms, &(int64_t){ROWS});
    on_every_rank_count(moments_match_closed_forms, &(int64_t){10});
    on_every_kernel_set(moments_match_closed_forms, &(int64_t){ROWS});
}

static bool has_hole(int64_t id)
{
    return id > 3000 && id % 1000 == 1;
}

static int with_holes(int64_t id, int columns, double *values, const void *argument)
{
    (void)columns, (void)argument;
    values[0] = (double)id;
    values[1] = has_hole(id) ? NAN : 2.5;
    values[2] = has_hole(id) ? INFINITY : id % 3 == 0 ? 40.0 : (double)id;
    return (int)(id % 2);
}

static uint64_t handles_missing(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_table table = make_table(pool, ROWS, 3, 2, BALLAST_FLOAT32, with_holes, NULL), used;
    table.column = (bl_column[3]){[1].name = "mass", [2].categorical = true};
    table.shards = (bl_shard[]){{"a.h5", 0, 2000}, {"b.h5", 2000, ROWS - 2000}};
    table.shard_count = 2;
    assert_false(bl_handle_missing(ctx, pool, &table, BL_MISSING_REFUSE, &used));
    assert_failure(ctx, BALLAST_ERR_INPUT, "row 1001 of b.h5 has NaN in column 1 (mass)");

    assert_ok(ctx, bl_handle_missing(ctx, pool, &table, BL_MISSING_IMPUTE, &used));
    for (int64_t row = 0; row < used.rows.count; row++) {
        assert_true(bl_value(&used, row, 1) == 2.5);
        assert_true(!has_hole(used.rows.first + row) || bl_value(&used, row, 2) == 40.0);
    }

    assert_ok(ctx, bl_handle_missing(ctx, pool, &table, BL_MISSING_DROP, &used));
    assert_int_equal(used.rows.total, ROWS - 7);
    double *first_column = BL_NEW(pool, double, used.rows.count);
    for (int64_t row = 0; row < used.rows.count; row++) {
        first_column[row] = bl_value(&used, row, 0);
        assert_int_equal(used.label[row], used.input_id[row] % 2);
    }
    const double *aligned =
        bl_align_with_input(ctx, pool, &table, &used, first_column, sizeof(double), &(double){-1});
    assert_ok(ctx, aligned);
    for (int64_t row = 0, id = table.rows.first; row < table.rows.count; row++, id++)
        assert_true(aligned[row] == (has_hole(id) ? -1.0 : (double)id));
    return digest_rows(ctx, used.rows, used.values, bl_row_bytes(&used));
}

static void missing_values(void **state)
{
    (void)state;
    on_every_rank_count(handles_missing, NULL);
}

/* Most classes occur on one rank alone. */
static uint64_t finds_classes(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_layout rows = bl_layout_of(ctx, ROWS);
    int64_t *values = BL_NEW(pool, int64_t, rows.count);
    int32_t *label = BL_NEW(pool, int32_t, rows.count);
    for (int64_t row = 0; row < rows.count; row++)
        values[row] = 70 - 10 * ((rows.first + row) / 500);
    bl_classes classes;
    assert_ok(ctx, bl_classes_of_integers(ctx, pool, values, rows.count, &classes, label));
    assert_int_equal(classes.count, 20);
    assert_string_equal(classes.names[0], "-120");
    for (int64_t row = 0; row < rows.count; row++)
        assert_int_equal(label[row], 19 - (rows.first + row) / 500);

    const char **texts = bl_class_assignments(ctx, pool, &classes, "cost", "70=5, -120.0 = 2");
    assert_ok(ctx, texts);
    assert_string_equal(texts[19], "5");
    assert_string_equal(texts[0], "2");
    assert_null(texts[1]);
    assert_null(bl_class_assignments(ctx, pool, &classes, "cost", "71=5"));
    assert_failure(ctx, BALLAST_ERR_INPUT, "\"cost\" names class '71'");
    return 0;
}

static void classes(void **state)
{
    (void)state;
    on_every_rank_count(finds_classes, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(moments), cmocka_unit_test(missing_values),
                                       cmocka_unit_test(classes)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
