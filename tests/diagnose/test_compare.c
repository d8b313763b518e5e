/* Comparing remedies: equal bits, and the statistics against closed forms. */
#include <math.h>

#include "base/random.h"
#include "diagnose/compare.h"
#include "stats/figure.h"
#include "support/harness.h"

typedef struct trial {
    int64_t rows;
    int classes;
    int ranked, left_out;
    const char *options[7];
} trial;

/* Some values are missing, and with three classes the last has three rows. */
static int rare_blob(int64_t id, int columns, double *values, const void *argument)
{
    const int classes = *(const int *)argument;
    const int label = classes == 3 && id < 3 ? 2 : id % 16 == 5;
    for (int c = 0; c < columns; c++)
        values[c] = bl_random_normal(bl_stream_for(0, "test"), id, c) + 3.0 * (label == c + 1);
    if (id % 97 == 9)
        values[0] = NAN;
    return label;
}

static uint64_t compare(bl_context *ctx, bl_pool *pool, const void *argument)
{
    const trial *given = argument;
    const bl_table table = make_table(pool, given->rows, 3, given->classes, BALLAST_FLOAT32,
                                      rare_blob, &given->classes);
    ballast_result *result = NULL;
    assert_ok(ctx, ballast_compare(ctx, &table, given->options, &result) == BALLAST_OK);
    assert_int_equal(json_array_size(json_object_get(result->summary, "ranking")), given->ranked);
    assert_int_equal(json_array_size(json_object_get(result->summary, "left_out")),
                     given->left_out);
    const uint64_t digest = digest_result(ctx, result);
    ballast_result_destroy(result);
    return digest;
}

static void on_any_ranks(void **state)
{
    (void)state;
    static const trial trials[] = {
        {10000,
         2,
         4,
         0,
         {"remedies=threshold,under:strategy=0.5+smote,easy:members=2,isolation:members=8",
          "learner=logistic", "metric=f1", "missing=impute", "folds=2", "repeats=1"}},
        {600,
         3,
         2,
         2,
         {"remedies=none,smote,isolation,class-weight", "learner=logistic", "missing=drop",
          "folds=2", "repeats=1"}},
    };
    for (int i = 0; i < BL_COUNT(trials); i++)
        on_every_rank_count(compare, &trials[i]);
}

static void student_quantiles_match_closed_forms(void **state)
{
    (void)state;
    static const double tails[] = {0.25, 0.05, 0.004, 0.00025};
    for (int i = 0; i < BL_COUNT(tails); i++) {
        const double p = tails[i];
        assert_near(bl_student_quantile(p, 1) * tan(M_PI * p), 1, 1e-8);
        assert_near(bl_student_quantile(p, 2), (1 - 2 * p) / sqrt(2 * p * (1 - p)), 1e-7);
    }
    for (int degrees = 1; degrees < 100; degrees *= 2)
        assert_near(bl_student_quantile(0.025, degrees) / 1.96 / bl_small_sample_factor(degrees), 1,
                    0.03);
    assert_near(bl_student_quantile(0.025, 9999), 1.9602, 1e-4);
}

enum { SPLITS = 10, CANDIDATES = 12 };

/* Equally good candidates, but for the first, on splits of very different difficulty. */
static void rank_simulated(int64_t draw, double advantage, bl_tried_remedy *candidates,
                           int *first_at)
{
    static const bl_objective objective = {"score", BL_JUDGES_RANKING};
    const bl_stream stream = bl_substream(bl_stream_for(0, "test"), draw);
    double scores[CANDIDATES][SPLITS], chance[SPLITS] = {0};
    for (int i = 0; i < CANDIDATES; i++) {
        for (int s = 0; s < SPLITS; s++)
            scores[i][s] = 100 * s + bl_random_normal(stream, i, s) + (i == 0) * advantage;
        candidates[i] = (bl_tried_remedy){.scores = scores[i]};
    }
    bl_rank_candidates(&(bl_comparison){.objective = &objective,
                                        .training.folds = 5,
                                        .second_largest = 1000,
                                        .splits = SPLITS,
                                        .chance = chance,
                                        .candidates = candidates,
                                        .count = CANDIDATES});
    for (int i = 0; i < CANDIDATES; i++) {
        *first_at = candidates[i].scores == scores[0] ? i : *first_at;
        candidates[i].scores = NULL;
    }
}

static void pairing_finds_a_real_gap_and_luck_is_a_tie(void **state)
{
    (void)state;
    for (int draw = 0; draw < 10; draw++) {
        bl_tried_remedy candidates[CANDIDATES];
        int at = -1;
        rank_simulated(draw, 0, candidates, &at);
        assert_true(candidates[at].tied_with_best);
        rank_simulated(draw, 8, candidates, &at);
        assert_int_equal(at, 0);
        assert_true(candidates[0].se > 100 && !candidates[1].tied_with_best);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_any_ranks), cmocka_unit_test(student_quantiles_match_closed_forms),
        cmocka_unit_test(pairing_finds_a_real_gap_and_luck_is_a_tie)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
