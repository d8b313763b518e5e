/* The margins of a target's rows, and the names of features and levels. */
#include <math.h>
#include <string.h>

#include "stats/frequency.h"
#include "stats/sum.h"
#include "table/classes.h"
#include "weigh/margins.h"
#include "weigh/weights.h"

const char *bl_feature_name(bl_pool *pool, const bl_table *table, int column)
{
    const char *name = table->column[column].name;
    return name ? name : bl_phrase(pool, "column %d", column);
}

const char *bl_level_name(bl_pool *pool, const bl_column *column, double value)
{
    const bl_classes *known = &column->categories;
    for (int i = 0; i < known->count; i++)
        if (value == (known->codes ? (double)known->codes[i] : i))
            return known->names[i];
    return bl_phrase(pool, "%.*g", value == rint(value) ? 17 : 7, value);
}

/* The column's distinct values, by their bits, are the classes of a table. */
static bool add_shares(bl_pool *pool, const bl_table *target, bl_margin margin, bl_margins *margins)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const int64_t rows = target->rows.count;
    int64_t *bits = BL_NEW(scratch, int64_t, rows);
    int32_t *label = BL_NEW(scratch, int32_t, rows);
    if (!bits || !label)
        return false;
    for (int64_t row = 0; row < rows; row++) {
        const double value = bl_value(target, row, margin.column);
        memcpy(&bits[row], &(double){isfinite(value) ? value + 0.0 : INFINITY}, sizeof *bits);
    }
    bl_table classed = *target;
    classed.label = label;
    if (!bl_classes_of_integers(ctx, scratch, bits, rows, &classed.classes, label))
        return bl_take_input_fault(scratch) &&
               bl_fail(ctx, BALLAST_ERR_INPUT,
                       "%s has too many categories to give each a share; leave it out",
                       margin.name);
    const double *total = bl_class_weights(ctx, scratch, &classed);
    const int64_t *values = bl_class_values(scratch, &classed.classes);
    margin.levels = BL_NEW(pool, bl_level, classed.classes.count);
    double sum = 0;
    for (int i = 0; bl_ok(ctx) && i < classed.classes.count; i++) {
        double value;
        memcpy(&value, &values[i], sizeof value);
        if (!isfinite(value) || !(total[i] > 0))
            continue;
        margin.levels[margin.count++] =
            (bl_level){bl_level_name(pool, &target->column[margin.column], value), value, total[i]};
        sum += total[i];
    }
    for (int i = 0; i < margin.count; i++)
        margin.levels[i].share /= sum;
    if (margin.count > 0)
        margins->each[margins->count++] = margin;
    return bl_ok(ctx);
}

/* For each column, the weighted sum of its finite values and then their weight; in pool. */
static double *sum_columns(bl_pool *pool, const bl_table *table)
{
    const int64_t count = 2 * (int64_t)table->columns;
    bl_sum *exact = BL_NEW(pool, bl_sum, count);
    double *sums = BL_NEW(pool, double, count);
    if (!exact || !sums)
        return NULL;
    for (int64_t first = 0; first < table->rows.count; first += BL_BLOCK_ROWS) {
        memset(sums, 0, (size_t)count * sizeof *sums);
        for (int64_t row = first; row < BL_MIN(first + BL_BLOCK_ROWS, table->rows.count); row++) {
            for (int64_t c = 0; c < table->columns; c++) {
                const double value = bl_value(table, row, (int)c);
                sums[2 * c] += isfinite(value) ? bl_row_weight(table, row) * value : 0;
                sums[2 * c + 1] += isfinite(value) ? bl_row_weight(table, row) : 0;
            }
        }
        bl_sum_add_each(exact, sums, count);
    }
    return bl_sum_reduce(pool->ctx, exact, count, sums) ? sums : NULL;
}

bool bl_margins_of_target(bl_context *ctx, bl_pool *pool, const bl_table *source,
                          const bl_table *target, bl_margins *margins)
{
    BL_SCRATCH(scratch, ctx);
    *margins = (bl_margins){0, BL_NEW(pool, bl_margin, target->columns), .of_target = true};
    const double *sums = margins->each ? sum_columns(scratch, target) : NULL;
    for (int c = 0; sums && c < target->columns; c++, sums += 2) {
        const bl_margin margin = {c, bl_feature_name(pool, source, c), .mean = sums[0] / sums[1]};
        if (!(sums[1] > 0))
            bl_warn(ctx, "%s has no values in the target, and so no margin", margin.name);
        else if (!source->column[c].categorical && !target->column[c].categorical)
            margins->each[margins->count++] = margin;
        else if (!add_shares(pool, target, margin, margins))
            return false;
    }
    return bl_ok(ctx);
}

bool bl_balance_factors(bl_context *ctx, const bl_table *source, const bl_table *target,
                        double *factor, double *max_gap)
{
    BL_SCRATCH(scratch, ctx);
    double *weight = BL_NEW(scratch, double, source->rows.count);
    if (!weight)
        return false;
    for (int64_t row = 0; row < source->rows.count; row++)
        weight[row] = factor[row] * bl_row_weight(source, row);
    bl_table weighted = *source;
    weighted.weight = weight;
    bl_margins margins;
    bl_margin_fit fit;
    if (!bl_require_weight(ctx, &weighted, "weighted source") ||
        !bl_margins_of_target(ctx, scratch, source, target, &margins) ||
        !bl_meet_margins(ctx, scratch, &weighted, &margins, (bl_bounds){0, INFINITY}, NULL, &fit))
        return false;
    for (int64_t row = 0; row < source->rows.count; row++)
        factor[row] *= fit.factor[row];
    *max_gap = fit.max_gap;
    return true;
}
