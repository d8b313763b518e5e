/* Small inputs with known answers, for faults that users of other resampling tools have met. */
#include <math.h>
#include <string.h>

#include "resample/outcome.h"
#include "resample/plan.h"

enum { MAX_RUNS = 4 };

/* count rows of one class, at from, from + stride, ... */
typedef struct run_of_rows {
    int label, count;
    double from, stride;
} run_of_rows;

static bl_table table_of_runs(bl_pool *pool, const run_of_rows runs[MAX_RUNS])
{
    int64_t rows = 0;
    for (int r = 0; r < MAX_RUNS; r++)
        rows += runs[r].count;
    double *x = BL_NEW(pool, double, rows);
    int *y = BL_NEW(pool, int, rows);
    for (int r = 0, at = 0; r < MAX_RUNS; r++)
        for (int i = 0; i < runs[r].count; i++, at++) {
            x[at] = runs[r].from + i * runs[r].stride;
            y[at] = runs[r].label;
        }
    return table_of(pool, rows, x, y);
}

#define RUNS(pool, ...) table_of_runs(pool, (run_of_rows[MAX_RUNS]){__VA_ARGS__})

static void assert_counts(const outcome *out, int64_t first, int64_t second, int64_t third)
{
    assert_int_equal(out->count[0], first);
    assert_int_equal(out->count[1], second);
    assert_int_equal(out->count[2], third);
}

static void assert_new_within(const outcome *out, double low, double high)
{
    for (int64_t i = 0; i < out->rows; i++)
        if (out->origin[i] != BL_ORIGIN_KEPT)
            assert_true(bl_value(&out->table, i, 0) >= low && bl_value(&out->table, i, 0) <= high);
}

static void assert_parents(bl_pool *pool, outcome out, const char *expected)
{
    const char *text = "";
    for (int64_t i = 0; i < out.rows; i++)
        text = bl_format(pool, "%s%s%d", text, i ? " " : "", (int)out.parent[i]);
    assert_string_equal(text, expected);
}

/* How many of the first `rows` rows seed exactly `share` new ones. */
static int seeding(const outcome *out, int rows, int share)
{
    int found = 0;
    for (int id = 0; id < rows; id++) {
        int made = 0;
        for (int64_t i = 0; i < out->rows; i++)
            made += out->parent[i] == id && out->origin[i] != BL_ORIGIN_KEPT;
        found += made == share;
    }
    return found;
}

static uint64_t adasyn_meets_the_count(bl_context *ctx, bl_pool *pool, const void *argument)
{
    bl_table table = RUNS(pool, {1, 10, 1, 10}, {0, 10, 0, 10}, {0, 6, 200, 1});
    outcome out = resample(ctx, pool, &table, "adasyn:k=1", argument);
    assert_counts(&out, 16, 16, 0);
    assert_int_equal(seeding(&out, 10, 1), 6);
    out = resample(ctx, pool, &table, "adasyn:k=1:strategy=1=14", argument);
    assert_counts(&out, 16, 14, 0);
    assert_int_equal(seeding(&out, 10, 1), 4);
    return out.digest;
}

static uint64_t separated_classes(bl_context *ctx, bl_pool *pool, const void *argument)
{
    static const char *const warners[] = {"borderline", "borderline:kind=2", "adasyn"};
    bl_table table = RUNS(pool, {1, 12, 0, 1}, {0, 30, 100, 1});
    outcome out;
    for (int i = 0; i < BL_COUNT(warners); i++) {
        out = resample(ctx, pool, &table, warners[i], argument);
        assert_counts(&out, 30, 30, 0);
        assert_new_within(&out, 0, 11);
        assert_non_null(strstr(out.summary, "near the border"));
    }
    assert_int_equal(seeding(&out, 12, 2), 6);
    assert_int_equal(seeding(&out, 12, 1), 6);
    out = resample(ctx, pool, &table, "svm-smote", argument);
    assert_counts(&out, 30, 30, 0);
    assert_new_within(&out, -2.5, 13.5);
    return out.digest;
}

static uint64_t duplicates_of_two_classes(bl_context *ctx, bl_pool *pool, const void *argument)
{
    bl_table table = table_of(pool, 6, (double[]){0, 0, 5, 6, 8, 20}, (int[]){0, 1, 0, 0, 0, 1});
    assert_parents(pool, resample(ctx, pool, &table, "tomek", argument), "1 2 3 4 5");
    assert_parents(pool, resample(ctx, pool, &table, "enn:k=1", argument), "1 2 3 4 5");
    assert_parents(pool, resample(ctx, pool, &table, "tomek:strategy=all", argument), "2 3 4 5");
    outcome out = resample(ctx, pool, &table, "enn:k=1:strategy=all", argument);
    assert_parents(pool, out, "2 3 4");
    assert_non_null(strstr(out.summary, "left no row of class 1"));

    /* The twins are the last row of one rank and the first of the next. */
    table = RUNS(pool, {0, 256, -255, 1}, {1, 1, 0, 0}, {0, 255, 5, 1});
    out = resample(ctx, pool, &table, "tomek:strategy=all", argument);
    assert_counts(&out, 510, 0, 0);
    assert_int_equal(out.parent[255], 257);
    return out.digest;
}

static uint64_t nearmiss_versions(bl_context *ctx, bl_pool *pool, const void *argument)
{
    bl_table table = table_of(pool, 9, (double[]){0, 1, 10, -3, 2, 4.5, 6, 12, 20},
                              (int[]){1, 1, 1, 0, 0, 0, 0, 0, 0});
    assert_parents(pool, resample(ctx, pool, &table, "nearmiss:kind=2:k=1:strategy=0=2", argument),
                   "0 1 2 5 6");
    assert_parents(pool, resample(ctx, pool, &table, "nearmiss:k=1:strategy=0=2", argument),
                   "0 1 2 4 7");
    outcome out = resample(ctx, pool, &table, "nearmiss:kind=3:k=1:pool-k=1", argument);
    assert_parents(pool, out, "0 1 2 3 4 7");
    assert_non_null(strstr(out.summary, "pooled 2 rows"));
    return out.digest;
}

static uint64_t ratios_are_exact(bl_context *ctx, bl_pool *pool, const void *argument)
{
    for (int minority = 10; minority <= 29; minority += minority == 10 ? 18 : 1) {
        bl_table table = RUNS(pool, {0, 100, 0, 1}, {1, minority, 0, 1});
        outcome out = resample(ctx, pool, &table, "over:strategy=0.29", argument);
        assert_counts(&out, 100, 29, 0);
    }
    bl_table table = RUNS(pool, {0, 200, 0, 1}, {1, 7, 0, 1});
    outcome out = resample(ctx, pool, &table, "under:strategy=0.07", argument);
    assert_counts(&out, 100, 7, 0);
    out = resample(ctx, pool, &table, bl_format(pool, "under:strategy=%.17g", 1.0 / 13), "");
    assert_counts(&out, 91, 7, 0);
    for (int percent = 4; percent <= 100; percent += 3) {
        out = resample(ctx, pool, &table, bl_format(pool, "over:strategy=%de-2", percent), "");
        assert_counts(&out, 200, 2 * (int64_t)percent, 0);
    }
    return out.digest;
}

static uint64_t every_strategy(bl_context *ctx, bl_pool *pool, const void *argument)
{
    static const struct {
        const char *methods;
        int counts[3];
    } forms[] = {
        {"over", {60, 60, 60}},
        {"over:strategy=all", {60, 60, 60}},
        {"over:strategy=minority", {30, 60, 60}},
        {"over:strategy=not minority", {60, 60, 10}},
        {"over:strategy=.25", {30, 60, 15}},
        {"over:strategy=0=31,2=99,under:strategy=majority", {31, 60, 31}},
        {"under:strategy=all", {10, 10, 10}},
        {"under:strategy=not-majority", {10, 60, 10}},
        {"under:strategy=0.25", {30, 40, 10}},
        {"under:strategy=1=7:replace", {30, 7, 10}},
        {"enn", {0, 30, 10}},
        {"enn:strategy=majority", {30, 30, 10}},
        {"enn:strategy=0,2", {0, 60, 0}},
    };
    bl_table table = RUNS(pool, {0, 30, 0, 1}, {1, 30, 0.1, 1}, {1, 30, 900, 1}, {2, 10, 0.2, 1});
    for (int i = 0; i < BL_COUNT(forms); i++) {
        outcome out = resample(ctx, pool, &table, forms[i].methods, argument);
        assert_counts(&out, forms[i].counts[0], forms[i].counts[1], forms[i].counts[2]);
    }
    return 0;
}

static uint64_t mistakes_are_named(bl_context *ctx, bl_pool *pool, const void *argument)
{
    static const char *const mistakes[][3] = {
        {"smote", "", "class 1 has 3 rows, too few for smote with k = 5; use \"k=2\" or less"},
        {"tomek,adasyn", "", "use adasyn:k=2 or less"},
        {"borderline", "k=2 danger-k=13", "use \"danger-k=12\" or less"},
        {"nearmiss", "k=4", "class 1 has 3 rows"},
        {"enn", "k=13", "the table has 13 rows"},
        {"augment", "", "needs images"},
        {"augment", "transforms=flip,spin", "cannot be 'spin'"},
        {"weighted", "", "\"weight\""},
        {"smoot", "", "the nearest name is smote"},
        {"smote,", "", "name is missing"},
        {"smote,over", "", "both make new rows"},
        {"centroids,smote", "", "both make new rows"},
        {"under:k=3", "", "under has no setting 'k'"},
        {"under,smote", "k=3", "\"k\" does not apply to under"},
        {"smote:k=2", "k=3", "given twice"},
        {"enn", "kind=2", "all|mode"},
        {"over", "strategy=majority", "cannot take the strategy"},
        {"under", "strategy=minority", "cannot take the strategy"},
        {"tomek", "strategy=minority", "cannot take the strategy"},
        {"tomek", "strategy=1.0", "cannot take the strategy"},
        {"tomek", "strategy=0=5", "cannot take the strategy"},
        {"over", "strategy=1.5", "cannot take the strategy"},
        {"over", "strategy=0", "cannot take the strategy"},
        {"over", "strategy=0,5", "cannot take the strategy"},
        {"over", "strategy=0.2", "already past"},
        {"under", "strategy=0.2", "already past"},
        {"over", "strategy=1=2", "only adds"},
        {"under", "strategy=1=4", "only drops"},
        {"over", "strategy=1=many", "whole number"},
        {"over", "strategy=7=20", "names class '7'"},
        {"under:strategy=1=0,over", "", "only one class"},
    };
    (void)argument;
    bl_table table = RUNS(pool, {1, 2, 0, 1}, {1, 1, 3, 0}, {0, 10, 10, 1});
    for (int i = 0; i < BL_COUNT(mistakes); i++)
        assert_refused(ctx, pool, &table, mistakes[i][0], mistakes[i][1], mistakes[i][2]);
    table = RUNS(pool, {1, 10, 0, 4}, {0, 40, 0, 1});
    assert_refused(ctx, pool, &table, "kmeans-smote", "clusters=2",
                   "none of the 2 clusters does class 1 have 3 rows and reach the threshold, a "
                   "share of 0.5");
    return 0;
}

static uint64_t small_class_on_three_ranks(bl_context *ctx, bl_pool *pool, const void *argument)
{
    enum { ROWS = 768 };
    double x[ROWS];
    int y[ROWS];
    for (int i = 0; i < ROWS; i++) {
        y[i] = i % 256 == 0;
        x[i] = y[i] ? (1 << (i / 256)) - 1 : 10 + i;
    }
    bl_table table = table_of(pool, ROWS, x, y);
    outcome out = resample(ctx, pool, &table, "smote:k=2", argument);
    assert_counts(&out, 765, 765, 0);
    assert_new_within(&out, 0, 3);
    return out.digest;
}

static double corrected(const outcome *out, const double probability[3], int label)
{
    double weight[MAX_TEST_CLASSES] = {0};
    for (int64_t i = 0; i < out->rows; i++)
        weight[out->label[i]] = out->restore_weight[i];
    double all = 0;
    for (int c = 0; c < 3; c++)
        all += probability[c] * weight[c];
    return probability[label] * weight[label] / all;
}

static uint64_t weights_restore_the_prior(bl_context *ctx, bl_pool *pool, const void *argument)
{
    for (int way = 0; way < 2; way++) {
        bl_table table = RUNS(pool, {0, 990, 0, 1}, {1, 10, 0, 1});
        outcome out = resample(ctx, pool, &table, way ? "over" : "under", argument);
        assert_near(corrected(&out, (double[]){0.5, 0.5, 0}, 1), 0.01, 1e-15);
        assert_near(corrected(&out, (double[]){0.1, 0.9, 0}, 1), 1.0 / 12, 1e-15);
        table = RUNS(pool, {0, 900, 0, 1}, {1, 90, 0, 1}, {2, 10, 0, 1});
        out = resample(ctx, pool, &table, way ? "over" : "under", argument);
        assert_near(corrected(&out, (double[]){1, 1, 1}, 0), 0.9, 1e-15);
        assert_near(corrected(&out, (double[]){1, 1, 1}, 1), 0.09, 1e-15);
    }
    return 0;
}

static uint64_t missing_values(bl_context *ctx, bl_pool *pool, const void *argument)
{
    for (int kind = 0; kind < 2; kind++) {
        double bad = kind ? INFINITY : NAN;
        bl_table table = RUNS(pool, {1, 3, 0, 1}, {0, 1, bad, 0}, {0, 9, 11, 1});
        outcome out = resample(ctx, pool, &table, "over", argument);
        assert_counts(&out, 10, 10, 0);
        assert_false(isfinite(bl_value(&out.table, 3, 0)));
        out = resample(ctx, pool, &table, "under", argument);
        assert_counts(&out, 3, 3, 0);
        assert_refused(ctx, pool, &table, "smote:k=2", argument, "row 3");
        assert_refused(ctx, pool, &table, "tomek", argument, "column 0");
        out = resample(ctx, pool, &table, "smote:k=2", "missing=drop");
        assert_counts(&out, 9, 9, 0);
        assert_int_equal(out.parent[3], 4);
        out = resample(ctx, pool, &table, "over", "missing=impute");
        assert_false(isfinite(bl_value(&out.table, 3, 0)));
    }
    return 0;
}

static uint64_t equal_centres_take_distinct_rows(bl_context *ctx, bl_pool *pool,
                                                 const void *argument)
{
    bl_table table = RUNS(pool, {0, 700, 1, 0}, {1, 400, 0, 1});
    outcome out = resample(ctx, pool, &table, "centroids:voting=hard", argument);
    assert_counts(&out, 400, 400, 0);
    return out.digest;
}

static void run_case(void **state)
{
    distributed_case **run = *state;
    on_every_rank_count(*run, "scale=none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(adasyn_meets_the_count),
        CASE(separated_classes),
        CASE(duplicates_of_two_classes),
        CASE(nearmiss_versions),
        CASE(ratios_are_exact),
        CASE(every_strategy),
        CASE(mistakes_are_named),
        CASE(small_class_on_three_ranks),
        CASE(weights_restore_the_prior),
        CASE(missing_values),
        CASE(equal_centres_take_distinct_rows),
    };
    return run_distributed_tests(tests, BL_COUNT(tests));
}
