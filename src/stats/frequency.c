#include "stats/frequency.h"

#include <math.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/sum.h"
#include "table/classes.h"
#include "table/points.h"

bool bl_weights_are_counts(bl_context *ctx, const bl_table *table)
{
    int64_t others = 0;
    for (int64_t row = 0; table->weight && row < table->rows.count; row++)
        others += table->weight[row] < 0 || table->weight[row] != rint(table->weight[row]);
    return table->weight && bl_total_of(ctx, others) == 0;
}

bool bl_without_weightless_rows(bl_context *ctx, bl_pool *pool, const bl_table *table,
                                bl_table *out)
{
    BL_SCRATCH(scratch, ctx);
    *out = *table;
    if (!table->weight)
        return true;
    uint8_t *keep = BL_NEW(scratch, uint8_t, table->rows.count);
    int64_t kept = 0;
    for (int64_t row = 0; keep && row < table->rows.count; row++)
        kept += keep[row] = table->weight[row] != 0;
    return keep && bl_total(ctx, &kept, 1) &&
           (kept == table->rows.total || bl_table_filter(ctx, pool, table, keep, out));
}

/* How many of the points lie below `position`, counted in stretches. */
static int64_t points_below(bl_stream stream, double position)
{
    int64_t stretch = (int64_t)position;
    return stretch + (bl_random_uniform(stream, stretch, 0) < position - (double)stretch);
}

/* The weights are laid end to end and cut into one stretch per draw, with a point in each. */
int64_t *bl_count_draws(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_stream stream,
                        int64_t draws)
{
    const double total = bl_sum_all(ctx, table->weight, table->rows.count);
    if (!(total > 0) || !isfinite(total))
        return bl_fail_null(ctx, BALLAST_ERR_INPUT,
                            "the weights add up to %g, so no row can be drawn; check {weight}",
                            total);
    int64_t *times = BL_NEW(pool, int64_t, table->rows.count);
    if (!times)
        return NULL;
    /* Whole-number lengths make the running sum the same on any number of ranks. */
    const double scale = bl_fixed_point_scale(1);
    int64_t length = 0;
    for (int64_t row = 0; row < table->rows.count; row++) {
        times[row] = (int64_t)(table->weight[row] / total * scale);
        length += times[row];
    }
    bl_layout line;
    if (!bl_number_items(ctx, length, &line))
        return NULL;
    int64_t end = line.first;
    int64_t before = points_below(stream, (double)end / (double)line.total * (double)draws);
    for (int64_t row = 0; row < table->rows.count; row++) {
        end += times[row];
        times[row] =
            points_below(stream, (double)end / (double)line.total * (double)draws) - before;
        before += times[row];
    }
    return times;
}

int64_t *bl_list_draws(bl_context *ctx, bl_pool *pool, bl_layout rows, const int64_t *times,
                       bl_layout *layout)
{
    BL_SCRATCH(scratch, ctx);
    int64_t count = 0;
    for (int64_t row = 0; row < rows.count; row++)
        count += times[row];
    int64_t *ids = BL_NEW(scratch, int64_t, count);
    for (int64_t row = 0, at = 0; ids && row < rows.count; row++)
        for (int64_t i = 0; i < times[row]; i++)
            ids[at++] = rows.first + row;
    return ids ? bl_rebalance(ctx, pool, ids, count, sizeof *ids, layout) : NULL;
}

bool bl_draw_by_weight(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_stream stream,
                       int64_t draws, bl_table *out)
{
    BL_SCRATCH(scratch, ctx);
    bl_layout layout = {0};
    const int64_t *times = bl_count_draws(ctx, scratch, table, bl_substream(stream, 0), draws);
    const int64_t *listed = times ? bl_list_draws(ctx, scratch, table->rows, times, &layout) : NULL;
    int64_t *places = BL_NEW(scratch, int64_t, layout.count);
    int64_t *ids = BL_NEW(scratch, int64_t, layout.count);
    if (!listed || !places || !ids)
        return false;
    const bl_stream order = bl_substream(stream, 1);
    for (int64_t i = 0; i < layout.count; i++)
        places[i] = bl_random_permute(order, layout.first + i, layout.total);
    bl_table plain = *table;
    plain.weight = NULL;
    return bl_fetch(ctx, layout, listed, sizeof *listed, places, layout.count, ids) &&
           bl_table_take(ctx, pool, &plain, ids, layout.total, out);
}

double *bl_class_weights(bl_context *ctx, bl_pool *pool, const bl_table *table)
{
    BL_SCRATCH(scratch, ctx);
    double *totals = BL_NEW(pool, double, table->classes.count);
    bl_sum *sums = BL_NEW(scratch, bl_sum, table->classes.count);
    if (!totals || !sums || !bl_require_labels(ctx, table))
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row++)
        bl_sum_add(&sums[table->label[row]], bl_row_weight(table, row));
    return bl_sum_reduce(ctx, sums, table->classes.count, totals) ? totals : NULL;
}
