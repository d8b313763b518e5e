/* Every method in the table, its variants and some chains: sound provenance, exact counts, and the
 * same bits on every rank count. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "resample/outcome.h"
#include "resample/plan.h"
#include "resample/sampler.h"

enum { ROWS = SANITIZED ? 1536 : 7168, FEW_ROWS = 400, COLUMNS = 4 };

typedef struct trial {
    const char *methods, *options;
    int classes;         /* 3 if 0 */
    int categorical;     /* how many of the last columns */
    bool split, missing; /* of every seventh row, and of every 31st */
    int64_t rows;
} trial;

/* Overlapping classes, with shares of 90%, 7% and 3%. */
static int draw_row(int64_t id, int columns, double *values, const void *argument)
{
    const trial *test = argument;
    bl_stream stream = bl_stream_for(5, "test.row");
    double luck = bl_random_uniform(stream, id, columns);
    int label = (luck > 0.9) + (luck > 0.97 && test->classes != 2);
    for (int j = 0; j < columns; j++) {
        double value = bl_random_normal(stream, id, j) + (label > 0 && j == label - 1 ? 4 : 0);
        values[j] = j < columns - test->categorical ? value : floor(value);
    }
    if (test->missing && id % 31 == 0)
        values[1] = NAN;
    return label;
}

static bl_table trial_table(bl_pool *pool, const trial *test)
{
    bl_table table = make_table(pool, test->rows, COLUMNS, test->classes ? test->classes : 3,
                                BALLAST_FLOAT32, draw_row, test);
    bl_column *column = bl_copy(pool, table.column, COLUMNS, sizeof *column);
    double *weight = BL_NEW(pool, double, table.rows.count);
    uint8_t *passive = BL_NEW(pool, uint8_t, table.rows.count);
    for (int j = COLUMNS - test->categorical; j < COLUMNS; j++)
        column[j].categorical = true;
    for (int64_t row = 0; row < table.rows.count; row++) {
        weight[row] = 0.1 * (double)((table.rows.first + row) % 13);
        passive[row] = (table.rows.first + row) % 7 == 0;
    }
    table.column = column;
    table.weight = weight;
    table.passive = test->split ? passive : NULL;
    memcpy(table.image, (int[]){2, 2, 1}, sizeof table.image);
    return table;
}

static void check_row(const trial *test, const outcome *out, int64_t i)
{
    double parent[COLUMNS];
    double partner[COLUMNS];
    assert_in_range(out->parent[i], 0, test->rows - 1);
    assert_int_equal(out->label[i], draw_row(out->parent[i], COLUMNS, parent, test));
    assert_int_equal(out->partner[i] >= 0, out->origin[i] == BL_ORIGIN_INTERPOLATED);
    if (test->split && out->origin[i] != BL_ORIGIN_KEPT)
        assert_true(out->parent[i] % 7 != 0 && out->partner[i] % 7 != 0);
    if (out->origin[i] == BL_ORIGIN_MADE)
        return;
    draw_row(out->partner[i] < 0 ? out->parent[i] : out->partner[i], COLUMNS, partner, test);
    for (int j = 0; j < COLUMNS - test->categorical; j++) {
        double a = (float)parent[j];
        double expected = a + out->step[i] * ((double)(float)partner[j] - a);
        if (!isnan(expected))
            assert_near(bl_value(&out->table, i, j), expected, 1e-6);
    }
}

static void check_order(const outcome *out)
{
    for (int64_t i = 1; i < out->rows; i++)
        if (out->origin[i] == BL_ORIGIN_KEPT)
            assert_true(out->origin[i - 1] == BL_ORIGIN_KEPT &&
                        out->parent[i - 1] < out->parent[i]);
}

static void check_counts(bl_pool *pool, const trial *test, const outcome *out)
{
    const ballast_method *sampler =
        bl_method_named(bl_samplers, bl_split(pool, test->methods, ':', NULL)[0]);
    if (!sampler || strchr(test->methods, ',') || test->split || test->missing)
        return;
    int classes = out->table.classes.count;
    int64_t before[MAX_TEST_CLASSES] = {0};
    double values[COLUMNS];
    for (int64_t id = 0; id < test->rows; id++)
        before[draw_row(id, COLUMNS, values, test)]++;
    for (int c = 0; c < classes; c++) {
        if (sampler->kind == BALLAST_OVER_SAMPLER)
            assert_int_equal(out->count[c], before[0]);
        if (sampler->kind == BALLAST_UNDER_SAMPLER)
            assert_int_equal(out->count[c], before[classes - 1]);
    }
    if (sampler->kind == BALLAST_CLEANER && bl_takes_strategy(sampler)) {
        assert_int_equal(out->count[classes - 1], before[classes - 1]);
        assert_true(out->rows < test->rows);
    }
    for (int64_t i = 0; i < out->rows; i++)
        assert_near(out->restore_weight[i] * (double)out->count[out->label[i]],
                    (double)before[out->label[i]], 1e-9);
}

static uint64_t run_trial(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const trial *test = argument;
    bl_table table = trial_table(pool, test);
    outcome out = resample(ctx, pool, &table, test->methods, test->options);
    /* The digest carries these checks over to the other rank counts. */
    if (ctx->ranks == 1) {
        for (int64_t i = 0; i < out.rows; i++)
            check_row(test, &out, i);
        if (!strstr(test->options, "shuffle"))
            check_order(&out);
        check_counts(pool, test, &out);
    }
    return out.digest;
}

/* The small table leaves most ranks empty. */
static void on_all_sizes(trial test)
{
    test.options = test.options ? test.options : "";
    test.rows = test.rows ? test.rows : ROWS;
    on_every_rank_count(run_trial, &test);
    test.rows = FEW_ROWS;
    test.classes = 2;
    on_every_rank_count(run_trial, &test);
}

static void every_method(void **state)
{
    (void)state;
    const ballast_method *sampler;
    for (int i = 0; (sampler = bl_samplers[i]); i++) {
        trial test = {sampler->name, bl_own_option(sampler, "learner") ? "learner=logistic" : ""};
        /* test_select.c and test_rare_labels.py have these. */
        if (sampler->traits & (BALLAST_NEEDS_TARGET | BALLAST_NEEDS_CONTINUOUS_LABELS))
            continue;
        /* Each row that is drawn from a density takes a chain of moves. */
        if (bl_own_option(sampler, "iterations"))
            test = (trial){sampler->name, "iterations=2", .rows = ROWS / 4};
        /* The classes share no range in the first two columns. */
        if (bl_own_option(sampler, "on"))
            test.options = "on=2,3";
        on_all_sizes(test);
    }
}

static void variants_and_chains(void **state)
{
    (void)state;
    static const trial trials[] = {
        {"under:replace"},
        {"dedup:radius=0.4,smote", "missing=drop", .split = true, .missing = true},
        {"over,dedup"},
        {"borderline:kind=2", .categorical = 1},
        {"nearmiss:kind=2"},
        {"nearmiss:kind=3"},
        {"centroids:voting=hard", .classes = 2},
        {"smote", .categorical = 2},
        {"smote", .categorical = COLUMNS},
        {"smote", .categorical = COLUMNS, .classes = 2},
        {"match:on=2,3:rows=3000:reference=0", .categorical = 1},
        {"under:strategy=0.5,match:on=3", "missing=drop", .split = true, .missing = true},
        {"smote,tomek", "shuffle seed=3"},
        {"under:strategy=0.2:replace,smote,enn:kind=mode", "missing=drop", .split = true,
         .missing = true},
        {"noise,weighted", "missing=impute shuffle", .split = true, .missing = true},
    };
    for (int i = 0; i < BL_COUNT(trials); i++)
        on_all_sizes(trials[i]);
}

static void every_kernel_set(void **state)
{
    (void)state;
    static const trial trials[] = {
        {"svm-smote,tomek", "", .rows = 2000},
        {"iht:learner=logistic,kmeans-smote", "strategy=0.5", .rows = 2000},
    };
    for (int i = 0; i < BL_COUNT(trials); i++)
        on_every_kernel_set(run_trial, &trials[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_method),
                                       cmocka_unit_test(variants_and_chains),
                                       cmocka_unit_test(every_kernel_set)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
