/* The rows that one member is fitted on, and their weights. */
#include <math.h>

#include "comm/collective.h"
#include "ensemble/ensemble.h"
#include "stats/frequency.h"
#include "stats/sort.h"
#include "stats/sum.h"

/* Gives each eligible row its place in a shuffle of its class, counted from 0.5, and the others 0.
 */
static bool shuffle_classes(const bl_builder *builder, const bl_table *table,
                            const uint8_t *eligible, double *place, int64_t *total)
{
    bl_context *ctx = builder->ctx;
    BL_SCRATCH(scratch, ctx);
    const int classes = table->classes.count;
    int64_t *next = BL_NEW(scratch, int64_t, classes);
    bl_stream *order = BL_NEW(scratch, bl_stream, classes);
    if (!next || !order)
        return false;
    for (int64_t row = 0; row < table->rows.count; row++)
        total[table->label[row]] += !eligible || eligible[row];
    for (int j = 0; j < classes; j++) {
        next[j] = total[j];
        order[j] = bl_substream(bl_stream_for(bl_member_seed(builder), "ensemble.draw"), j);
    }
    if (!bl_total(ctx, total, classes) || !bl_total_before(ctx, next, classes))
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        const int j = table->label[row];
        const bool candidate = !eligible || eligible[row];
        place[row] = candidate ? (double)bl_random_permute(order[j], next[j]++, total[j]) + 0.5 : 0;
    }
    return true;
}

/* Priority sampling: the rows with the least place / |weight| are drawn, and each is raised to the
 * weight at which it would just have been certain. So every row's expected weight is its own, and a
 * heavy row takes one place only. `drawn` holds the places on entry. */
static bool draw_by_priority(bl_context *ctx, const bl_table *table, int label, int64_t total,
                             int64_t wanted, double *drawn)
{
    BL_SCRATCH(scratch, ctx);
    bl_keyed *entries = BL_NEW(scratch, bl_keyed, table->rows.count);
    if (!entries)
        return false;
    int64_t count = 0;
    for (int64_t row = 0; row < table->rows.count; row++)
        if (table->label[row] == label && drawn[row] > 0)
            entries[count++] = (bl_keyed){bl_key_of_double(drawn[row] / fabs(table->weight[row])),
                                          table->rows.first + row};
    bl_keyed limit = {UINT64_MAX, 0};
    if (wanted < total && !bl_select(ctx, entries, count, wanted, &limit))
        return false;
    const double certain = wanted < total ? (double)total / bl_double_of_key(limit.key) : 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = entries[i].id - table->rows.first;
        const double weight = table->weight[row];
        drawn[row] =
            bl_keyed_less(entries[i], limit) ? copysign(BL_MAX(fabs(weight), certain), weight) : 0;
    }
    return true;
}

bool bl_draw_balanced(const bl_builder *builder, const bl_table *table, const uint8_t *eligible,
                      double *drawn)
{
    BL_SCRATCH(scratch, builder->ctx);
    int64_t *total = BL_NEW(scratch, int64_t, table->classes.count);
    if (!total || !shuffle_classes(builder, table, eligible, drawn, total))
        return false;
    for (int64_t row = 0; !table->weight && row < table->rows.count; row++)
        drawn[row] = drawn[row] > 0 && drawn[row] < (double)builder->plan[table->label[row]].drawn;
    for (int j = 0; table->weight && j < table->classes.count; j++)
        if (!draw_by_priority(builder->ctx, table, j, total[j], builder->plan[j].drawn, drawn))
            return false;
    return true;
}

bool bl_take_drawn(bl_context *ctx, bl_pool *pool, const bl_table *table, const double *drawn,
                   bl_table *rows)
{
    bl_table weighted = *table;
    weighted.weight = drawn;
    return bl_without_weightless_rows(ctx, pool, &weighted, rows);
}

bl_signed_weight *bl_signed_class_weights(bl_context *ctx, bl_pool *pool, const bl_table *table,
                                          const uint8_t *among)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t classes = table->classes.count;
    bl_sum *sums = BL_NEW(scratch, bl_sum, 2 * classes);
    bl_signed_weight *weights = BL_NEW(pool, bl_signed_weight, classes);
    if (!sums || !weights)
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row++) {
        const double weight = bl_row_weight(table, row);
        if (!among || among[row])
            bl_sum_add(&sums[2 * table->label[row] + (weight < 0)], fabs(weight));
    }
    if (!bl_sum_reduce(ctx, sums, 2 * classes, NULL))
        return NULL;
    for (int64_t j = 0; j < classes; j++)
        weights[j] = (bl_signed_weight){bl_sum_value(&sums[2 * j]), bl_sum_value(&sums[2 * j + 1])};
    return weights;
}

bool bl_balance_classes(const bl_builder *builder, bl_pool *pool, bl_table *rows)
{
    BL_SCRATCH(scratch, builder->ctx);
    const int classes = rows->classes.count;
    bl_signed_weight *factor = bl_signed_class_weights(builder->ctx, scratch, rows, NULL);
    double *weight = BL_NEW(pool, double, rows->rows.count);
    if (!factor || !weight)
        return false;
    for (int j = 0; j < classes; j++) {
        const bl_signed_weight all = builder->plan[j].weight, own = factor[j];
        if (own.positive == 0) {
            factor[j] = (bl_signed_weight){0, 0};
            continue;
        }
        /* Among a few rows the negative weights may happen to outweigh the others. */
        const double most = own.positive * (1 + all.negative / all.positive) / 2;
        const double negative = BL_MIN(own.negative, most);
        const double scale = builder->shares[j] / (own.positive - negative);
        factor[j] = (bl_signed_weight){scale, negative > 0 ? scale * negative / own.negative : 0};
    }
    for (int64_t row = 0; row < rows->rows.count; row++) {
        const bl_signed_weight scale = factor[rows->label[row]];
        weight[row] = rows->weight[row] * (rows->weight[row] < 0 ? scale.negative : scale.positive);
    }
    rows->weight = weight;
    return true;
}
