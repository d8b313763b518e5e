/* Groups within a radius, against brute force. */
#include <math.h>

#include "base/random.h"
#include "comm/collective.h"
#include "neighbor/linkage.h"
#include "stats/components.h"
#include "support/harness.h"

typedef struct shape {
    int64_t rows;
    int columns;
    double radius;
    int centres;   /* rows lie round so many; 0 for a shuffled chain with a gap now and then */
    double spread; /* about a centre */
    int categories;
} shape;

static int make_row(int64_t id, int columns, double *values, const void *argument)
{
    const shape *form = argument;
    const bl_stream stream = bl_stream_for(1, "test.linkage"), homes = bl_substream(stream, 1);
    const int64_t place = bl_random_permute(stream, id, form->rows);
    const int64_t gaps = place / 700;
    /* Low centres draw most rows. */
    const int64_t centre = (int64_t)(form->centres * pow(bl_random_uniform(homes, id, 999), 3));
    for (int j = 0; j < columns; j++)
        values[j] = form->centres == 0 ? (double)(place + gaps)
                                       : bl_random_normal(homes, centre, j) +
                                             form->spread * bl_random_normal(stream, id, j);
    for (int j = 0; j < form->categories; j++)
        values[j] = (double)bl_random_below(stream, id, 500 + j, 3);
    return 0;
}

static int64_t find_root(int64_t *root, int64_t row)
{
    while (root[row] != row)
        row = root[row] = root[root[row]];
    return row;
}

static void check_by_brute_force(bl_pool *pool, const shape *form, const bl_table *table,
                                 const int64_t *first)
{
    int64_t *root = BL_NEW(pool, int64_t, form->rows), groups = 0;
    for (int64_t a = 0; a < form->rows; a++) {
        root[a] = a;
        for (int64_t b = 0; b < a; b++) {
            double squared = 0;
            for (int j = 0; j < form->columns && squared <= form->radius * form->radius; j++) {
                const double gap = bl_value(table, a, j) - bl_value(table, b, j);
                squared += j < form->categories ? gap != 0 : gap * gap;
            }
            if (squared > form->radius * form->radius)
                continue;
            const int64_t one = find_root(root, a), other = find_root(root, b);
            root[BL_MAX(one, other)] = BL_MIN(one, other);
        }
    }
    for (int64_t row = 0; row < form->rows; row++) {
        assert_int_equal(first[row], find_root(root, row));
        groups += first[row] == row;
    }
    assert_true(form->rows < 10 || (groups > 1 && groups < form->rows));
}

static uint64_t link_shape(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const shape *form = argument;
    bl_table table =
        make_table(pool, form->rows, form->columns, 0, BALLAST_FLOAT32, make_row, form);
    bl_column *column = BL_NEW(pool, bl_column, form->columns);
    for (int j = 0; j < form->categories; j++)
        column[j].categorical = true;
    table.column = column;
    const int64_t *first = bl_link_rows(pool, &table, (bl_metric){.mismatch = 1}, form->radius);
    assert_ok(ctx, first);
    if (ctx->ranks == 1)
        check_by_brute_force(pool, form, &table, first);
    return digest_rows(ctx, table.rows, first, sizeof *first);
}

static const shape wide = {3000, 96, 0.62, 400, 0.05};

static void groups_are_those_of_brute_force(void **state)
{
    (void)state;
    const shape shapes[] = {{3000, 3, 0, 500, 0},        /* copies */
                            {3000, 1, 1},                /* links of exactly the radius */
                            {3000, 2, 0.06, 1, 1},       /* a dense core and a thin edge */
                            {4000, 8, 0.1, 5, 0.001},    /* large, tight groups */
                            {2000, 5, 1.02, 40, 0.2, 2}, /* one category may differ */
                            wide,
                            {2, 2, 10, 1, 1},
                            {1, 2, 10, 1, 1}};
    for (int i = 0; i < BL_COUNT(shapes); i++)
        on_every_rank_count(link_shape, &shapes[i]);
    on_every_kernel_set(link_shape, &wide);
}

static uint64_t count_pairs(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const shape *form = argument;
    const bl_table table =
        make_table(pool, form->rows, form->columns, 0, BALLAST_FLOAT32, make_row, form);
    const int64_t before = ctx->pairs_compared;
    const int64_t *first = bl_link_rows(pool, &table, (bl_metric){0}, form->radius);
    assert_ok(ctx, first);
    int64_t groups = 0;
    for (int64_t row = 0; row < table.rows.count; row++)
        groups += first[row] == table.rows.first + row;
    assert_int_equal(bl_total_of(ctx, groups), form->centres);
    assert_true(bl_total_of(ctx, ctx->pairs_compared - before) < 500 * form->rows);
    return 0;
}

static void near_copies_do_not_all_meet(void **state)
{
    (void)state;
    on_two_ranks(count_pairs, &(shape){60000, 24, 0.1, 3, 0.001});
}

/* Row i of a chain is linked to its next, and the links are dealt to the ranks in turn. */
static uint64_t join_chain(bl_context *ctx, bl_pool *pool, const void *shuffled)
{
    const bl_layout rows = bl_layout_of(ctx, 50000);
    const bl_stream stream = bl_stream_for(2, "test.chain");
    int64_t *root = BL_NEW(pool, int64_t, rows.count), count = 0;
    int64_t(*links)[2] = bl_alloc(pool, rows.total, sizeof *links);
    for (int64_t row = 0; row < rows.count; row++)
        root[row] = rows.first + row;
    for (int64_t i = ctx->rank; i + 1 < rows.total; i += ctx->ranks, count++)
        for (int end = 0; end < 2; end++)
            links[count][end] = shuffled ? bl_random_permute(stream, i + end, rows.total) : i + end;
    const int64_t before = ctx->collectives;
    assert_ok(ctx, bl_join_components(ctx, rows, root, links, count));
    assert_true(ctx->collectives - before < 600);
    for (int64_t row = 0; row < rows.count; row++)
        assert_int_equal(root[row], 0);
    return 0;
}

static void a_long_chain_takes_few_rounds(void **state)
{
    on_both_transports(join_chain, NULL);
    on_both_transports(join_chain, state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(groups_are_those_of_brute_force),
                                       cmocka_unit_test(near_copies_do_not_all_meet),
                                       cmocka_unit_test(a_long_chain_takes_few_rounds)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
