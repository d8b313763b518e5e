/* The search against brute force, index for index and to the bit. */
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "comm/collective.h"
#include "neighbor/search.h"
#include "shapes.h"

typedef struct trial {
    recipe base, queries; /* queries without rows: the base's own */
    int k;
    bool farthest, standardize;
    int base_every,
        query_every;   /* take only ids that are multiples; a negative one takes the others */
    int checked;       /* queries compared with brute force; 0 for a few dozen */
    int most_filtered; /* rows for each query on one rank, unless 0 */
} trial;

typedef struct entry {
    double squared;
    int64_t id;
} entry;

static bool takes(int every, int64_t id)
{
    return every == 0 || (id % every == 0) == (every > 0);
}

static bl_points points_of(bl_pool *pool, const bl_table *table, int every)
{
    if (every == 0)
        return (bl_points){.table = table};
    int64_t *rows = BL_NEW(pool, int64_t, table->rows.count), count = 0;
    for (int64_t row = 0; row < table->rows.count; row++)
        if (takes(every, table->rows.first + row))
            rows[count++] = row;
    return (bl_points){table, rows, count};
}

/* The sanitizers would spend half of the test's time on this, which is not under test. */
__attribute__((no_sanitize("address", "undefined"))) static double
squared_distance(const bl_search *search, const double *a, const double *b)
{
    const bl_table *table = search->base.table;
    double lane[8] = {0};
    int differing = 0;
    for (int j = 0; j < table->columns; j++) {
        double difference = (a[j] - b[j]) * (search->metric.scale ? search->metric.scale[j] : 1);
        if (table->column[j].categorical)
            differing += a[j] != b[j];
        else
            lane[j % 8] += difference * difference;
    }
    for (int half = 4; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            lane[i] += lane[i + half];
    return lane[0] + search->metric.mismatch * differing;
}

/* Ids come in ascending order, so an insertion that stops at an equal distance breaks ties. */
static void brute_force(const trial *test, const bl_search *search, const double *base,
                        const double *query, int64_t itself, entry *best)
{
    double sign = test->farthest ? -1 : 1;
    for (int i = 0; i < test->k; i++)
        best[i] = (entry){sign * INFINITY, -1};
    for (int64_t id = 0; id < test->base.rows; id++) {
        if (id == itself || !takes(test->base_every, id))
            continue;
        entry next = {squared_distance(search, query, base + id * test->base.columns), id};
        for (int at = test->k - 1; at >= 0 && sign * next.squared < sign * best[at].squared; at--) {
            if (at + 1 < test->k)
                best[at + 1] = best[at];
            best[at] = next;
        }
    }
}

static void compare(bl_pool *pool, const trial *test, const bl_search *search,
                    const bl_neighbors *found)
{
    bool own = test->queries.rows == 0;
    const double *base = all_rows_of(pool, &test->base);
    double *query = BL_NEW(pool, double, test->base.columns);
    entry *best = BL_NEW(pool, entry, test->k);
    int64_t checked = test->checked ? test->checked : 24;
    int64_t step = BL_MAX(1, found->count * pool->ctx->ranks / checked);
    for (int64_t q = step / 3; q < found->count; q += step) {
        int64_t row = bl_point_row(search->queries, q);
        bl_table_rows(search->queries.table, row, 1, query);
        brute_force(test, search, base, query, own ? search->base.table->rows.first + row : -1,
                    best);
        for (int i = 0; i < test->k; i++) {
            assert_int_equal(found->id[q * test->k + i], best[i].id);
            assert_true(found->squared_distance[q * test->k + i] == best[i].squared);
        }
    }
}

/* The digest covers every list, and other rank counts and kernels make other cells. */
static uint64_t search_and_compare(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const trial *test = argument;
    bl_table base = table_of(pool, &test->base), other;
    const bl_table *queries = &base;
    if (test->queries.rows > 0) {
        other = table_of(pool, &test->queries);
        queries = &other;
    }
    bl_search search = {.base = points_of(pool, &base, test->base_every),
                        .queries = points_of(pool, queries, test->query_every),
                        .k = test->k,
                        .farthest = test->farthest};
    bl_neighbors found;
    assert_ok(ctx, bl_metric_for(ctx, pool, &base, NULL, test->standardize, &search.metric));
    const int64_t pairs = ctx->pairs_compared;
    assert_ok(ctx, bl_find_neighbors(ctx, pool, &search, &found));
    assert_int_equal(found.count, bl_point_count(search.queries));
    if (test->most_filtered && ctx->ranks == 1)
        assert_in_range((ctx->pairs_compared - pairs) / found.count, 1, test->most_filtered);
    compare(pool, test, &search, &found);
    bl_layout lists = {found.count, found.count, found.count};
    assert_ok(ctx, bl_total(ctx, &lists.total, 1) && bl_total_before(ctx, &lists.first, 1));
    return digest_rows(ctx, lists, found.id, test->k * sizeof(int64_t)) +
           digest_rows(ctx, lists, found.squared_distance, test->k * sizeof(double));
}

static void everywhere(trial test)
{
    on_every_rank_count(search_and_compare, &test);
}

static void every_shape_on_every_rank_count(void **state)
{
    (void)state;
    for (shape kind = 0; kind < SHAPES; kind++) {
        ballast_type type = kind % 2 || kind == OFFSET ? BALLAST_FLOAT64 : BALLAST_FLOAT32;
        int64_t rows = kind == TINY ? 600 : kind == CLUSTERED || kind == DUPLICATED ? 10000 : 3000;
        everywhere((trial){{kind, rows, kind == LATTICE ? 5 : 14, type, 7}, .k = 4});
    }
}

static void unprunable_rows_are_paired_up(void **state)
{
    (void)state;
    everywhere((trial){{ISOTROPIC, 12000, 40, BALLAST_FLOAT32, 1}, .k = 3, .standardize = true});
    everywhere((trial){{LATTICE, 4000, 24, BALLAST_FLOAT32, 2}, .k = 2});
}

static void wide_rows_are_swept(void **state)
{
    (void)state;
    const recipe wide = {SLOPED, 9000, 200, BALLAST_FLOAT32, 29};
    everywhere((trial){wide, .k = 3, .checked = 8});
    everywhere((trial){wide, .k = 3, .query_every = 3, .checked = 8});
    everywhere((trial){wide, {SLOPED, 3000, 200, BALLAST_FLOAT64, 30, 1}, .k = 1, .checked = 8});
}

static void categories_divide_the_rows(void **state)
{
    (void)state;
    const recipe data = {GROUPED, 30000, 10, BALLAST_FLOAT32, 31};
    everywhere((trial){data, .k = 3, .checked = 100, .most_filtered = 1000});
    everywhere((trial){data, {CATEGORICAL, 300, 10, BALLAST_FLOAT64, 32}, .k = 2});
}

static void every_kernel_set_agrees(void **state)
{
    (void)state;
    const trial tests[] = {
        {{ISOTROPIC, 3000, 21, BALLAST_FLOAT32, 3}, .k = 5},
        {{CLUSTERED, 10000, 17, BALLAST_FLOAT64, 4}, .k = 12, .standardize = true},
        {{CATEGORICAL, 2000, 5, BALLAST_FLOAT32, 5}, .k = 3},
        {{OUTLIERS, 2000, 3, BALLAST_FLOAT32, 6}, .k = 3, .farthest = true},
    };
    for (int i = 0; i < BL_COUNT(tests); i++)
        on_every_kernel_set(search_and_compare, &tests[i]);
}

static void subsets_of_one_table(void **state)
{
    (void)state;
    recipe data = {CLUSTERED, 10000, 9, BALLAST_FLOAT32, 8};
    everywhere((trial){data, .k = 5, .base_every = 3, .query_every = 3});
    everywhere((trial){data, .k = 3, .query_every = -10});
    everywhere((trial){data, .k = 3, .query_every = 10});
    everywhere((trial){data, .k = 3, .base_every = 20, .query_every = -20});
    everywhere((trial){data, .k = 2, .base_every = 2, .query_every = 3});
    everywhere((trial){{DUPLICATED, 3000, 4, BALLAST_FLOAT32, 28}, .k = 2, .query_every = 7});
}

static void separate_queries_near_and_far(void **state)
{
    (void)state;
    const double shifts[] = {0, 5, 1e12};
    for (int i = 0; i < BL_COUNT(shifts); i++)
        everywhere((trial){{CLUSTERED, 10000, 15, BALLAST_FLOAT32, 9},
                           {CLUSTERED, i < 2 ? 3000 : 100, 15, BALLAST_FLOAT64, 10, shifts[i]},
                           .k = 3});
    everywhere((trial){{DUPLICATED, 10000, 4, BALLAST_FLOAT64, 11},
                       {DUPLICATED, 5000, 4, BALLAST_FLOAT32, 12},
                       .k = 6});
}

static void the_farthest(void **state)
{
    (void)state;
    everywhere((trial){{SORTED, 10000, 1, BALLAST_FLOAT64},
                       {SORTED, 3000, 1, BALLAST_FLOAT64, 0, 2e4},
                       .k = 3,
                       .farthest = true});
    everywhere((trial){
        {LATTICE, 10000, 6, BALLAST_FLOAT32, 13}, .k = 3, .farthest = true, .query_every = 9});
    everywhere((trial){{CATEGORICAL, 1500, 4, BALLAST_FLOAT32, 14},
                       .k = 3,
                       .farthest = true,
                       .standardize = true});
}

static void extreme_widths_and_k(void **state)
{
    (void)state;
    everywhere((trial){{ISOTROPIC, 20000, 1, BALLAST_FLOAT32, 15}, .k = 1});
    everywhere((trial){{CLUSTERED, 1000, 6, BALLAST_FLOAT32, 16}, .k = 256});
    everywhere((trial){{ISOTROPIC, 300, 3, BALLAST_FLOAT64, 17}, .k = 299});
    everywhere((trial){{ISOTROPIC, 2, 3, BALLAST_FLOAT64, 18}, .k = 1});
    everywhere((trial){{CLUSTERED, 500, 3000, BALLAST_FLOAT32, 23}, .k = 2, .checked = 7});
    on_two_ranks(search_and_compare,
                 &(trial){{ISOTROPIC, 60, 65536, BALLAST_FLOAT32, 19}, .k = 2, .checked = 6});
}

/* More visitors than one round holds, all for the same few regions. */
static void crowds_come_in_rounds(void **state)
{
    (void)state;
    everywhere((trial){{ISOTROPIC, 1500, 2, BALLAST_FLOAT32, 20},
                       {CLUSTERED, 2000, 2, BALLAST_FLOAT32, 21, 8},
                       .k = 200});
}

/* Duplicates leave most teams without rows, and the widest rows are paired up. */
static void more_ranks_than_teams(void **state)
{
    (void)state;
    const recipe clustered = {CLUSTERED, 18000, 5, BALLAST_FLOAT32, 24};
    const recipe duplicated = {DUPLICATED, 18000, 4, BALLAST_FLOAT64, 25};
    const trial tests[] = {
        {clustered, .k = 3},
        {clustered, .k = 2, .query_every = 3},
        {clustered, {CLUSTERED, 3000, 5, BALLAST_FLOAT64, 26, 1}, .k = 2},
        {duplicated, .k = 3, .query_every = 7},
        {{ISOTROPIC, 2000, 30, BALLAST_FLOAT32, 27}, .k = 2},
    };
    for (int i = 0; i < BL_COUNT(tests); i++)
        assert_int_equal(on_threads(67, search_and_compare, &tests[i]),
                         on_threads(1, search_and_compare, &tests[i]));
}

static void seeded_trials(void **state)
{
    (void)state;
    /* Set by hand, for a longer hunt after a change to the engine. */
    const char *more = getenv("BALLAST_TRIALS");
    bl_stream stream = bl_stream_for(0, "trials");
    for (int64_t i = 0; i < (more ? strtol(more, NULL, 10) : 30); i++) {
        int64_t rows = 60 + bl_random_below(stream, i, 0, 900);
        int columns = 1 + (int)bl_random_below(stream, i, 1, i % 2 ? 6 : 40);
        trial test = {
            {(shape)(i % SHAPES), rows, columns, (ballast_type)bl_random_below(stream, i, 2, 2), i},
            .k = 1 + (int)bl_random_below(stream, i, 3, 20),
            .farthest = bl_random_below(stream, i, 4, 5) == 0,
            .standardize = bl_random_below(stream, i, 5, 2) == 0,
            .checked = 1 << 20};
        if (bl_random_below(stream, i, 6, 3) == 0) {
            test.queries = test.base;
            test.queries.seed += 1000;
            test.queries.shift =
                test.base.shape == TINY ? 0 : (double)bl_random_below(stream, i, 7, 4);
        }
        on_two_ranks(search_and_compare, &test);
    }
}

static uint64_t refuse_and_fetch(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    recipe data = {ISOTROPIC, 600, 2, BALLAST_FLOAT64, 22};
    bl_table table = table_of(pool, &data);
    bl_search search = {.base = {&table}, .queries = {&table}, .k = 600};
    bl_neighbors found;
    assert_false(bl_find_neighbors(ctx, pool, &search, &found));
    assert_failure(ctx, BALLAST_ERR_INPUT, "use \"k=599\" or less");

    search.k = 3;
    assert_ok(ctx, bl_find_neighbors(ctx, pool, &search, &found));
    const int32_t *labels = bl_neighbor_labels(pool, &table, &found);
    assert_ok(ctx, labels);
    for (int64_t i = 0; i < found.count * found.k; i++)
        assert_int_equal(labels[i], found.id[i] % 3);

    if (bl_layout_holds(table.rows, 400))
        ((double *)table.values)[(400 - table.rows.first) * 2] = 1e200;
    assert_false(bl_find_neighbors(ctx, pool, &search, &found));
    assert_failure(ctx, BALLAST_ERR_INPUT, "row 400 has a value so large");
    return 0;
}

static void refusals_and_labels(void **state)
{
    (void)state;
    on_every_rank_count(refuse_and_fetch, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_on_every_rank_count),
        cmocka_unit_test(unprunable_rows_are_paired_up),
        cmocka_unit_test(categories_divide_the_rows),
        cmocka_unit_test(wide_rows_are_swept),
        cmocka_unit_test(every_kernel_set_agrees),
        cmocka_unit_test(subsets_of_one_table),
        cmocka_unit_test(separate_queries_near_and_far),
        cmocka_unit_test(the_farthest),
        cmocka_unit_test(extreme_widths_and_k),
        cmocka_unit_test(crowds_come_in_rounds),
        cmocka_unit_test(more_ranks_than_teams),
        cmocka_unit_test(seeded_trials),
        cmocka_unit_test(refusals_and_labels),
    };
    return run_distributed_tests(tests, BL_COUNT(tests));
}
