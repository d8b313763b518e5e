#include "weigh/ratios.h"

#include <math.h>

#include "core/collective.h"
#include "core/elementary.h"
#include "core/sort.h"
#include "core/sum.h"
#include "kernel/elementary.h"

enum { LOG_LIMIT = 300, SHORTEST_TAIL = 5, EXTRA_GRID_POINTS = 30 };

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

/* The weighted mean of values, and that mean's variance. */
static bool mean_and_noise(bl_context *ctx, const bl_table *table, const double *values,
                           double *mean, double *noise)
{
    enum { WEIGHT, FIRST, SQUARED_WEIGHT, SQUARED_FIRST, SQUARED_SECOND, TERMS };
    bl_sum sums[TERMS] = {0};
    for (int64_t first = 0; first < table->rows.count; first += BL_BLOCK_ROWS) {
        double block[TERMS] = {0};
        for (int64_t row = first; row < BL_MIN(first + BL_BLOCK_ROWS, table->rows.count); row++) {
            const double weight = bl_row_weight(table, row), term = weight * values[row];
            block[WEIGHT] += weight;
            block[FIRST] += term;
            block[SQUARED_WEIGHT] += weight * weight;
            block[SQUARED_FIRST] += weight * term;
            block[SQUARED_SECOND] += term * term;
        }
        bl_sum_add_each(sums, block, TERMS);
    }
    double total[TERMS];
    if (!bl_sum_reduce(ctx, sums, TERMS, total))
        return false;
    *mean = total[FIRST] / total[WEIGHT];
    const double scatter =
        total[SQUARED_SECOND] - *mean * (2 * total[SQUARED_FIRST] - *mean * total[SQUARED_WEIGHT]);
    *noise = BL_MAX(scatter, 0) / (total[WEIGHT] * total[WEIGHT]);
    return true;
}

bool bl_measure_divergence(bl_context *ctx, const bl_table sides[BL_SIDES], const double *ratio,
                           const double *target_log_ratio, bl_divergence *divergence)
{
    double mean = 0, noise = 0, mean_log = 0, log_noise = 0;
    if (!mean_and_noise(ctx, &sides[BL_SOURCE], ratio, &mean, &noise) ||
        !mean_and_noise(ctx, &sides[BL_TARGET], target_log_ratio, &mean_log, &log_noise))
        return false;
    *divergence = (bl_divergence){.kl = mean_log - bl_log(mean),
                                  .kl_se = sqrt(log_noise + noise / (mean * mean)),
                                  .mean_ratio = mean};
    return true;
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
