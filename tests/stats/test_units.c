/* Units, folds, samples and errors, on rows whose dependence is known. Tables of under 7 blocks
 * leave ranks empty. */
#include <math.h>

#include "comm/collective.h"
#include "stats/figure.h"
#include "stats/folds.h"
#include "stats/sample.h"
#include "stats/units.h"
#include "support/harness.h"

enum { ROWS = 1200, COLUMNS = 3, FOLDS = 5 };

typedef struct recipe {
    uint64_t seed;
    int64_t distinct; /* row id repeats row id % distinct; 0 for no copies */
    int window;       /* each row is the mean noise of so many places; 0 for independent rows */
    int levels;       /* of every column; 0 for real numbers */
    int sorted;       /* so many classes, far apart and in order, each sorted by column 0 */
} recipe;

static int make_row(int64_t id, int columns, double *x, const void *argument)
{
    const recipe *r = argument;
    const bl_stream stream = bl_stream_for(r->seed, "test.rows");
    const int64_t own = r->distinct ? id % r->distinct : id;
    const int64_t label = r->sorted ? id * r->sorted / ROWS : own % 4 == 0;
    for (int j = 0; j < columns; j++) {
        x[j] = r->sorted ? 3.0 * (double)label : 0;
        for (int back = 0; back <= r->window; back++)
            x[j] += bl_random_uniform(stream, own + back, j);
        x[j] = r->levels ? floor(x[j] * r->levels) : x[j];
    }
    x[0] = r->sorted ? (double)(id * r->sorted % ROWS) : x[0];
    return (int)(label % 2);
}

static bl_table table_of(bl_pool *pool, recipe r)
{
    return make_table(pool, ROWS, COLUMNS, 2, BALLAST_FLOAT64, make_row, &r);
}

static bl_table prepared(bl_context *ctx, bl_pool *pool, bl_table table)
{
    assert_ok(ctx, bl_prepare_units(ctx, pool, &table, 1));
    return table;
}

static int64_t id_of(const bl_table *table, int64_t row)
{
    return table->rows.first + row;
}

static uint64_t tell_copies_from_common_values(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    assert_null(prepared(ctx, pool, table_of(pool, (recipe){0})).unit);
    assert_null(prepared(ctx, pool, table_of(pool, (recipe){.levels = 3})).unit);
    const bl_table copied = prepared(ctx, pool, table_of(pool, (recipe){.distinct = 300}));
    assert_int_equal(copied.unit_count, 300);
    for (int64_t row = 0; row < copied.rows.count; row++) {
        assert_int_equal(copied.unit[row], id_of(&copied, row) % 300);
        assert_true(copied.copies[row] == 4);
    }
    bl_table twins[2] = {table_of(pool, (recipe){0}), table_of(pool, (recipe){0})};
    uint8_t *fold[2];
    assert_ok(ctx, bl_prepare_units(ctx, pool, twins, 2));
    assert_ok(ctx, bl_deal_folds(ctx, pool, twins, 2, 0, FOLDS, fold));
    for (int64_t row = 0; row < twins->rows.count; row++)
        assert_int_equal(fold[0][row], fold[1][row]);
    return digest_rows(ctx, twins->rows, fold[0], 1);
}

/* Rows i and i + 600 are copies, and each two neighbours have a parent, so a unit has four rows. */
static uint64_t join_links(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_table table = table_of(pool, (recipe){.distinct = 600}), grouped = table;
    int64_t *parent = BL_NEW(pool, int64_t, table.rows.count);
    uint64_t *group = BL_NEW(pool, uint64_t, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++) {
        parent[row] = 7000 - id_of(&table, row) / 2;
        group[row] = (uint64_t)id_of(&table, row) % 7;
    }
    table.parent = parent;
    table = prepared(ctx, pool, table);
    grouped.fold_key = group; /* here the copies would chain all groups into one */
    grouped = prepared(ctx, pool, grouped);
    for (int64_t row = 0; row < table.rows.count; row++) {
        assert_int_equal(table.unit[row], id_of(&table, row) % 600 / 2);
        assert_int_equal(grouped.unit[row], group[row]);
    }
    const int64_t *units = bl_count_units(ctx, pool, &table);
    assert_true(units[0] == 300 && units[1] == 150);
    return 0;
}

static uint64_t tell_series_from_sorted_rows(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    for (uint64_t seed = 0; seed < 3; seed++) {
        const recipe recipes[] = {
            {seed, .window = 20}, {seed}, {seed, .sorted = 1}, {seed, .sorted = 6}};
        for (int i = 0; i < BL_COUNT(recipes); i++) {
            const bl_table table = table_of(pool, recipes[i]);
            int64_t length = 0;
            assert_ok(ctx, bl_run_length(ctx, &table, true, &length));
            assert_true(recipes[i].window ? length > recipes[i].window : length == 1);
        }
    }
    const bl_table series = prepared(ctx, pool, table_of(pool, (recipe){.window = 20}));
    for (int64_t row = 0; row < series.rows.count; row++)
        assert_int_equal(series.unit[row], id_of(&series, row) * series.unit_count / ROWS);
    return (uint64_t)series.unit_count;
}

static uint64_t balance_groups_over_folds(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_table sides[2] = {table_of(pool, (recipe){1}), table_of(pool, (recipe){2})};
    for (int side = 0; side < 2; side++) {
        uint64_t *year = BL_NEW(pool, uint64_t, sides->rows.count);
        for (int64_t row = 0; row < sides->rows.count; row++)
            year[row] = (uint64_t)(10 * (int64_t)side + id_of(sides, row) % 10);
        sides[side].fold_key = year;
        sides[side].label = NULL;
    }
    assert_ok(ctx, bl_prepare_units(ctx, pool, sides, 2));
    uint64_t digest = 0;
    for (uint64_t seed = 0; seed < 5; seed++) {
        uint8_t *fold[2], *bucket[2];
        int64_t rows[2][FOLDS + 1] = {0};
        assert_ok(ctx, bl_deal_folds(ctx, pool, sides, 2, seed, FOLDS, fold));
        assert_ok(ctx, bl_deal_buckets(ctx, pool, sides, 2, seed, bucket));
        for (int side = 0; side < 2; side++) {
            for (int64_t row = 0; row < sides->rows.count; row++) {
                rows[side][fold[side][row]]++;
                rows[side][FOLDS] += bucket[side][row] < BL_BUCKETS / FOLDS;
            }
        }
        assert_ok(ctx, bl_total(ctx, *rows, 2 * (int64_t)(FOLDS + 1)));
        for (int cell = 0; cell < 2 * (FOLDS + 1); cell++)
            assert_int_equal(rows[cell % 2][cell / 2], ROWS / FOLDS);
        digest +=
            digest_rows(ctx, sides->rows, fold[1], 1) + digest_rows(ctx, sides->rows, bucket[0], 1);
    }
    return digest;
}

static uint64_t give_low_lots_to_late_rows(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_table table = table_of(pool, (recipe){0});
    uint64_t *time = BL_NEW(pool, uint64_t, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++)
        time[row] = (uint64_t)(id_of(&table, row) * 7 % ROWS);
    table.time = time;
    uint8_t *bucket = NULL;
    assert_ok(ctx, bl_deal_buckets(ctx, pool, &table, 1, 0, &bucket));
    for (int64_t row = 0; row < table.rows.count; row++)
        assert_near(bucket[row], (double)(ROWS - 1 - time[row]) * BL_BUCKETS / ROWS - 0.5, 1);
    return digest_rows(ctx, table.rows, bucket, 1);
}

static int make_pattern(int64_t id, int columns, double *x, const void *argument)
{
    (void)argument;
    for (int j = 0; j < columns; j++)
        x[j] = (double)(id >> j & 1);
    return 0;
}

static uint64_t split_counts_and_temper_the_rest(bl_context *ctx, bl_pool *pool,
                                                 const void *argument)
{
    (void)argument;
    bl_table counted = make_table(pool, 8, COLUMNS, 0, BALLAST_FLOAT32, make_pattern, NULL);
    counted.weight = (const double[]){500, 1, 0, 30, 200, 2, 7, 60};
    const bl_table split = prepared(ctx, pool, counted);
    assert_int_equal(split.rows.total, 801);
    double *own = BL_NEW(pool, double, split.rows.count);
    for (int64_t row = 0; row < split.rows.count; row++) {
        assert_true(split.weight[row] == (split.input_id[row] != 2));
        own[row] = (double)id_of(&split, row);
    }
    const double *mean = bl_join_counts(ctx, pool, &split, counted.rows, own);
    assert_true(counted.rows.count == 0 ||
                (mean[0] == 249.5 && mean[1] == 500 && mean[7] == 770.5));

    bl_table heavy = table_of(pool, (recipe){0});
    double *weight = BL_NEW(pool, double, heavy.rows.count);
    for (int64_t row = 0; row < heavy.rows.count; row++)
        weight[row] = id_of(&heavy, row) == 601 ? -1e9 : 1;
    heavy.weight = weight;
    heavy = prepared(ctx, pool, heavy);
    for (int64_t row = 0; row < heavy.rows.count; row++)
        assert_near(heavy.weight[row], weight[row] == 1 ? 1 : -2 * sqrt(899.0 / 15), 1e-12);
    return 0;
}

static uint64_t keep_the_rows_that_weigh(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    bl_table table = table_of(pool, (recipe){0}), sample;
    double *weight = BL_NEW(pool, double, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++)
        weight[row] = id_of(&table, row) % 60 == 0 ? 1000 : 1e-3;
    table.weight = weight;
    assert_ok(ctx, bl_sample_by_weight(ctx, pool, &table, 0, 100, NULL, &sample, NULL));
    int64_t heavy = 0;
    for (int64_t row = 0; row < sample.rows.count; row++)
        heavy += sample.input_id[row] % 60 == 0;
    assert_ok(ctx, bl_total(ctx, &heavy, 1));
    assert_int_equal(heavy, ROWS / 60);
    return digest_rows(ctx, sample.rows, sample.weight, sizeof(double));
}

/* The mean of 200 uniform values has the error sqrt(1 / 12 / 200), however often they are copied.
 */
static uint64_t count_copies_once_in_errors(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    const bl_table table = prepared(ctx, pool, table_of(pool, (recipe){.distinct = 200}));
    double *values = BL_NEW(pool, double, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++)
        values[row] = bl_value(&table, row, 1);
    const bl_figure mean = bl_weighted_mean(ctx, &table, NULL, values);
    assert_near(mean.se / sqrt(1.0 / 12 / 200), 1, 0.12);
    assert_near(mean.rows, 200, 5);
    assert_near(bl_class_shares(ctx, pool, &table)[1].se, sqrt(0.25 * 0.75 / 199), 5e-4);
    return digest_bytes(&mean, sizeof mean);
}

static uint64_t merge_many_keys(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    enum { KEYS = 100000, REPEATS = 3 };
    const bl_layout rows = bl_layout_of(ctx, (int64_t)KEYS * REPEATS);
    uint64_t *keys = BL_NEW(pool, uint64_t, rows.count);
    int64_t *total = BL_NEW(pool, int64_t, rows.count);
    for (int64_t i = 0; i < rows.count; i++) {
        total[i] = rows.first + i;
        keys[i] = (uint64_t)(total[i] % KEYS);
    }
    assert_ok(ctx, bl_merge_by_key(ctx, keys, total, rows.count, sizeof *total, bl_merge_total));
    for (int64_t i = 0; i < rows.count; i++)
        assert_int_equal(total[i], REPEATS * (keys[i] + KEYS));
    return 0;
}

static void run_case(void **state)
{
    on_every_rank_count(*(distributed_case **)*state, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(tell_copies_from_common_values),
                                       CASE(join_links),
                                       CASE(merge_many_keys),
                                       CASE(tell_series_from_sorted_rows),
                                       CASE(balance_groups_over_folds),
                                       CASE(give_low_lots_to_late_rows),
                                       CASE(split_counts_and_temper_the_rest),
                                       CASE(keep_the_rows_that_weigh),
                                       CASE(count_copies_once_in_errors)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
