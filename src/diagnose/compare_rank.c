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
static estimate estimate_of(const bl_comparison *all, int splits, const double *a, const double *b)
{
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
static bool always_beats(const bl_comparison *all, int splits, const double *a, const double *b)
{
    const int folds = BL_MIN(all->training.folds, splits);
    double chance = 1;
    for (int i = 1; i <= folds; i++)
        chance *= (double)i / (folds + i);
    bool always = chance <= false_alarms / all->ranked;
    for (int i = 0; i < splits; i++)
        for (int j = 0; j < splits; j++)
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

static void measure_each(bl_comparison *all)
{
    all->ranked = 0;
    for (int i = 0; i < all->count; i++) {
        bl_tried_remedy *one = &all->candidates[i];
        const estimate own = estimate_of(all, all->splits - one->spared, one->scores, NULL);
        one->mean = own.mean;
        one->se = own.se;
        all->ranked += !one->failure;
    }
}

/* The standard errors that make a gap count, and that reach the ends of a 95% interval. */
typedef struct points {
    double critical, interval;
} points;

/* Any of the candidates might have come first by luck, so they share the false alarms. Dealing a
 * handful of rare rows again and again adds no degrees of freedom. */
static points points_for(const bl_comparison *all, int splits)
{
    const int degrees = (int)BL_MIN(splits, all->second_largest) - 1;
    return (points){bl_student_quantile(false_alarms / all->ranked, degrees),
                    bl_student_quantile(false_alarms / 2, degrees)};
}

/* Takes the points of all splits and of the first deal. Returns how many of the two tests find the
 * candidate worse than the best. */
static int judge(const bl_comparison *all, const points t[2], const bl_tried_remedy *best,
                 bl_tried_remedy *one)
{
    const int own = all->splits - one->spared, shared = BL_MIN(own, all->splits - best->spared);
    const estimate gap = estimate_of(all, shared, best->scores, one->scores);
    const int defeats = exceeds_noise(gap, t[shared < all->splits].critical) +
                        always_beats(all, shared, best->scores, one->scores);
    one->behind = gap.mean;
    one->behind_se = gap.se;
    one->tied_with_best = defeats == 0;
    one->interval_t = t[own < all->splits].interval;
    const double convincing = fmax(t[own < all->splits].critical, one->interval_t);
    one->above_chance = exceeds_noise(estimate_of(all, own, one->scores, all->chance), convincing);
    one->below_chance =
        exceeds_noise(estimate_of(all, own, all->chance, one->scores), convincing) ||
        always_beats(all, own, all->chance, one->scores);
    return defeats;
}

/* An early look is one more chance of a false alarm, so it takes both tests. The plain fit is what
 * the others are read against, and always goes on. */
void bl_mark_outclassed(bl_comparison *all)
{
    measure_each(all);
    if (all->ranked < 2)
        return;
    const points t[2] = {points_for(all, all->splits)};
    const bl_tried_remedy *best = all->candidates;
    for (int i = 1; i < all->count; i++)
        best = precedes(all, &all->candidates[i], best) ? &all->candidates[i] : best;
    for (bl_tried_remedy *one = all->candidates; one < all->candidates + all->count; one++)
        one->outclassed = !one->failure && !bl_fits_plainly(one->remedy) &&
                          judge(all, t, best, one) == 2 && (one->above_chance || one->below_chance);
}

void bl_rank_candidates(bl_comparison *all)
{
    measure_each(all);
    put_in_order(all);
    all->mean_chance = estimate_of(all, all->splits, all->chance, NULL).mean;
    points t[2] = {points_for(all, all->splits)};
    t[1] = all->splits > all->training.folds ? points_for(all, all->training.folds) : t[0];
    all->critical_t = t->critical;
    for (int i = 0; i < all->ranked; i++)
        judge(all, t, all->candidates, &all->candidates[i]);
}
