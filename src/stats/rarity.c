#include "stats/rarity.h"

#include <math.h>

#include "base/elementary.h"
#include "stats/moments.h"
#include "stats/sum.h"

enum { POINTS = BL_RARITY_POINTS };

/* The grid reaches so many standard deviations from the mean, and a kernel so many bandwidths. */
static const double GRID_REACH = 20, KERNEL_REACH = 5;

static bool lay_grid(bl_context *ctx, const bl_table *table, bl_rarity *rarity)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table labels = {.rows = table->rows,
                             .columns = 1,
                             .type = BALLAST_FLOAT64,
                             .values = table->response,
                             .column = &(bl_column){0}};
    bl_moments moments;
    if (!bl_moments_of(ctx, scratch, &labels, NULL, &moments))
        return false;
    const double mean = moments.mean[0], sd = moments.sd[0];
    *rarity = (bl_rarity){fmax(moments.min[0], mean - GRID_REACH * sd),
                          fmin(moments.max[0], mean + GRID_REACH * sd),
                          1.06 * sd * bl_pow((double)table->rows.total, -0.2)};
    return (rarity->bandwidth > 0 && rarity->high > rarity->low) ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the label is %g throughout, so no value is rare; check {label}", mean);
}

double bl_rarity_position(const bl_rarity *rarity, double label)
{
    const double along = (label - rarity->low) / (rarity->high - rarity->low);
    return fmin(fmax(along, 0), 1) * (POINTS - 1);
}

static bool is_on_grid(const bl_rarity *rarity, double label)
{
    return label >= rarity->low && label <= rarity->high;
}

/* Each row's weight is split between the two points round it. */
static bool weigh_points(bl_context *ctx, const bl_table *table, const bl_rarity *rarity,
                         double *mass)
{
    BL_SCRATCH(scratch, ctx);
    bl_sum *sums = BL_NEW(scratch, bl_sum, POINTS);
    for (int64_t row = 0; sums && row < table->rows.count; row++) {
        if (!is_on_grid(rarity, table->response[row]))
            continue;
        const double position = bl_rarity_position(rarity, table->response[row]);
        const int below = BL_MIN((int)position, POINTS - 2);
        bl_sum_add(&sums[below], bl_row_weight(table, row) * (below + 1 - position));
        bl_sum_add(&sums[below + 1], bl_row_weight(table, row) * (position - below));
    }
    return sums && bl_sum_reduce(ctx, sums, POINTS, mass);
}

bool bl_rarity_of(bl_context *ctx, const bl_table *table, bl_rarity *rarity)
{
    double mass[POINTS], kernel[POINTS] = {0}, peak = 0;
    if (!lay_grid(ctx, table, rarity) || !weigh_points(ctx, table, rarity, mass))
        return false;
    const double width = rarity->bandwidth / (rarity->high - rarity->low) * (POINTS - 1);
    const int reach = (int)fmin(KERNEL_REACH * width, POINTS - 1);
    for (int apart = 0; apart <= reach; apart++)
        kernel[apart] = bl_exp(-0.5 * (apart / width) * (apart / width));
    for (int at = 0; at < POINTS; at++) {
        for (int from = BL_MAX(at - reach, 0); from <= BL_MIN(at + reach, POINTS - 1); from++)
            rarity->density[at] += mass[from] * kernel[from < at ? at - from : from - at];
        peak = fmax(peak, rarity->density[at]);
    }
    for (int at = 0; at < POINTS; at++)
        rarity->density[at] /= peak;
    return peak > 0 || bl_fail(ctx, BALLAST_ERR_INPUT,
                               "no label has a positive weight, so none is rare; check {weight}");
}

double bl_rarity_at(const bl_rarity *rarity, double label)
{
    const double position = bl_rarity_position(rarity, label);
    const int below = BL_MIN((int)position, POINTS - 2);
    const double *round = rarity->density + below;
    const double density = round[0] + (position - below) * (round[1] - round[0]);
    return is_on_grid(rarity, label) && density * BL_MOST_RARITY > 1 ? 1 / density : BL_MOST_RARITY;
}
