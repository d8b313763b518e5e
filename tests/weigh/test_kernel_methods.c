#include <math.h>

#include "base/elementary.h"
#include "base/random.h"
#include "comm/collective.h"
#include "stats/sum.h"
#include "support/harness.h"
#include "weigh/covariate.h"
#include "weigh/gram.h"

extern const bl_covariate_method bl_ulsif_method, bl_kliep_method, bl_kmm_method, bl_knn_method;

static const double MOVED = 0.6;

/* Normal, with the first column's mean moved in the target. */
static int draw_row(int64_t id, int columns, double *values, const void *argument)
{
    bool is_target = *(const bool *)argument;
    for (int c = 0; c < columns; c++)
        values[c] = bl_random_normal(bl_stream_for(is_target, "test"), id, c);
    values[0] += is_target * MOVED;
    return 0;
}

/* The same on a lattice, where rows repeat and distances tie. */
static int draw_rounded_row(int64_t id, int columns, double *values, const void *argument)
{
    draw_row(id, columns, values, argument);
    for (int c = 0; c < columns; c++)
        values[c] = rint(3 * values[c]) / 4;
    return 0;
}

typedef struct trial {
    const bl_covariate_method *method;
    const char *option;
    int64_t source_rows, target_rows;
    row_maker *make;
} trial;

static const uint8_t *folds_of(bl_pool *pool, const bl_table *table)
{
    uint8_t *fold = BL_NEW(pool, uint8_t, table->rows.count);
    for (int64_t row = 0; row < table->rows.count; row++)
        fold[row] = (uint8_t)((table->rows.first + row) % 3);
    return fold;
}

static bl_table draw_table(bl_pool *pool, int64_t rows, row_maker *make, bool is_target)
{
    bl_table table = make_table(pool, rows, 2, 0, BALLAST_FLOAT64, make, &is_target);
    double *weight = BL_NEW(pool, double, table.rows.count);
    for (int64_t row = 0; row < table.rows.count; row++)
        weight[row] = 0.1 * (double)((table.rows.first + row) % 7 + 5);
    table.weight = weight;
    return table;
}

static double weighted_mean(bl_context *ctx, const bl_table *table, const double *ratio)
{
    bl_sum sums[2] = {0};
    for (int64_t row = 0; row < table->rows.count; row++) {
        double weight = table->weight[row] * (ratio ? ratio[row] : 1);
        bl_sum_add(&sums[0], weight * bl_value(table, row, 0));
        bl_sum_add(&sums[1], weight);
    }
    double totals[2];
    assert_ok(ctx, bl_sum_reduce(ctx, sums, 2, totals));
    return totals[0] / totals[1];
}

static uint64_t estimate_ratios(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const trial *t = argument;
    bl_table source = draw_table(pool, t->source_rows, t->make, false);
    bl_table target = draw_table(pool, t->target_rows, t->make, true);
    bl_shift shift = {.source = &source,
                      .target = &target,
                      .dependence = 1,
                      .source_fold = folds_of(pool, &source),
                      .target_fold = folds_of(pool, &target),
                      .folds = 3,
                      .clip = 20};
    shift.options = bl_options_open(pool, NULL, (const char *[]){t->option, NULL});
    bl_ratios ratios = {.fit = json_object()};
    assert_ok(ctx, t->method->estimate(ctx, pool, &shift, &ratios));
    json_decref(ratios.fit);
    assert_near(weighted_mean(ctx, &source, ratios.source), weighted_mean(ctx, &target, NULL), 0.2);
    return digest_rows(ctx, source.rows, ratios.source, sizeof(double));
}

/* With 70 centres the solves are spread over a grid; with 16,400 rows the search starts on a
 * sample. Targets of 700 rows leave ranks empty. */
static void every_method_gives_equal_bits(void **state)
{
    (void)state;
    static const trial trials[] = {{&bl_ulsif_method, "centres=15", 16400, 700, draw_row},
                                   {&bl_kliep_method, "centres=15", 10100, 700, draw_row},
                                   {&bl_kmm_method, "centres=15", 10100, 700, draw_row},
                                   {&bl_kmm_method, "centres=70", 900, 700, draw_row},
                                   {&bl_knn_method, "k=3", 10100, 700, draw_row},
                                   {&bl_knn_method, "k=40", 10100, 700, draw_rounded_row}};
    for (int i = 0; i < BL_COUNT(trials); i++) {
        on_every_rank_count(estimate_ratios, &trials[i]);
        trial small = trials[i];
        small.source_rows = small.target_rows = 700;
        on_every_kernel_set(estimate_ratios, &small);
    }
}

static double bump(const bl_centres *centres, int64_t index, const double *row, double width)
{
    if (index == centres->count)
        return 1;
    double x = row[0] - centres->rows[2 * index], y = row[1] - centres->rows[2 * index + 1];
    return bl_exp(-(x * x + y * y) / (2 * width * width));
}

/* Enough centres for two bands. */
static uint64_t check_gram(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    enum { BUMPS = 140, SIZE = BUMPS + 1 };
    bl_table table = draw_table(pool, 600, draw_row, false);
    bl_centres centres;
    bl_basis basis;
    bl_moments gram;
    bl_matrix matrix;
    assert_ok(ctx, bl_choose_centres(ctx, pool, &table, 0, BUMPS, &centres) &&
                       bl_basis_create(pool, &centres, BUMPS, 0.7, &basis) &&
                       bl_gram_create(pool, &basis, &table, &gram) &&
                       bl_gram_sum(&basis, &table, table.weight, &gram) &&
                       bl_matrix_create(pool, SIZE, ctx->ranks, &matrix) &&
                       bl_moments_unpack(&gram, 2, &matrix));
    for (int at = 0; at < SIZE * SIZE; at += 71) {
        bl_sum sum = {0};
        for (int64_t row = 0; row < table.rows.count; row++) {
            const double *x = (const double *)table.values + 2 * row;
            bl_sum_add(&sum, table.weight[row] * bump(&centres, at / SIZE, x, 0.7) *
                                 bump(&centres, at % SIZE, x, 0.7));
        }
        double expected;
        assert_ok(ctx, bl_sum_reduce(ctx, &sum, 1, &expected));
        const double *entry = bl_matrix_entry(&matrix, at / SIZE, at % SIZE);
        assert_int_equal(bl_total_of(ctx, entry != NULL), 1);
        if (entry)
            assert_near(*entry, expected / 2, 1e-11);
    }
    return 0;
}

static void second_moments_equal_plain_sums(void **state)
{
    (void)state;
    on_two_ranks(check_gram, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_method_gives_equal_bits),
                                       cmocka_unit_test(second_moments_equal_plain_sums)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
