/* The approximate search against the exact one, on tables that it would leave to that. */
#include <math.h>

#include "comm/collective.h"
#include "neighbor/approximate/rounds.h"
#include "neighbor/search.h"
#include "shapes.h"

typedef struct trial {
    recipe base, queries; /* queries without rows: the base's own */
    int k;
    double recall;
    int base_every, query_every; /* leave out the ids that are multiples */
    int most_visits;             /* 0 for plenty */
    bool gives_up;
} trial;

static bl_points points_of(bl_pool *pool, const bl_table *table, int every)
{
    int64_t *rows = BL_NEW(pool, int64_t, table->rows.count), count = 0;
    for (int64_t row = 0; row < table->rows.count; row++)
        if (every == 0 || (table->rows.first + row) % every != 0)
            rows[count++] = row;
    return (bl_points){table, rows, count};
}

static const int64_t *places_of(bl_pool *pool, const bl_search *search)
{
    int64_t *of_row = BL_NEW(pool, int64_t, search->base.table->rows.count);
    int64_t *place = BL_NEW(pool, int64_t, search->queries.count);
    for (int64_t i = 0; i < search->base.count; i++)
        of_row[search->base.rows[i]] = i + 1;
    for (int64_t q = 0; q < search->queries.count; q++)
        place[q] = of_row[search->queries.rows[q]] - 1;
    return place;
}

/* Sorts the lists. Their entries must be distinct rows of the base, at their true distances. */
static double true_recall(bl_pool *pool, const trial *test, bl_search search, bl_lists lists)
{
    bl_context *ctx = pool->ctx;
    search.goal = NULL;
    bl_neighbors exact;
    assert_ok(ctx, bl_find_neighbors(ctx, pool, &search, &exact));
    int64_t counts[2] = {0, exact.count * test->k};
    for (int64_t q = 0; q < exact.count; q++) {
        bl_candidate *list = bl_list_at(lists, q);
        const double *distance = exact.squared_distance + q * test->k;
        bl_list_sort(list, test->k);
        for (int i = 0; i < test->k; i++) {
            assert_true(i == 0 || bl_candidate_less(list[i - 1], list[i]));
            assert_true(list[i].id < test->base.rows && list[i].key >= distance[i]);
            assert_true(test->base_every == 0 || list[i].id % test->base_every != 0);
            assert_true(test->queries.rows ||
                        list[i].id != search.base.table->rows.first + search.queries.rows[q]);
            bool listed = false;
            for (int j = 0; j < test->k; j++)
                listed |= exact.id[q * test->k + j] == list[i].id && distance[j] == list[i].key;
            assert_true(listed || list[i].key >= distance[test->k - 1]);
            counts[0] += list[i].key <= distance[test->k - 1];
        }
    }
    assert_ok(ctx, bl_total(ctx, counts, 2));
    return (double)counts[0] / (double)counts[1];
}

static uint64_t search_and_compare(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const trial *test = argument;
    const bl_table base = table_of(pool, &test->base);
    const bl_table other = test->queries.rows ? table_of(pool, &test->queries) : base;
    bl_goal goal = {test->recall, 1, .seed = 3};
    const bl_search search = {
        points_of(pool, &base, test->base_every),
        points_of(pool, test->queries.rows ? &other : &base, test->query_every),
        {.mismatch = 1},
        test->k,
        .goal = &goal};
    bl_effort effort = bl_effort_for((bl_search_size){1e7, 1e7, 0, 1000, test->k, test->recall});
    effort.most_visits = test->most_visits ? test->most_visits : 100;
    bl_lists lists = {0};
    assert_ok(ctx, bl_search_approximately(ctx, pool, &search,
                                           test->queries.rows ? NULL : places_of(pool, &search),
                                           effort, &lists));
    assert_int_equal(lists.entries == NULL, test->gives_up);
    if (!lists.entries)
        return 0;
    const double recall = true_recall(pool, test, search, lists);
    assert_true(recall >= test->recall && goal.measured >= test->recall);
    assert_near(goal.measured, recall, (1 - test->recall) / 3);
    bl_layout layout;
    assert_ok(ctx, bl_number_items(ctx, search.queries.count, &layout));
    return digest_rows(ctx, layout, lists.entries, test->k * sizeof(bl_candidate)) +
           digest_bytes(&goal.measured, sizeof goal.measured);
}

static void check(trial test)
{
    on_two_ranks(search_and_compare, &test);
}

static void every_rank_count_finds_the_same(void **state)
{
    (void)state;
    on_every_rank_count(search_and_compare, &(trial){{ISOTROPIC, 3500, 16, BALLAST_FLOAT32},
                                                     .k = 5,
                                                     0.9,
                                                     .base_every = 7,
                                                     .query_every = 3});
    on_every_rank_count(search_and_compare,
                        &(trial){{DUPLICATED, 1200, 16, BALLAST_FLOAT64}, .k = 3, 0.9});
}

static void every_kernel_set_finds_the_same(void **state)
{
    (void)state;
    on_every_kernel_set(search_and_compare,
                        &(trial){{ISOTROPIC, 1000, 20, BALLAST_FLOAT32}, .k = 9, 0.9});
    on_every_kernel_set(search_and_compare,
                        &(trial){{CLUSTERED, 1000, 20, BALLAST_FLOAT32}, .k = 9, 0.9});
}

static void hard_shapes_meet_the_goal(void **state)
{
    (void)state;
    static const shape shapes[] = {LATTICE, OFFSET, OUTLIERS, CATEGORICAL};
    for (int i = 0; i < BL_COUNT(shapes); i++)
        check((trial){{shapes[i], 2000, 12, BALLAST_FLOAT64}, .k = 6, 0.8});
}

static void other_queries_and_lengths_meet_the_goal(void **state)
{
    (void)state;
    const recipe base = {ISOTROPIC, 3000, 17, BALLAST_FLOAT32};
    check((trial){base, {ISOTROPIC, 1500, 17, BALLAST_FLOAT64, 1, 1.5}, 1, 0.95});
    check((trial){base, .k = 10, 0.995});
    check((trial){base, {ISOTROPIC, 300, 17, BALLAST_FLOAT32, 1}, 90, 0.9});
}

static void it_gives_up_where_it_cannot_succeed(void **state)
{
    (void)state;
    check((trial){
        {ISOTROPIC, 3000, 60, BALLAST_FLOAT32}, .k = 5, 0.95, .most_visits = 12, .gives_up = true});
    check((trial){{DUPLICATED, 6000, 16, BALLAST_FLOAT64}, .k = 1, 0.9, .gives_up = true});
    check((trial){{NESTED, 3000, 16, BALLAST_FLOAT64}, .k = 5, 0.9, .gives_up = true});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_count_finds_the_same),
        cmocka_unit_test(every_kernel_set_finds_the_same),
        cmocka_unit_test(hard_shapes_meet_the_goal),
        cmocka_unit_test(other_queries_and_lengths_meet_the_goal),
        cmocka_unit_test(it_gives_up_where_it_cannot_succeed),
    };
    return run_distributed_tests(tests, BL_COUNT(tests));
}
