#include "weigh/mixture.h"

#include <math.h>
#include <string.h>

/* EM cannot bring a share back from 0, so a leap leaves it at least this part of its size. */
static const double LEAST_KEPT = 0.1;
static const double REACH_GROWTH = 4;

static bool take_step(bl_mixture *mixture, const double *from, double *likelihood, double *to)
{
    mixture->steps++;
    return mixture->step(mixture->user, from, likelihood, to);
}

static double largest_change(const double *from, const double *to, int size)
{
    double largest = 0;
    for (int i = 0; i < size; i++)
        largest = fmax(largest, fabs(to[i] - from[i]));
    return largest;
}

/* Overwrites start with where three successive points are heading. Returns the leap's length in
 * plain steps, from 1 to reach. */
static double leap(double *start, const double *first, const double *second, int size, double reach)
{
    double speed = 0, bend = 0;
    for (int i = 0; i < size; i++) {
        double move = first[i] - start[i], turn = second[i] - first[i] - move;
        /* In the Fisher metric, so that small shares have their say. */
        double scale = first[i] > 1e-300 ? 1 / first[i] : 0;
        speed += move * move * scale;
        bend += turn * turn * scale;
    }
    double length = speed < reach * reach * bend ? fmax(1, sqrt(speed / bend)) : reach;
    for (int i = 0; i < size; i++) {
        double move = first[i] - start[i], turn = second[i] - first[i] - move;
        start[i] = fmax(start[i] + length * (2 * move + length * turn), LEAST_KEPT * second[i]);
    }
    return length;
}

bool bl_fit_mixture(bl_context *ctx, bl_mixture *mixture, double *shares)
{
    BL_SCRATCH(scratch, ctx);
    int size = mixture->size;
    size_t bytes = (size_t)size * sizeof *shares;
    double *first = BL_NEW(scratch, double, size), *second = BL_NEW(scratch, double, size);
    if (!first || !second)
        return false;

    double reach = REACH_GROWTH;
    mixture->steps = 0;
    do {
        double at_start, at_first, at_leap;
        if (!take_step(mixture, shares, &at_start, first) ||
            !take_step(mixture, first, &at_first, second))
            return false;
        mixture->converged = largest_change(first, second, size) < mixture->least_change ||
                             fabs(at_first - at_start) < mixture->least_gain;
        const double *reached = second;
        if (!mixture->converged) {
            double length = leap(shares, first, second, size, reach);
            if (!take_step(mixture, shares, &at_leap, first))
                return false;
            if (at_leap >= at_first)
                reached = first;
            reach = reached == first ? fmax(reach, length * REACH_GROWTH)
                                     : fmax(1, length / REACH_GROWTH);
        }
        memcpy(shares, reached, bytes);
    } while (!mixture->converged && mixture->steps < mixture->max_steps);
    return true;
}
