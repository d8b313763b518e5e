/* Student's t distribution, for errors that rest on few independent values. */
#include "stats/figure.h"

#include <math.h>

#include "base/elementary.h"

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

/* Within 3% of the exact ratio from one degree up. */
double bl_small_sample_factor(double degrees)
{
    const double inverse = 1 / fmax(degrees, 1);
    return 1 + inverse * (1.21 + inverse * (1.44 + inverse * (1.3 + inverse * 1.53)));
}
