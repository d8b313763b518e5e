#include "stats/sample.h"

#include <math.h>

#include "comm/exchange.h"
#include "stats/sum.h"

static double absolute_total(bl_context *ctx, const bl_table *table)
{
    bl_sum sum = {0};
    for (int64_t first = 0; first < table->rows.count; first += BL_BLOCK_ROWS) {
        double block = 0;
        for (int64_t row = first; row < BL_MIN(first + BL_BLOCK_ROWS, table->rows.count); row++)
            block += fabs(bl_row_weight(table, row));
        bl_sum_add(&sum, block);
    }
    return bl_sum_total(ctx, sum);
}

typedef struct inclusion {
    double per_weight; /* the chance of a row of weight 1 */
    const double *boost;
} inclusion;

static double chance_of(inclusion rule, const bl_table *table, int64_t row)
{
    const double boost = rule.boost ? rule.boost[table->label[row]] : 1;
    return BL_MIN(rule.per_weight * fabs(bl_row_weight(table, row)) * boost, 1);
}

static int64_t *draw_by_chance(bl_pool *pool, const bl_table *table, bl_stream stream,
                               inclusion rule, bl_layout *layout)
{
    BL_SCRATCH(scratch, pool->ctx);
    int64_t *drawn = BL_NEW(scratch, int64_t, table->rows.count), count = 0;
    for (int64_t row = 0; drawn && row < table->rows.count; row++)
        if (bl_random_uniform(stream, table->rows.first + row, 0) < chance_of(rule, table, row))
            drawn[count++] = table->rows.first + row;
    return drawn ? bl_rebalance(pool->ctx, pool, drawn, count, sizeof *drawn, layout) : NULL;
}

static int64_t *draw_evenly(bl_pool *pool, bl_stream stream, bl_layout sample, int64_t total)
{
    int64_t *ids = BL_NEW(pool, int64_t, sample.count);
    for (int64_t i = 0; ids && i < sample.count; i++) {
        const int64_t place = sample.first + i;
        ids[i] = sample.total == total ? place : bl_random_permute(stream, place, total);
    }
    return ids;
}

bool bl_sample_by_weight(bl_context *ctx, bl_pool *pool, const bl_table *table, uint64_t seed,
                         int64_t rows, const double *boost, bl_table *out, const int64_t **ids)
{
    const bl_table whole = *table;
    *out = whole;
    if (ids)
        *ids = NULL;
    if (whole.rows.total <= rows)
        return true;
    const bl_stream stream = bl_stream_for(seed, "table.sample");
    const bool even = !whole.weight && !boost;
    bl_layout layout = bl_layout_of(ctx, rows);
    const double total = even ? 0 : absolute_total(ctx, &whole);
    const inclusion rule = {total > 0 ? (double)rows / total : 0, boost};
    const int64_t *drawn = even ? draw_evenly(pool, stream, layout, whole.rows.total)
                                : draw_by_chance(pool, &whole, stream, rule, &layout);
    if (!drawn || !bl_table_take(ctx, pool, &whole, drawn, layout.total, out))
        return false;
    if (ids)
        *ids = drawn;
    if (even)
        return true;
    const double kept = (double)layout.total / (double)whole.rows.total;
    double *weight = BL_NEW(pool, double, layout.count);
    for (int64_t row = 0; weight && row < layout.count; row++)
        weight[row] = bl_row_weight(out, row) / chance_of(rule, out, row) * kept;
    out->weight = weight;
    return weight != NULL;
}

bool bl_share_rows(bl_pool *pool, const bl_table *table, const int64_t *ids, int64_t rows,
                   bl_table *out)
{
    void *values = bl_alloc(pool, rows, bl_row_bytes(table));
    *out = (bl_table){.rows = {.total = rows, .count = rows},
                      .columns = table->columns,
                      .type = table->type,
                      .values = values,
                      .column = table->column};
    return ids && values &&
           bl_fetch_shared(pool->ctx, table->rows, table->values, bl_row_bytes(table), ids, rows,
                           values);
}

bool bl_share_sample(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_stream stream,
                     int64_t rows, bl_table *out)
{
    BL_SCRATCH(scratch, ctx);
    rows = BL_MIN(rows, table->rows.total);
    const int64_t *ids =
        draw_evenly(scratch, stream, (bl_layout){rows, 0, rows}, table->rows.total);
    return bl_share_rows(pool, table, ids, rows, out);
}

int64_t bl_sort_shared_column(bl_context *ctx, const bl_table *tables, int count, int column,
                              bl_keyed *sorted)
{
    int64_t finite = 0;
    for (const bl_table *table = tables; table < tables + count; table++) {
        for (int64_t row = 0; row < table->rows.count; row++) {
            const double value = bl_value(table, row, column);
            sorted[finite] = (bl_keyed){bl_key_of_double(value), finite};
            finite += isfinite(value) != 0;
        }
    }
    return bl_sort_local(ctx, sorted, finite) ? finite : -1;
}
