/* Draws too many to make one by one, against the normal limit of their counts. */
#include <math.h>

#include "comm/collective.h"
#include "resample/draw.h"
#include "support/harness.h"

enum { BINS = 16 };

static uint64_t draw_many(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const int64_t draws = BL_MAX_DRAWS - 1;
    bl_layout items = bl_layout_of(ctx, *(const int64_t *)argument);
    const int64_t *times =
        bl_draw_uniformly(ctx, pool, bl_stream_for(1, "test"), items.count, draws);
    assert_ok(ctx, times);

    /* Each item's split from its twin is one independent toss of all their coins. */
    int64_t tally[BINS + 1] = {0};
    for (int64_t i = 0; i + 1 < items.count; i += 2) {
        double z = (double)(times[i] - times[i + 1]) / sqrt((double)(times[i] + times[i + 1]));
        tally[(int)(BINS * erfc(z / sqrt(2)) / 2)]++;
    }
    for (int64_t i = 0; i < items.count; i++) {
        double mean = (double)draws / (double)items.total;
        assert_near((double)times[i], mean, 6 * sqrt(mean));
        tally[BINS] += times[i];
    }
    assert_ok(ctx, bl_total(ctx, tally, BINS + 1));
    assert_int_equal(tally[BINS], draws);
    double chi_square = 0, expected = (double)items.total / 2 / BINS;
    for (int bin = 0; bin < BINS; bin++)
        chi_square += pow((double)tally[bin] - expected, 2) / expected;
    assert_true(chi_square < 3 * BINS);
    return digest_rows(ctx, items, times, sizeof *times);
}

static void counts_are_multinomial_on_any_ranks(void **state)
{
    (void)state;
    on_every_rank_count(draw_many, &(int64_t){1 << 16});
    on_every_rank_count(draw_many, &(int64_t){300});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_are_multinomial_on_any_ranks)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
