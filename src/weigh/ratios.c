#include "weigh/ratios.h"

#include <math.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "kernel/elementary.h"
#include "stats/sort.h"
#include "stats/sum.h"
#include "weigh/weights.h"

enum { LOG_LIMIT = 300, SHORTEST_TAIL = 5, EXTRA_GRID_POINTS = 30 };

/* Ratios are checked beyond e times the one that this part of the target's rows exceeds. */
enum { TOP_PARTS = 200, FEWEST_TOP_ROWS = 3, MOST_TOP_ROWS = 1000 };
static const double IMPLAUSIBLE_CLAIM = 10;

/* Under cross-fitting two rows meet twice, each in the model that scores the other. That can double
 * the variance of a mean score. */
static const double CROSS_FIT_NOISE = M_SQRT2;

double *bl_ratios_of_logs(bl_context *ctx, bl_pool *pool, const double *logs, int64_t count)
{
    double *ratio = BL_NEW(pool, double, count);
    if (!ratio)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        ratio[i] = BL_MIN(BL_MAX(logs[i], -LOG_LIMIT), LOG_LIMIT);
    ctx->kernels->elementary->exp64(ratio, count, ratio);
    return ratio;
}

void bl_raise_ratios(const bl_context *ctx, double *ratio, int64_t count, double power)
{
    if (power == 1)
        return;
    ctx->kernels->elementary->log64(ratio, count, ratio);
    for (int64_t i = 0; i < count; i++)
        ratio[i] *= power;
    ctx->kernels->elementary->exp64(ratio, count, ratio);
}

bl_score_gap bl_compare_scores(bl_context *ctx, const bl_table sides[BL_SIDES],
                               double *const factor[BL_SIDES], double *const score[BL_SIDES])
{
    bl_mean mean[BL_SIDES];
    for (int side = 0; side < BL_SIDES; side++)
        mean[side] = bl_mean_of(ctx, &sides[side], factor ? factor[side] : NULL, score[side]);
    bl_figure gap = bl_tested_difference(&mean[BL_TARGET], &mean[BL_SOURCE]);
    gap.se *= CROSS_FIT_NOISE;
    return (bl_score_gap){gap, {bl_figure_of(&mean[0]).rows, bl_figure_of(&mean[1]).rows}};
}

bl_score_gap bl_measure_score_gap(bl_context *ctx, const bl_table sides[BL_SIDES],
                                  double *const log_ratio[BL_SIDES])
{
    BL_SCRATCH(scratch, ctx);
    double *score[BL_SIDES];
    for (int side = 0; side < BL_SIDES; side++) {
        score[side] = bl_ratios_of_logs(ctx, scratch, log_ratio[side], sides[side].rows.count);
        for (int64_t row = 0; score[side] && row < sides[side].rows.count; row++)
            score[side][row] = bl_bounded_log_ratio(score[side][row], 1);
    }
    return bl_ok(ctx) ? bl_compare_scores(ctx, sides, NULL, score) : (bl_score_gap){{NAN, NAN}};
}

/* The target's mean log ratio, less the log of the ratios' scale. That scale is the source's mean
 * ratio, but a few rows could decide it. For true ratios r and any c, the source's mean of min(r,
 * c) equals the target's of min(1, c / r), so it is taken as their quotient, in which all is
 * bounded. */
bool bl_measure_divergence(bl_context *ctx, const bl_table sides[BL_SIDES], const double *ratio,
                           const double *target_log_ratio, double fitting_loss,
                           bl_divergence *divergence)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t source_rows = sides[BL_SOURCE].rows.count,
                  target_rows = sides[BL_TARGET].rows.count;
    double *from = BL_NEW(scratch, double, source_rows);
    double *to = bl_ratios_of_logs(ctx, scratch, target_log_ratio, target_rows);
    if (!from || !to)
        return false;
    for (int64_t row = 0; row < source_rows; row++)
        from[row] = BL_MIN(ratio[row], BL_DEFAULT_CLIP);
    for (int64_t row = 0; row < target_rows; row++)
        to[row] = BL_MIN(BL_DEFAULT_CLIP / to[row], 1);
    const bl_weight_sums whole = bl_weight_sums_of(ctx, &sides[BL_SOURCE], ratio);
    const bl_weight_sums clipped = bl_weight_sums_of(ctx, &sides[BL_SOURCE], from);
    const bl_weight_sums kept = bl_weight_sums_of(ctx, &sides[BL_TARGET], to);
    const double top = clipped.final / clipped.prior, bottom = kept.final / kept.prior;
    for (int64_t row = 0; row < source_rows; row++)
        from[row] /= top;
    for (int64_t row = 0; row < target_rows; row++)
        to[row] = target_log_ratio[row] + to[row] / bottom;
    const bl_mean source = bl_mean_of(ctx, &sides[BL_SOURCE], NULL, from);
    const bl_mean target = bl_mean_of(ctx, &sides[BL_TARGET], NULL, to);
    const bl_figure gap = bl_difference(&target, &source);
    const double kl = gap.value - bl_log(top / bottom);
    *divergence = (bl_divergence){.kl = kl < 0 ? 0 : kl,
                                  .kl_se = sqrt(gap.se * gap.se + fitting_loss * fitting_loss),
                                  .mean_ratio = whole.final / whole.prior};
    return bl_ok(ctx);
}

/* The value that `position` others stand above; NaN on failure. A rank offers only its largest. */
static double nth_largest(bl_context *ctx, bl_layout rows, const double *values, int64_t position)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t wanted = position + 1;
    bl_keyed *kept = BL_NEW(scratch, bl_keyed, BL_MIN(2 * wanted, rows.count)), found;
    int64_t count = 0;
    double bar = -INFINITY;
    for (int64_t row = 0; kept && row < rows.count; row++) {
        if (!(values[row] > bar))
            continue;
        kept[count++] = (bl_keyed){~bl_key_of_double(values[row]), rows.first + row};
        if (count == 2 * wanted) {
            if (!bl_sort_local(ctx, kept, count))
                return NAN;
            count = wanted;
            bar = bl_double_of_key(~kept[position].key);
        }
    }
    return kept && bl_select(ctx, kept, count, position, &found) ? bl_double_of_key(~found.key)
                                                                 : NAN;
}

/* The share of a side's weight whose log ratio is above the bar, and the sum of those ratios. */
static bool share_above(bl_context *ctx, const bl_table *table, const double *log_ratio, double bar,
                        double *share, double *claimed)
{
    bl_sum sums[2] = {0};
    const double all = bl_weight_sums_of(ctx, table, NULL).prior;
    for (int64_t row = 0; row < table->rows.count; row++) {
        if (log_ratio[row] > bar) {
            const double size = fabs(bl_row_weight(table, row));
            bl_sum_add(&sums[0], size);
            bl_sum_add(&sums[1], size * bl_exp(fmin(log_ratio[row], LOG_LIMIT)));
        }
    }
    if (!bl_sum_reduce(ctx, sums, 2, NULL))
        return false;
    *share = bl_sum_value(&sums[0]) / all;
    *claimed = bl_sum_value(&sums[1]) / all;
    return true;
}

bool bl_reset_stray_ratios(bl_context *ctx, const bl_table sides[BL_SIDES],
                           double *const log_ratio[BL_SIDES])
{
    const bl_layout rows = sides[BL_TARGET].rows;
    const int64_t wanted = BL_MIN(BL_MAX(rows.total / TOP_PARTS, FEWEST_TOP_ROWS), MOST_TOP_ROWS);
    if (rows.total < wanted)
        return true;
    const double bar = nth_largest(ctx, rows, log_ratio[BL_TARGET], wanted - 1) + 1;
    double share[BL_SIDES], claimed[BL_SIDES];
    for (int side = 0; side < BL_SIDES; side++)
        if (!share_above(ctx, &sides[side], log_ratio[side], bar, &share[side], &claimed[side]))
            return false;
    const double found = fmax(share[BL_TARGET], 1 / (double)rows.total);
    if (!(claimed[BL_SOURCE] > IMPLAUSIBLE_CLAIM * found))
        return true;
    const double cut[BL_SIDES] = {fmin(bl_log(found / share[BL_SOURCE]), 0), bar};
    for (int side = 0; side < BL_SIDES; side++)
        for (int64_t row = 0; row < sides[side].rows.count; row++)
            if (log_ratio[side][row] > bar)
                log_ratio[side][row] = cut[side];
    return true;
}

/* What the largest ratios exceed the next one by. They stay on their ranks. */
typedef struct excesses {
    double size; /* of the tail on all ranks, where those that are 0 count too */
    double largest, quartile;
    double *own, *work;
    int64_t count;
} excesses;

/* For each theta = -shape / scale, the shape that fits the excesses best. */
static bool shapes_at(bl_context *ctx, const excesses *tail, const double *theta, int points,
                      double *shape)
{
    BL_SCRATCH(scratch, ctx);
    bl_sum *sums = BL_NEW(scratch, bl_sum, points);
    for (int j = 0; sums && j < points; j++) {
        for (int64_t i = 0; i < tail->count; i++)
            tail->work[i] = -theta[j] * tail->own[i];
        ctx->kernels->elementary->log1p64(tail->work, tail->count, tail->work);
        for (int64_t i = 0; i < tail->count; i++)
            bl_sum_add(&sums[j], tail->work[i]);
    }
    if (!sums || !bl_sum_reduce(ctx, sums, points, shape))
        return false;
    for (int j = 0; j < points; j++)
        shape[j] /= tail->size;
    return true;
}

/* Averages theta over a grid, by likelihood; then a weak prior pulls the shape towards 1/2. */
static double fit_shape(bl_context *ctx, const excesses *tail)
{
    BL_SCRATCH(scratch, ctx);
    const double size = tail->size;
    const int points = EXTRA_GRID_POINTS + (int)sqrt(size);
    double *theta = BL_NEW(scratch, double, points), *shape = BL_NEW(scratch, double, points);
    for (int j = 0; theta && j < points; j++)
        theta[j] = 1 / tail->largest + (1 - sqrt(points / (j + 0.5))) / (3 * tail->quartile);
    if (!theta || !shape || !shapes_at(ctx, tail, theta, points, shape))
        return NAN;
    double best = -INFINITY, mass = 0, moment = 0;
    for (int j = 0; j < points; j++) {
        const double likelihood = size * (bl_log(-theta[j] / shape[j]) - shape[j] - 1);
        if (!isfinite(likelihood))
            continue;
        const double top = BL_MAX(best, likelihood);
        const double old = bl_exp(best - top), own = bl_exp(likelihood - top);
        mass = mass * old + own;
        moment = moment * old + own * theta[j];
        best = top;
    }
    *theta = moment / mass;
    return shapes_at(ctx, tail, theta, 1, shape) ? (size * *shape + 5) / (size + 10) : NAN;
}

bool bl_measure_tail(bl_context *ctx, bl_layout rows, const double *ratio, bl_tail *tail)
{
    BL_SCRATCH(scratch, ctx);
    const double n = (double)rows.total;
    const int64_t size = BL_MIN((int64_t)ceil(BL_MIN(n / 5, 3 * sqrt(n))), rows.total - 1);
    *tail = (bl_tail){.index = NAN, .largest = nth_largest(ctx, rows, ratio, 0)};
    if (size < SHORTEST_TAIL)
        return bl_ok(ctx);
    const double threshold = nth_largest(ctx, rows, ratio, size);
    const double quartile = nth_largest(ctx, rows, ratio, size - (size + 2) / 4);
    excesses top = {(double)size, tail->largest - threshold, quartile - threshold,
                    BL_NEW(scratch, double, BL_MIN(size, rows.count)),
                    BL_NEW(scratch, double, BL_MIN(size, rows.count))};
    if (!bl_ok(ctx) || !(top.quartile > 0))
        return bl_ok(ctx);
    for (int64_t row = 0; row < rows.count; row++)
        if (ratio[row] > threshold)
            top.own[top.count++] = ratio[row] - threshold;
    tail->index = fit_shape(ctx, &top);
    return bl_ok(ctx);
}
