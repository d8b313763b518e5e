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

/* This rank's `wanted` largest ratios, perhaps among others, into twice as much room; returns
 * their number, or -1 on failure. */
static int64_t local_largest(bl_context *ctx, bl_layout rows, const double *ratio, int64_t wanted,
                             bl_keyed *kept)
{
    int64_t count = 0;
    double bar = -INFINITY;
    for (int64_t row = 0; row < rows.count; row++) {
        if (!(ratio[row] > bar))
            continue;
        kept[count++] = (bl_keyed){~bl_key_of_double(ratio[row]), rows.first + row};
        if (count == 2 * wanted) {
            if (!bl_sort_local(ctx, kept, count))
                return -1;
            count = wanted;
            bar = bl_double_of_key(~kept[count - 1].key);
        }
    }
    return count;
}

/* The `wanted` largest ratios in ascending order, on every rank; in pool, or NULL on failure. */
static double *largest_ratios(bl_context *ctx, bl_pool *pool, bl_layout rows, const double *ratio,
                              int64_t wanted)
{
    bl_keyed *kept = BL_NEW(pool, bl_keyed, 2 * wanted);
    uint8_t *chosen = BL_NEW(pool, uint8_t, 2 * wanted);
    double *largest = BL_NEW(pool, double, wanted);
    const int64_t count = kept ? local_largest(ctx, rows, ratio, wanted, kept) : -1;
    if (count < 0 || !chosen || !largest || !bl_select_smallest(ctx, kept, count, wanted, chosen))
        return NULL;
    int64_t own = 0, total = 0;
    for (int64_t i = 0; i < count; i++)
        if (chosen[i])
            kept[own++] = kept[i];
    bl_keyed *all = bl_allgather(ctx, pool, kept, own, sizeof *kept, &total);
    if (!all || !bl_sort_local(ctx, all, total))
        return NULL;
    for (int64_t i = 0; i < total; i++)
        largest[total - 1 - i] = bl_double_of_key(~all[i].key);
    return largest;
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
    BL_SCRATCH(scratch, ctx);
    const bl_layout rows = sides[BL_TARGET].rows;
    const int64_t wanted = BL_MIN(BL_MAX(rows.total / TOP_PARTS, FEWEST_TOP_ROWS), MOST_TOP_ROWS);
    if (rows.total < wanted)
        return true;
    const double *top = largest_ratios(ctx, scratch, rows, log_ratio[BL_TARGET], wanted);
    double share[BL_SIDES], claimed[BL_SIDES];
    for (int side = 0; side < BL_SIDES; side++)
        if (!top || !share_above(ctx, &sides[side], log_ratio[side], *top + 1, &share[side],
                                 &claimed[side]))
            return false;
    const double found = fmax(share[BL_TARGET], 1 / (double)rows.total);
    if (!(claimed[BL_SOURCE] > IMPLAUSIBLE_CLAIM * found))
        return true;
    const double cut[BL_SIDES] = {fmin(bl_log(found / share[BL_SOURCE]), 0), *top + 1};
    for (int side = 0; side < BL_SIDES; side++)
        for (int64_t row = 0; row < sides[side].rows.count; row++)
            if (log_ratio[side][row] > *top + 1)
                log_ratio[side][row] = cut[side];
    return true;
}

/* The shape that fits the excesses best, given theta = -shape / scale. */
static double shape_at(const bl_context *ctx, double theta, const double *excess, int64_t count,
                       double *work)
{
    for (int64_t i = 0; i < count; i++)
        work[i] = -theta * excess[i];
    ctx->kernels->elementary->log1p64(work, count, work);
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += work[i];
    return sum / (double)count;
}

/* Averages theta over a grid, by likelihood; then a weak prior pulls the shape towards 1/2. */
static double fit_shape(const bl_context *ctx, const double *excess, int64_t count, double *work)
{
    const double size = (double)count, quartile = excess[(count + 2) / 4 - 1];
    if (!(quartile > 0))
        return NAN;
    const int points = EXTRA_GRID_POINTS + (int)sqrt(size);
    double best = -INFINITY, mass = 0, moment = 0;
    for (int j = 0; j < points; j++) {
        const double theta =
            1 / excess[count - 1] + (1 - sqrt(points / (j + 0.5))) / (3 * quartile);
        const double shape = shape_at(ctx, theta, excess, count, work);
        const double likelihood = size * (bl_log(-theta / shape) - shape - 1);
        if (!isfinite(likelihood))
            continue;
        const double top = BL_MAX(best, likelihood);
        const double old = bl_exp(best - top), own = bl_exp(likelihood - top);
        mass = mass * old + own;
        moment = moment * old + own * theta;
        best = top;
    }
    return (size * shape_at(ctx, moment / mass, excess, count, work) + 5) / (size + 10);
}

bool bl_measure_tail(bl_context *ctx, bl_layout rows, const double *ratio, bl_tail *tail)
{
    BL_SCRATCH(scratch, ctx);
    const double n = (double)rows.total;
    const int64_t count = BL_MIN((int64_t)ceil(BL_MIN(n / 5, 3 * sqrt(n))), rows.total - 1);
    double *work = BL_NEW(scratch, double, count);
    double *top = work ? largest_ratios(ctx, scratch, rows, ratio, count + 1) : NULL;
    if (!top)
        return false;
    *tail = (bl_tail){.index = NAN, .largest = top[count]};
    for (int64_t i = 1; i <= count; i++)
        top[i] -= top[0];
    if (count >= SHORTEST_TAIL)
        tail->index = fit_shape(ctx, top + 1, count, work);
    return true;
}
