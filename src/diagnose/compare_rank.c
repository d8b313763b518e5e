/* From scores per split to a ranking that knows its own noise. */
#include <math.h>

#include "core/elementary.h"
#include "diagnose/compare.h"

static const double false_alarms = 0.05;
static const double rounding = 1e-9;

/* With t = sqrt(degrees) cot(angle), the angle's density is sin^(degrees - 1); Simpson's rule. */
static double mass_below(double angle, int degrees)
{
    enum { STEPS = 512 };
    double sum = 0;
    for (int i = 0; i <= STEPS; i++) {
        const int factor = i == 0 || i == STEPS ? 1 : 2 + 2 * (i % 2);
        sum += factor * bl_pow(bl_sin(angle * i / STEPS), degrees - 1);
    }
    return sum * angle / (3 * STEPS);
}

double bl_student_quantile(double tail, int degrees)
{
    enum { HALVINGS = 48 };
    double low = 0, high = M_PI_2;
    const double wanted = 2 * tail * mass_below(high, degrees);
    for (int i = 0; i < HALVINGS; i++) {
        const double middle = (low + high) / 2;
        *(mass_below(middle, degrees) < wanted ? &low : &high) = middle;
    }
    return sqrt(degrees) * bl_cos(high) / bl_sin(high);
}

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

static bool precedes(const bl_comparison *all, const bl_contender *a, const bl_contender *b)
{
    return !a->failure && (b->failure || bl_objective_gain(all->objective, a->mean, b->mean) > 0);
}

/* By insertion, so that equal scores keep the order of the list. */
static void put_in_order(bl_comparison *all)
{
    for (int i = 1; i < all->count; i++) {
        const bl_contender moved = all->contenders[i];
        int at = i;
        for (; at > 0 && precedes(all, &moved, &all->contenders[at - 1]); at--)
            all->contenders[at] = all->contenders[at - 1];
        all->contenders[at] = moved;
    }
}

void bl_rank_contenders(bl_comparison *comparison)
{
    bl_comparison *all = comparison;
    for (int i = 0; i < all->count; i++) {
        bl_contender *one = &all->contenders[i];
        const estimate own = estimate_of(all, one->scores, NULL);
        one->mean = own.mean;
        one->se = own.se;
        all->ranked += !one->failure;
    }
    put_in_order(all);
    all->mean_chance = estimate_of(all, all->chance, NULL).mean;

    /* Any of the contenders might have come first by luck, so they share the false alarms. Dealing
     * a handful of rare rows again and again adds no degrees of freedom. */
    const int degrees = (int)BL_MIN(all->splits, all->second_largest) - 1;
    all->critical_t = bl_student_quantile(false_alarms / all->ranked, degrees);
    for (int i = 0; i < all->ranked; i++) {
        bl_contender *one = &all->contenders[i];
        const estimate gap = estimate_of(all, all->contenders[0].scores, one->scores);
        one->behind = gap.mean;
        one->behind_se = gap.se;
        one->tied_with_best = !exceeds_noise(gap, all->critical_t);
        one->above_chance =
            exceeds_noise(estimate_of(all, one->scores, all->chance), all->critical_t);
    }
}
