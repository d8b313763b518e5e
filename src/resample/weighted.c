/* Rows drawn in proportion to their weights, by stratified sampling: the weights are laid end to
 * end, cut into one stretch per output row, and one point is drawn in each stretch. Each row's
 * expected count is exact, with far less noise than independent draws have. */
#include <math.h>

#include "core/collective.h"
#include "core/sum.h"
#include "resample/draw.h"
#include "resample/step.h"

static bool total_weight(bl_step *step, double *total)
{
    const bl_table *table = step->table;
    if (!table->weight)
        return bl_fail(step->ctx, BALLAST_ERR_INPUT,
                       "weighted needs the rows' weights; name them with --weight");
    int64_t negative = 0;
    for (int64_t row = 0; row < table->rows.count; row++)
        negative += table->weight[row] < 0;
    if (!bl_total(step->ctx, &negative, 1) ||
        !bl_sum_all(step->ctx, table->weight, table->rows.count, total))
        return false;
    if (negative > 0)
        return bl_fail(step->ctx, BALLAST_ERR_INPUT,
                       "negative weights (%lld of them) cannot be drawn in proportion; train with "
                       "the weights instead",
                       (long long)negative);
    if (!(*total > 0) || !isfinite(*total))
        return bl_fail(step->ctx, BALLAST_ERR_INPUT,
                       "the weights add up to %g, so no row can be drawn; check --weight", *total);
    return true;
}

/* How many of the points lie below `position`, counted in stretches. */
static int64_t points_below(bl_stream stream, double position)
{
    int64_t stretch = (int64_t)position;
    return stretch + (bl_random_uniform(stream, stretch, 0) < position - (double)stretch);
}

bool bl_sample_weighted(bl_step *step)
{
    const bl_table *table = step->table;
    double total = 0;
    int64_t *times = BL_NEW(step->pool, int64_t, table->rows.count);
    if (!times || !total_weight(step, &total))
        return false;

    /* Whole-number lengths make the running sum the same on any number of ranks. */
    double scale = bl_fixed_point_scale(1);
    int64_t length = 0;
    for (int64_t row = 0; row < table->rows.count; row++) {
        times[row] = (int64_t)(table->weight[row] / total * scale);
        length += times[row];
    }
    bl_layout line;
    if (!bl_number_items(step->ctx, length, &line))
        return false;

    double draws = (double)(step->settings->rows < 0 ? table->rows.total : step->settings->rows);
    bl_stream stream = bl_step_stream(step, "weighted.point", 0);
    int64_t end = line.first;
    int64_t before = points_below(stream, (double)end / (double)line.total * draws);
    for (int64_t row = 0; row < table->rows.count; row++) {
        end += times[row];
        times[row] = points_below(stream, (double)end / (double)line.total * draws) - before;
        before += times[row];
    }
    return bl_step_repeat(step, (bl_points){.table = table}, times);
}
