#include "diagnose/loss_split.h"

#include <math.h>

double *bl_shared_factors(bl_pool *pool, int side, const double *ratio, int64_t rows)
{
    double *factor = BL_NEW(pool, double, rows);
    for (int64_t row = 0; factor && row < rows; row++)
        factor[row] = (side == BL_SOURCE ? ratio[row] : 1) / (1 + ratio[row]);
    return factor;
}

typedef struct side_losses {
    bl_figure own, shared;
    bl_figure step; /* shared - own */
} side_losses;

static bool measure_side(bl_context *ctx, const bl_table *table, int side, const double *ratio,
                         const double *loss, side_losses *out)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t rows = table->rows.count;
    const double *factor = bl_shared_factors(scratch, side, ratio, rows);
    double *influence = BL_NEW(scratch, double, rows);
    if (!factor || !influence)
        return false;
    out->own = bl_weighted_mean(ctx, table, NULL, loss);
    out->shared = bl_weighted_mean(ctx, table, factor, loss);
    const bl_figure mean_factor = bl_weighted_mean(ctx, table, NULL, factor);
    /* Both means come from the same rows, so their errors largely cancel. */
    for (int64_t row = 0; row < rows; row++)
        influence[row] = factor[row] / mean_factor.value * (loss[row] - out->shared.value) -
                         (loss[row] - out->own.value);
    out->step = bl_weighted_mean(ctx, table, NULL, influence);
    out->step.value = out->shared.value - out->own.value;
    return bl_ok(ctx);
}

static bl_figure difference(bl_figure a, bl_figure b)
{
    return (bl_figure){a.value - b.value, sqrt(a.se * a.se + b.se * b.se)};
}

bool bl_split_loss(bl_context *ctx, const bl_table sides[BL_SIDES], double *const ratio[BL_SIDES],
                   double *const loss[BL_SIDES], bl_loss_split *split)
{
    side_losses losses[BL_SIDES];
    for (int side = 0; side < BL_SIDES; side++)
        if (!measure_side(ctx, &sides[side], side, ratio[side], loss[side], &losses[side]))
            return false;
    const side_losses source = losses[BL_SOURCE], target = losses[BL_TARGET];
    *split = (bl_loss_split){.mean = {source.own, target.own},
                             .change = difference(target.own, source.own),
                             .x = difference(source.step, target.step),
                             .y_given_x = difference(target.shared, source.shared),
                             .source_to_shared = source.step,
                             .shared_to_target = {-target.step.value, target.step.se}};
    return true;
}
