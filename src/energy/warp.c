#include "energy/warp.h"

#include <math.h>

#include "base/elementary.h"
#include "kernel/elementary.h"
#include "stats/sort.h"

enum { WIDTHS = 8, MOST_NEWTON_STEPS = 60 };

static const double centre_quantiles[] = {0, 0.05, 0.25, 0.5, 0.75, 0.95, 1};
static const double strengths[] = {0.125, 0.35, 1, 3, 16};

/* What a warp must gain, in nats per row and in all. */
static const double least_gain = 0.03, least_total_gain = 6;

/* The asinh term of a warp of strength 1, and its slope. */
static void bend_of(const bl_context *ctx, bl_warp warp, const double *values, int count,
                    double *bend, double *slope)
{
    for (int i = 0; i < count; i++) {
        double t = (values[i] - warp.centre) / warp.width, root = sqrt(t * t + 1);
        bend[i] = fabs(t) + root;
        slope[i] = 1 / (warp.width * root);
    }
    ctx->kernels->elementary->log64(bend, count, bend);
    for (int i = 0; i < count; i++)
        bend[i] = copysign(bend[i], values[i] - warp.centre);
}

void bl_warp_apply(const bl_context *ctx, bl_warp warp, double *values, int count,
                   double *log_slope)
{
    if (warp.strength == 0)
        return;
    double bend[BL_BLOCK_ROWS], slope[BL_BLOCK_ROWS];
    bend_of(ctx, warp, values, count, bend, slope);
    for (int i = 0; i < count; i++) {
        values[i] += warp.strength * bend[i];
        slope[i] = 1 + warp.strength * slope[i];
    }
    ctx->kernels->elementary->log64(slope, count, slope);
    for (int i = 0; i < count; i++)
        log_slope[i] += slope[i];
}

/* Solves width sinh(t) + strength t = distance. The left side is convex, so Newton's method falls
 * steadily from a start above the root. */
double bl_warp_invert(bl_warp warp, double warped)
{
    if (warp.strength == 0)
        return warped;
    const double distance = fabs(warped - warp.centre), ratio = distance / warp.width;
    double t = fmin(distance / warp.strength, bl_log(ratio + sqrt(ratio * ratio + 1)));
    double offset = 0, step = 1;
    for (int i = 0; i < MOST_NEWTON_STEPS && step > 1e-10; i++) {
        double rising = bl_exp(t), falling = 1 / rising;
        offset = warp.width * (rising - falling) / 2;
        step = (offset + warp.strength * t - distance) /
               (warp.width * (rising + falling) / 2 + warp.strength);
        t -= step;
    }
    return warp.centre + copysign(offset, warped - warp.centre);
}

typedef struct search {
    const double *values, *weight;
    int count;
    double *bend, *slope, *log_slope;
} search;

/* The mean log-likelihood of the best Gaussian after the warp, up to a constant. */
static double likelihood(const bl_context *ctx, const search *s, double strength)
{
    for (int i = 0; i < s->count; i++)
        s->log_slope[i] = 1 + strength * s->slope[i];
    ctx->kernels->elementary->log64(s->log_slope, s->count, s->log_slope);
    double total = 0, sum = 0, squares = 0, log_slope = 0;
    for (int i = 0; i < s->count; i++) {
        double warped = s->values[i] + strength * s->bend[i];
        total += s->weight[i];
        sum += s->weight[i] * warped;
        squares += s->weight[i] * warped * warped;
        log_slope += s->weight[i] * s->log_slope[i];
    }
    double mean = sum / total, variance = squares / total - mean * mean;
    return variance > 1e-12 ? log_slope / total - bl_log(variance) / 2 : NAN;
}

bool bl_warp_fit(bl_context *ctx, const double *values, const double *weight, int count,
                 bl_warp *warp)
{
    BL_SCRATCH(scratch, ctx);
    const search s = {values,
                      weight,
                      count,
                      BL_NEW(scratch, double, count),
                      BL_NEW(scratch, double, count),
                      BL_NEW(scratch, double, count)};
    double *sorted = bl_copy(scratch, values, count, sizeof *values);
    if (!bl_ok(ctx))
        return false;
    bl_sort_doubles(sorted, count);

    *warp = (bl_warp){.width = 1};
    double best = likelihood(ctx, &s, 0) + least_gain + least_total_gain / count;
    for (int place = 0; place < BL_COUNT(centre_quantiles) * WIDTHS; place++) {
        int position = (int)(centre_quantiles[place / WIDTHS] * (count - 1));
        bl_warp tried = {sorted[position], ldexp(1, -(place % WIDTHS))};
        bend_of(ctx, tried, values, count, s.bend, s.slope);
        for (int i = 0; i < BL_COUNT(strengths); i++) {
            tried.strength = strengths[i];
            double fit = likelihood(ctx, &s, tried.strength);
            if (fit > best) {
                best = fit;
                *warp = tried;
            }
        }
    }
    return true;
}
