#include <stdlib.h>

#include "base/random.h"
#include "stats/sort.h"
#include "support/harness.h"

static int compare_keyed(const void *a, const void *b)
{
    return bl_keyed_less(*(const bl_keyed *)b, *(const bl_keyed *)a) -
           bl_keyed_less(*(const bl_keyed *)a, *(const bl_keyed *)b);
}

static uint64_t sorts_and_selects(bl_context *ctx, bl_pool *pool, const void *argument)
{
    bl_layout rows = bl_layout_of(ctx, *(const int64_t *)argument), layout;
    bl_keyed *all = BL_NEW(pool, bl_keyed, rows.total), found;
    for (int64_t id = 0; id < rows.total; id++) {
        double value = bl_random_uniform(bl_stream_for(0, "test"), id, 0) - 0.5;
        value = id % 2 ? value : (double)(int)(4 * value);
        assert_true(bl_double_of_key(bl_key_of_double(value)) == value);
        assert_int_equal(bl_key_of_double(value) < bl_key_of_double(-0.0), value < 0);
        all[id] = (bl_keyed){bl_key_of_double(value), id};
    }
    bl_keyed *mine = bl_copy(pool, all + rows.first, rows.count, sizeof *all);
    uint8_t *chosen = BL_NEW(pool, uint8_t, rows.count);
    qsort(all, (size_t)rows.total, sizeof *all, compare_keyed);

    for (int64_t half = 0; half <= 2; half++) {
        int64_t wanted = rows.total * half / 2, position = BL_MIN(wanted, rows.total - 1);
        assert_ok(ctx, bl_select(ctx, mine, rows.count, position, &found) &&
                           bl_select_smallest(ctx, mine, rows.count, wanted, chosen));
        assert_int_equal(found.id, all[position].id);
        for (int64_t i = 0; i < rows.count; i++)
            assert_int_equal(chosen[i], wanted == rows.total || bl_keyed_less(mine[i], found));
    }
    const bl_keyed *sorted = bl_sort(ctx, pool, mine, rows.count, &layout);
    assert_ok(ctx, sorted);
    assert_memory_equal(sorted, all + layout.first, (size_t)layout.count * sizeof *all);
    return 0;
}

static void sorting_matches_qsort(void **state)
{
    (void)state;
    static const int64_t sizes[] = {1, 300, 20000};
    for (int i = 0; i < BL_COUNT(sizes); i++)
        on_every_rank_count(sorts_and_selects, &sizes[i]);
    /* More ranks than teams, with and without entries on all. */
    on_threads(37, sorts_and_selects, &sizes[1]);
    on_threads(37, sorts_and_selects, &sizes[2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sorting_matches_qsort)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
