#include <math.h>

#include "kernel/balance.h"
#include "stats/moments.h"
#include "stats/sample.h"
#include "stats/sum.h"
#include "weigh/balance.h"

/* A column whose sd is this much wider than in a sample may hold gross outliers. */
static const double SUSPECT_WIDENING = 1.25;

/* Moments are taken about a row of the table, so that neither a large offset nor a constant column
 * leaves rounding errors behind. */
static double *first_row(bl_pool *pool, const bl_table *table, const bl_moments *fences)
{
    bl_table first;
    double *origin = BL_NEW(pool, double, table->columns);
    if (!origin || !bl_share_rows(pool, table, &(int64_t){0}, 1, &first))
        return NULL;
    for (int j = 0; j < table->columns; j++) {
        const double value = bl_value(&first, 0, j);
        origin[j] = isfinite(value) && !bl_is_gross(fences, j, value) ? value : fences->mean[j];
    }
    return origin;
}

/* For each of the sets of weights, BL_MOMENT_ORDERS rows of sums; in pool, or NULL on failure. */
static double *sum_moments(bl_context *ctx, bl_pool *pool, const bl_table *table,
                           const bl_moments *fences, const double *origin,
                           const double *const *weights, int sets)
{
    const int64_t size = (int64_t)BL_MOMENT_ORDERS * table->columns;
    double *block = BL_NEW(pool, double, sets *size);
    bl_sum *sums = BL_NEW(pool, bl_sum, sets * size);
    const bool copies = fences || bl_holds_bytes(table);
    double *work = BL_NEW(pool, double, copies ? (int64_t)BL_BLOCK_ROWS * table->columns : 0);
    if (!origin || !block || !sums || !work)
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row += BL_BLOCK_ROWS) {
        const bl_cells cells = bl_fenced_block(table, row, fences, work);
        for (int s = 0; s < sets; s++)
            ctx->kernels->balance->moments(cells, weights[s] ? weights[s] + row : NULL, origin,
                                           block + s * size);
        bl_sum_add_each(sums, block, sets * size);
    }
    return bl_sum_reduce(ctx, sums, sets * size, block) ? block : NULL;
}

static double moment(const double *sums, int64_t columns, int order, int column)
{
    return sums[order * columns + column] / sums[column];
}

static double variance(const double *sums, int columns, int column)
{
    const double mean = moment(sums, columns, 1, column);
    return moment(sums, columns, 2, column) - mean * mean;
}

/* Leaves out the gross outliers of `known` if fenced, and else sets *suspect if there may be some.
 */
static bool measure_gaps(bl_context *ctx, const bl_table sides[BL_SIDES], const double *after,
                         const bl_moments *known, bool fenced, bl_mean_gap *gaps, bool *suspect)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *source = &sides[BL_SOURCE], *target = &sides[BL_TARGET];
    const bl_moments *fences = fenced ? known : NULL;
    const int n = source->columns;
    const double *weights[] = {source->weight, after ? after : source->weight};
    const double *from = first_row(scratch, source, known), *to = first_row(scratch, target, known);
    const double *before = sum_moments(ctx, scratch, source, fences, from, weights, 2);
    const double *goal = sum_moments(ctx, scratch, target, fences, to, &target->weight, 1);
    if (!before || !goal)
        return false;
    for (int j = 0; j < n; j++) {
        const double sd = sqrt((variance(before, n, j) + variance(goal, n, j)) / 2);
        *suspect |= !(sd <= SUSPECT_WIDENING * known->sd[j]);
        double smd[2];
        for (int64_t s = 0; s < 2; s++) {
            const double gap = from[j] - to[j] - moment(goal, n, 1, j) +
                               moment(before + s * BL_MOMENT_ORDERS * n, n, 1, j);
            smd[s] = gap == 0 ? 0 : gap / sd;
        }
        gaps[j] =
            source->column[j].categorical ? (bl_mean_gap){NAN, NAN} : (bl_mean_gap){smd[0], smd[1]};
    }
    return true;
}

bl_mean_gap *bl_mean_gaps(bl_context *ctx, bl_pool *pool, const bl_table sides[BL_SIDES],
                          const bl_table sample[BL_SIDES], const double *after)
{
    BL_SCRATCH(scratch, ctx);
    bl_mean_gap *gaps = BL_NEW(pool, bl_mean_gap, sides->columns);
    bl_moments known;
    bool suspect = false;
    return gaps && bl_moments_of(ctx, scratch, &sample[BL_SOURCE], &sample[BL_TARGET], &known) &&
                   measure_gaps(ctx, sides, after, &known, false, gaps, &suspect) &&
                   (!suspect ||
                    (bl_moments_of(ctx, scratch, &sides[BL_SOURCE], &sides[BL_TARGET], &known) &&
                     measure_gaps(ctx, sides, after, &known, true, gaps, &suspect)))
               ? gaps
               : NULL;
}
