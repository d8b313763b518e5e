/* Rows drawn in proportion to their weights, by stratified sampling. Each row's expected count is
 * exact, with far less noise than independent draws have. */
#include "comm/collective.h"
#include "resample/draw.h"
#include "resample/step.h"
#include "stats/frequency.h"

static bool run(bl_step *step)
{
    const bl_table *table = step->table;
    if (!table->weight)
        return bl_fail(step->ctx, BALLAST_ERR_INPUT,
                       "weighted needs the rows' weights; name them with {weight}");
    int64_t negative = 0;
    for (int64_t row = 0; row < table->rows.count; row++)
        negative += table->weight[row] < 0;
    negative = bl_total_of(step->ctx, negative);
    if (negative > 0)
        return bl_fail(step->ctx, BALLAST_ERR_INPUT,
                       "negative weights (%lld of them) cannot be drawn in proportion; train with "
                       "the weights instead",
                       (long long)negative);
    const int64_t rows = (int64_t)bl_step_setting(step->settings, "rows");
    int64_t *times =
        bl_count_draws(step->ctx, step->pool, table, bl_step_stream(step, "weighted.point", 0),
                       rows < 0 ? table->rows.total : rows);
    return times && bl_step_repeat(step, (bl_points){.table = table}, times);
}

const bl_sampler bl_weighted_sampler = {
    {"weighted", BALLAST_WEIGHTED_SAMPLER, "draw rows in proportion to their weights",
     BALLAST_NEEDS_WEIGHTS,
     BL_OPTIONS(BL_OWN(BL_INTEGER_OPTION("rows", "auto", 1, BL_MAX_DRAWS,
                                         "rows to draw; auto is as many as it is given",
                                         .words = "auto")))},
    .run = run};
