/* From scores per split to a ranking that knows its own noise. */
#include <math.h>

#include "diagnose/compare.h"
#include "stats/figure.h"

static const double false_alarms = 0.05;
static const double rounding = 1e-9;

typedef struct estimate {
    double mean, se;
} estimate;

static double term(const bl_comparison *all, const double *a, const double *b, int split)
{
    return b ? bl_objective_gain(all->objective, a[split], b[split]) : a[split];
}

/* Of the scores a, or of their gains over b. Splits share rows and so vary less than fresh data
 * would, which the second term of the variance allows for (Nadeau and Bengio 2003). */
static estimate estimate_of(const bl_comparison *all, const double *a, const double *b)
{
    const int splits = all->splits;
    double mean = 0, squares = 0;
    for (int s = 0; s < splits; s++)
        mean += term(all, a, b, s);
    mean /= splits;
    for (int s = 0; s < splits; s++)
        squares += (term(all, a, b, s) - mean) * (term(all, a, b, s) - mean);
    const double factor = 1.0 / splits + 1.0 / (all->training.folds - 1);
    return (estimate){mean, sqrt(factor * squares / (splits - 1))};
}

static bool exceeds_noise(estimate gain, double critical_t)
{
    return gain.mean > critical_t * gain.se + rounding;
}

/* One erratic remedy has a wide error, however far behind it always is. That the worst of k folds
 * of a beats the best of b has the chance 1 / (2 k choose k). */
static bool always_beats(const bl_comparison *all, const double *a, const double *b)
{
    const int folds = BL_MIN(all->training.folds, all->splits);
    double chance = 1;
    for (int i = 1; i <= folds; i++)
        chance *= (double)i / (folds + i);
    bool always = chance <= false_alarms / all->ranked;
    for (int i = 0; i < all->splits; i++)
        for (int j = 0; j < all->splits; j++)
            always &= bl_objective_gain(all->objective, a[i], b[j]) > rounding;
    return always;
}

static bool precedes(const bl_comparison *all, const bl_tried_remedy *a, const bl_tried_remedy *b)
{
    return !a->failure && (b->failure || bl_objective_gain(all->objective, a->mean, b->mean) > 0);
}

/* By insertion, so that equal scores keep the order of the list. */
static void put_in_order(bl_comparison *all)
{
    for (int i = 1; i < all->count; i++) {
        const bl_tried_remedy moved = all->candidates[i];
        int at = i;
        for (; at > 0 && precedes(all, &moved, &all->candidates[at - 1]); at--)
            all->candidates[at] = all->candidates[at - 1];
        all->candidates[at] = moved;
    }
}

void bl_rank_candidates(bl_comparison *all)
{
    for (int i = 0; i < all->count; i++) {
        bl_tried_remedy *one = &all->candidates[i];
        const estimate own = estimate_of(all, one->scores, NULL);
        one->mean = own.mean;
        one->se = own.se;
        all->ranked += !one->failure;
    }
    put_in_order(all);
    all->mean_chance = estimate_of(all, all->chance, NULL).mean;

    /* Any of the candidates might have come first by luck, so they share the false alarms. Dealing
     * a handful of rare rows again and again adds no degrees of freedom. */
    const int degrees = (int)BL_MIN(all->splits, all->second_largest) - 1;
    all->critical_t = bl_student_quantile(false_alarms / all->ranked, degrees);
    all->interval_t = bl_student_quantile(false_alarms / 2, degrees);
    const double convincing = fmax(all->critical_t, all->interval_t);
    for (int i = 0; i < all->ranked; i++) {
        bl_tried_remedy *one = &all->candidates[i];
        const estimate gap = estimate_of(all, all->candidates[0].scores, one->scores);
        one->behind = gap.mean;
        one->behind_se = gap.se;
        one->tied_with_best = !exceeds_noise(gap, all->critical_t) &&
                              !always_beats(all, all->candidates[0].scores, one->scores);
        one->above_chance = exceeds_noise(estimate_of(all, one->scores, all->chance), convincing);
        one->below_chance = exceeds_noise(estimate_of(all, all->chance, one->scores), convincing) ||
                            always_beats(all, all->chance, one->scores);
    }
}
