#include <float.h>
#include <math.h>

#include "base/random.h"
#include "stats/sum.h"
#include "support/harness.h"

static double sum_of(const double *terms, int count)
{
    bl_sum sum = {0};
    for (int i = 0; i < count; i++)
        bl_sum_add(&sum, terms[i]);
    return bl_sum_value(&sum);
}

static double wild_term(int64_t id, int octaves)
{
    bl_stream stream = bl_stream_for(1, "test");
    return ldexp(bl_random_normal(stream, id, 0),
                 (int)bl_random_below(stream, id, 1, octaves) - octaves / 2);
}

static void one_term_comes_back_whole(void **state)
{
    (void)state;
    const double edges[] = {0.0, DBL_MAX, -DBL_MAX, DBL_MIN, DBL_TRUE_MIN, -0.1};
    for (int i = 0; i < 5000; i++) {
        double term = i < BL_COUNT(edges) ? edges[i] : wild_term(i, 2000);
        assert_true(sum_of(&term, 1) == term);
    }
}

static void cancellation_is_exact(void **state)
{
    (void)state;
    assert_true(sum_of((double[]){1e25, 1.0, -1e25}, 3) == 1.0);
    assert_true(sum_of((double[]){-0.1, 1e9, -1e9}, 3) == -0.1);
    assert_true(isnan(sum_of((double[]){1.0, INFINITY, 2.0}, 3)));
}

static void order_does_not_matter(void **state)
{
    (void)state;
    enum { TERMS = 200 };
    for (int trial = 0; trial < 200; trial++) {
        double terms[TERMS], shuffled[TERMS];
        for (int i = 0; i < TERMS; i++) {
            terms[i] = wild_term(trial * TERMS + i, 1 + 3 * trial);
            shuffled[bl_random_permute(bl_stream_for(trial, "order"), i, TERMS)] = terms[i];
        }
        assert_true(sum_of(terms, TERMS) == sum_of(shuffled, TERMS));
    }
}

/* Terms are whole numbers, so 128-bit integers give the right answer. */
static uint64_t matches_integers(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)pool;
    bl_layout rows = bl_layout_of(ctx, *(const int64_t *)argument);
    __int128_t all = 0, before = 0;
    bl_sum sum = {0};
    for (int64_t id = 0; id < rows.total; id++) {
        double term = rint(wild_term(id, 140));
        all += (__int128_t)term;
        before += id < rows.first ? (__int128_t)term : 0;
        if (bl_layout_holds(rows, id))
            bl_sum_add(&sum, term);
    }
    bl_sum prefix = sum;
    double total = 0.0;
    assert_ok(ctx, bl_sum_before(ctx, &prefix, 1) && bl_sum_reduce(ctx, &sum, 1, &total));
    assert_near(total, (double)all, fabs((double)all) * DBL_EPSILON);
    assert_near(bl_sum_value(&prefix), (double)before, fabs((double)before) * DBL_EPSILON);
    return digest_bytes(&total, sizeof total);
}

static void ranks_do_not_matter(void **state)
{
    (void)state;
    on_every_rank_count(matches_integers, &(int64_t){10000});
    on_every_rank_count(matches_integers, &(int64_t){300});
}

static void fixed_point_fills_but_never_overflows(void **state)
{
    (void)state;
    for (int i = 0; i < 1000; i++) {
        double bound = fabs(wild_term(i, 600)), scaled = bound * bl_fixed_point_scale(bound);
        assert_true(scaled >= 0x1p61 && scaled < 0x1p62);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_term_comes_back_whole), cmocka_unit_test(cancellation_is_exact),
        cmocka_unit_test(order_does_not_matter), cmocka_unit_test(ranks_do_not_matter),
        cmocka_unit_test(fixed_point_fills_but_never_overflows)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
