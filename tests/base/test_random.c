#include <math.h>

#include "base/random.h"
#include "support/harness.h"

/* Random123's published answer for Philox2x64-10. Stored results rest on it never changing. */
static void matches_the_known_answer(void **state)
{
    (void)state;
    assert_int_equal(bl_random_bits((bl_stream){0}, 0, 0), 0xca00a0459843d731U);
}

static void draws_have_the_right_moments(void **state)
{
    (void)state;
    enum { DRAWS = 20000 };
    bl_stream stream = bl_stream_for(3, "test");
    double uniform = 0.0, normal = 0.0, square = 0.0, zeros = 0.0, product = 0.0;
    for (int i = 0; i < DRAWS; i++) {
        double z = bl_random_normal(stream, i, 0);
        uniform += bl_random_uniform(stream, i, 1);
        zeros += bl_random_below(stream, i, 2, 10) == 0;
        normal += z;
        square += z * z;
        product += z * bl_random_normal(bl_substream(stream, 0), i, 0);
    }
    assert_near(uniform / DRAWS, 0.5, 0.01);
    assert_near(zeros / DRAWS, 0.1, 0.01);
    assert_near(normal / DRAWS, 0.0, 0.03);
    assert_near(square / DRAWS, 1.0, 0.04);
    assert_near(product / DRAWS, 0.0, 0.03);
}

static void permutations_repeat_no_place(void **state)
{
    (void)state;
    const int64_t counts[] = {1, 2, 3, 64, 65, 1000, 4097, 10000000000};
    for (int c = 0; c < BL_COUNT(counts); c++) {
        bl_stream stream = bl_stream_for(c, "test");
        int64_t places[5000];
        for (int64_t i = 0; i < BL_MIN(counts[c], BL_COUNT(places)); i++) {
            places[i] = bl_random_permute(stream, i, counts[c]);
            assert_in_range(places[i], 0, counts[c] - 1);
            int repeats = 0;
            for (int64_t earlier = 0; earlier < i; earlier++)
                repeats += places[earlier] == places[i];
            assert_int_equal(repeats, 0);
        }
    }
}

/* Chi-square over where two neighbouring indices land, which a weak shuffle keeps related. */
static void permutations_mix_pairs(void **state)
{
    (void)state;
    enum { BINS = 8, TRIALS = 20000 };
    for (int64_t count = 1024; count < 10000000; count *= 23) {
        int seen[BINS][BINS] = {{0}};
        for (int i = 0; i < TRIALS; i++) {
            bl_stream stream = bl_stream_for(i / 100, "test");
            int64_t index = i % 100 * 2;
            seen[bl_random_permute(stream, index, count) * BINS / count]
                [bl_random_permute(stream, index + 1, count) % BINS]++;
        }
        double expected = (double)TRIALS / (BINS * BINS), chi_square = 0.0;
        for (int i = 0; i < BINS; i++)
            for (int j = 0; j < BINS; j++)
                chi_square += pow(seen[i][j] - expected, 2) / expected;
        assert_true(chi_square < 110.0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_known_answer), cmocka_unit_test(draws_have_the_right_moments),
        cmocka_unit_test(permutations_repeat_no_place), cmocka_unit_test(permutations_mix_pairs)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
