#include <math.h>

#include "comm/collective.h"
#include "neighbor/kmeans.h"
#include "shapes.h"
#include "stats/sum.h"

typedef struct trial {
    recipe data;
    int64_t count;
    double most_inertia; /* per row */
} trial;

static const double *all_centres(bl_context *ctx, bl_pool *pool, const bl_table *centres)
{
    const double *all =
        bl_allgather(ctx, pool, centres->values, centres->rows.count, bl_row_bytes(centres), NULL);
    assert_ok(ctx, all);
    return all;
}

static double squared_distance(const bl_table *table, int64_t row, const double *centre)
{
    double sum = 0;
    for (int j = 0; j < table->columns; j++) {
        double difference = bl_value(table, row, j) - centre[j];
        sum += table->column[j].categorical ? difference != 0 : difference * difference;
    }
    return sum;
}

static uint64_t cluster(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const trial *test = argument;
    bl_table table = table_of(pool, &test->data);
    bl_clusters found;
    assert_ok(ctx, bl_kmeans(ctx, pool, (bl_points){&table}, (bl_metric){.mismatch = 1},
                             test->count, bl_stream_for(1, "test"), &found));
    assert_int_equal(found.centres.rows.total, test->count);
    const double *centres = all_centres(ctx, pool, &found.centres);
    double *own = BL_NEW(pool, double, table.rows.count);
    assert_ok(ctx, own);
    for (int64_t row = 0; row < table.rows.count; row++)
        own[row] = squared_distance(&table, row, centres + found.cluster[row] * table.columns);
    const double inertia = bl_sum_all(ctx, own, table.rows.count);
    assert_ok(ctx, bl_ok(ctx));
    assert_true(inertia <= test->most_inertia * (double)test->data.rows);
    for (int64_t row = 0; row < table.rows.count; row += 7) {
        for (int64_t c = 0; c < test->count; c++)
            assert_true(own[row] <=
                        squared_distance(&table, row, centres + c * table.columns) * (1 + 1e-12));
    }
    return digest_rows(ctx, table.rows, found.cluster, sizeof(int64_t)) +
           digest_bytes(centres, test->count * bl_row_bytes(&found.centres)) +
           digest_bytes(&inertia, sizeof(double));
}

/* Round its own centre, a row of these 20 groups has a mean squared distance of 0.501. */
static void finds_the_groups_with_equal_bits(void **state)
{
    (void)state;
    on_every_rank_count(cluster, &(trial){{CLUSTERED, 10000, 8, BALLAST_FLOAT32, 1}, 30, 0.501});
    on_every_kernel_set(cluster, &(trial){{CLUSTERED, 1000, 8, BALLAST_FLOAT64, 2}, 30, 0.501});
}

/* Late steps then move few centres, and search only those. */
static void many_centres(void **state)
{
    (void)state;
    on_every_rank_count(cluster, &(trial){{ISOTROPIC, 2000, 2, BALLAST_FLOAT32, 5}, 100, 0.055});
}

static void more_centres_than_distinct_rows(void **state)
{
    (void)state;
    on_every_rank_count(cluster, &(trial){{LATTICE, 1500, 1, BALLAST_FLOAT64, 3}, 300, 0});
}

static uint64_t one_centre(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const recipe *data = argument;
    bl_table table = table_of(pool, data);
    bl_clusters found;
    bl_stream stream = bl_stream_for(1, "test");
    assert_false(
        bl_kmeans(ctx, pool, (bl_points){&table}, (bl_metric){0}, data->rows + 1, stream, &found));
    assert_failure(ctx, BALLAST_ERR_INPUT, "cannot form");
    assert_ok(ctx, bl_kmeans(ctx, pool, (bl_points){&table}, (bl_metric){.mismatch = 1}, 1, stream,
                             &found));
    const double *centre = all_centres(ctx, pool, &found.centres), *rows = all_rows_of(pool, data);
    long double sum = 0;
    int votes[13] = {0}, mode = 0;
    for (int64_t id = 0; id < data->rows; id++) {
        sum += rows[id * data->columns];
        votes[(int)rows[id * data->columns + 1] + 6]++;
    }
    for (int category = 1; category < BL_COUNT(votes); category++)
        mode = votes[category] > votes[mode] ? category : mode;
    assert_near(centre[0], (double)(sum / data->rows), 1e-9);
    assert_near(centre[1], mode - 6, 0);
    return digest_bytes(centre, bl_row_bytes(&found.centres));
}

static void a_centre_is_the_mean_and_the_commonest_category(void **state)
{
    (void)state;
    on_every_rank_count(one_centre, &(recipe){CATEGORICAL, 3000, 4, BALLAST_FLOAT64, 4, 1e6});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_groups_with_equal_bits),
        cmocka_unit_test(many_centres),
        cmocka_unit_test(more_centres_than_distinct_rows),
        cmocka_unit_test(a_centre_is_the_mean_and_the_commonest_category),
    };
    return run_distributed_tests(tests, BL_COUNT(tests));
}
