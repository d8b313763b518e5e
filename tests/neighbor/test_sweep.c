/* Every form of a sweep against all distances, whether or not a search would choose it. */
#include "neighbor/sweep_plan.h"
#include "shapes.h"

enum { K = 3, ROWS = 210, QUERIES = 40 };

typedef struct setting {
    bl_table table;
    bl_engine engine;
    bl_rows rows;
} setting;

static bl_rows rows_of(bl_pool *pool, const bl_table *table)
{
    bl_rows rows;
    assert_ok(pool->ctx, bl_rows_of(pool, (bl_points){table}, &rows));
    return rows;
}

static void open_setting(bl_pool *pool, recipe data, setting *all)
{
    all->table = table_of(pool, &data);
    all->rows = rows_of(pool, &all->table);
    const bl_search search = {.base = {&all->table}, .metric = {.mismatch = 1}, .k = K};
    assert_ok(pool->ctx, bl_engine_open(pool->ctx, pool, &search, &all->engine));
}

static bl_lists brute_force(bl_pool *pool, const setting *all, bl_rows queries)
{
    const bl_lists lists = bl_engine_lists(&all->engine, pool, queries.count);
    for (int q = 0; q < queries.count; q++)
        for (int x = 0; x < all->rows.count; x++) {
            double squared = 0;
            all->engine.distance->squared(&all->engine.space, queries, all->rows,
                                          &(bl_row_pair){q, x}, 1, &squared);
            bl_list_offer(bl_list_at(lists, q), K, (bl_candidate){squared, x});
        }
    return lists;
}

/* Once from nothing, and once from the very bounds, at which the filter has no room for error. */
static void check_meeting(bl_pool *pool, setting *all, const bl_sweep *sweep, bl_rows queries,
                          bl_lists expected)
{
    const bool own = queries.row == all->rows.row;
    for (int tight = 0; tight < 2; tight++) {
        const bl_lists lists = bl_engine_lists(&all->engine, pool, queries.count);
        for (int q = 0; tight && q < queries.count; q++)
            bl_list_reset(bl_list_at(lists, q), K, bl_list_at(expected, q)->key);
        const bl_meeting meeting = {queries, lists, 0, ROWS, own ? lists : (bl_lists){0}, own};
        assert_ok(pool->ctx, bl_sweep_meet(&all->engine, sweep, meeting, 0));
        assert_memory_equal(lists.entries, expected.entries,
                            queries.count * K * sizeof(bl_candidate));
    }
}

static void check_forms(bl_context *ctx, recipe data)
{
    BL_SCRATCH(pool, ctx);
    setting all;
    open_setting(pool, data, &all);
    bl_engine *engine = &all.engine;
    const bl_table others = table_of(pool, &(recipe){data.shape, QUERIES, data.columns,
                                                     BALLAST_FLOAT64, 99, data.shape % 3 * 4});
    const bl_rows queries[] = {all.rows, rows_of(pool, &others)};
    const bl_lists expected[] = {brute_force(pool, &all, queries[0]),
                                 brute_force(pool, &all, queries[1])};
    bl_frame frame;
    bl_extent extent;
    bl_axes axes;
    assert_ok(ctx, bl_fit_frame(engine, pool, all.rows, BL_CODE_INT16, &frame, &extent));
    const bl_code codes[] = {BL_CODE_FINE, engine->tile->fastest_code, BL_CODE_INT16,
                             BL_CODE_INT16};
    for (int form = 0; form < BL_COUNT(codes); form++) {
        frame = bl_frame_round(frame.origin, extent, codes[form], engine->space.width);
        bl_sweep sweep = {{frame, true}};
        if (form == BL_COUNT(codes) - 1) {
            assert_ok(ctx, bl_principal_axes(engine, pool, &frame, all.rows, 48, &axes));
            sweep.sketch =
                bl_new_sketch(engine, pool, axes, 32,
                              bl_engine_encode(engine, &frame, bl_rows_part(all.rows, 0, 9)));
        }
        assert_ok(ctx, bl_sweep_pack(engine, pool, all.rows, &sweep));
        for (int i = 0; i < 2; i++)
            check_meeting(pool, &all, &sweep, queries[i], expected[i]);
    }
}

static uint64_t check_shapes(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)pool, (void)argument;
    for (int i = 0; bl_kernels_available(i); i++) {
        ctx->kernels = bl_kernels_available(i);
        for (shape kind = 0; kind < SHAPES; kind++)
            check_forms(ctx, (recipe){kind, ROWS, kind == CATEGORICAL ? 14 : 64 + (int)kind,
                                      kind == TINY ? BALLAST_FLOAT64 : BALLAST_FLOAT32, kind});
    }
    return 0;
}

static void no_form_loses_a_neighbour(void **state)
{
    (void)state;
    on_processes(1, check_shapes, NULL);
}

static double planned_cycles(bl_pool *pool, shape kind, bl_sweep *sweep, double *pruned)
{
    setting all;
    bl_index index;
    bl_tree_trial trial;
    open_setting(pool, (recipe){kind, 4000, 160, BALLAST_FLOAT32, 1}, &all);
    assert_ok(pool->ctx, bl_index_build(&all.engine, pool, all.rows, &index) &&
                             bl_try_pruning(&all.engine, pool, &index, all.rows, &trial));
    *pruned = bl_pruning_cycles(&all.engine, &index, &trial);
    return bl_plan_sweep(&all.engine, pool, &index, &trial, 1e9, false, INFINITY, sweep);
}

static uint64_t check_plans(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    ctx->kernels = bl_kernels_named("portable");
    bl_sweep sweep;
    double pruned = 0, swept = planned_cycles(pool, SLOPED, &sweep, &pruned);
    assert_true(swept < pruned / 2 && sweep.sketch && sweep.sketch->space.width <= 32);
    planned_cycles(pool, ISOTROPIC, &sweep, &pruned);
    assert_null(sweep.sketch);
    swept = planned_cycles(pool, NESTED, &sweep, &pruned);
    assert_true(swept > pruned);
    return 0;
}

static void plans_suit_the_rows(void **state)
{
    (void)state;
    on_processes(1, check_plans, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_form_loses_a_neighbour),
        cmocka_unit_test(plans_suit_the_rows),
    };
    return run_distributed_tests(tests, BL_COUNT(tests));
}
