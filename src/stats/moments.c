#include "stats/moments.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "kernel/columns.h"
#include "stats/fences.h"
#include "stats/sum.h"

/* Values beyond the fences are left out only where they widen the sd by more than this. */
static const double HARMFUL_WIDENING = 1.25;

typedef struct column_pass {
    const bl_table *tables[2];
    int columns;
    bl_moments *moments;
    double *finite; /* whole numbers, so their sum is exact */
    double *unit;   /* a power of two that keeps squares in range */
    double *block;
    bl_sum *sums;
    bool fenced;  /* the moments' fences apply */
    double *work; /* for bl_fenced_block */
} column_pass;

bl_cells bl_fenced_block(const bl_table *table, int64_t row, const bl_moments *fences, double *work)
{
    const int64_t count = BL_MIN(BL_BLOCK_ROWS, table->rows.count - row);
    if (!fences)
        return bl_cells_of(table, row, count, (float *)work);
    bl_table_rows(table, row, count, work);
    for (double *cell = work; cell < work + count * table->columns;)
        for (int j = 0; j < table->columns; j++, cell++)
            *cell = bl_is_gross(fences, j, *cell) ? (double)NAN : *cell;
    return (bl_cells){work, false, count, table->columns};
}

static bool sum_blocks(bl_context *ctx, const column_pass *pass, bool squares, double *totals)
{
    memset(pass->sums, 0, (size_t)pass->columns * sizeof *pass->sums);
    for (int t = 0; t < 2 && pass->tables[t]; t++) {
        const bl_table *table = pass->tables[t];
        for (int64_t row = 0; row < table->rows.count; row += BL_BLOCK_ROWS) {
            const bl_cells cells =
                bl_fenced_block(table, row, pass->fenced ? pass->moments : NULL, pass->work);
            memset(pass->block, 0, (size_t)pass->columns * sizeof *pass->block);
            if (squares)
                ctx->kernels->columns->add_squares(cells, pass->moments->mean, pass->unit,
                                                   pass->block);
            else
                ctx->kernels->columns->add_values(cells, pass->block, pass->finite,
                                                  pass->moments->min, pass->moments->max);
            bl_sum_add_each(pass->sums, pass->block, pass->columns);
        }
    }
    return bl_sum_reduce(ctx, pass->sums, pass->columns, totals);
}

static bool find_means(bl_context *ctx, const column_pass *pass)
{
    bl_moments *moments = pass->moments;
    for (int c = 0; c < pass->columns; c++) {
        moments->min[c] = INFINITY;
        moments->max[c] = -INFINITY;
    }
    if (!sum_blocks(ctx, pass, false, moments->mean) ||
        !bl_allreduce(ctx, moments->min, pass->columns, BL_MIN_DOUBLE) ||
        !bl_allreduce(ctx, moments->max, pass->columns, BL_MAX_DOUBLE))
        return false;
    memset(pass->sums, 0, (size_t)pass->columns * sizeof *pass->sums);
    bl_sum_add_each(pass->sums, pass->finite, pass->columns);
    if (!bl_sum_reduce(ctx, pass->sums, pass->columns, pass->finite))
        return false;

    for (int c = 0; c < pass->columns; c++) {
        /* Which of -0 and 0 wins a minimum depends on the ranks; adding 0 settles it. */
        double min = pass->finite[c] > 0 ? moments->min[c] + 0.0 : 0.0;
        double max = pass->finite[c] > 0 ? moments->max[c] + 0.0 : 0.0;
        moments->min[c] = min;
        moments->max[c] = max;
        moments->mean[c] = min == max ? min : moments->mean[c] / pass->finite[c];
        if (!isfinite(moments->mean[c]) || !isfinite(max - min)) {
            BL_SCRATCH(scratch, ctx);
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s reaches %g, too large to add up; if that marks missing values store "
                           "them as NaN, or leave the column out with {exclude}",
                           bl_describe_column(scratch, pass->tables[0], c), BL_MAX(max, -min));
        }
        int exponent = 0;
        frexp(max - min, &exponent);
        pass->unit[c] = ldexp(1.0, BL_MIN(-exponent, 1000));
    }
    return true;
}

static bool new_moments(bl_pool *pool, int columns, bl_moments *moments)
{
    double **arrays[] = {&moments->mean, &moments->sd,   &moments->min,       &moments->max,
                         &moments->low,  &moments->high, &moments->inverse_sd};
    for (int i = 0; i < BL_COUNT(arrays); i++)
        *arrays[i] = BL_NEW(pool, double, columns);
    return bl_ok(pool->ctx);
}

static bool measure(bl_context *ctx, const bl_table *table, const bl_table *other, bool fenced,
                    bl_moments *moments)
{
    BL_SCRATCH(scratch, ctx);
    const int columns = table->columns;
    const bool copies = fenced || bl_holds_bytes(table) || (other && bl_holds_bytes(other));
    column_pass pass = {.tables = {table, other},
                        .columns = columns,
                        .moments = moments,
                        .finite = BL_NEW(scratch, double, columns),
                        .unit = BL_NEW(scratch, double, columns),
                        .block = BL_NEW(scratch, double, columns),
                        .sums = BL_NEW(scratch, bl_sum, columns),
                        .fenced = fenced,
                        .work =
                            BL_NEW(scratch, double, copies ? (int64_t)columns *BL_BLOCK_ROWS : 0)};
    if (!bl_ok(ctx) || !find_means(ctx, &pass) || !sum_blocks(ctx, &pass, true, moments->sd))
        return false;
    for (int c = 0; c < columns; c++) {
        bool varies = moments->min[c] < moments->max[c];
        moments->sd[c] = varies ? sqrt(moments->sd[c] / pass.finite[c]) / pass.unit[c] : 0.0;
        moments->inverse_sd[c] = isnormal(moments->sd[c]) ? 1.0 / moments->sd[c] : 0.0;
    }
    return true;
}

bool bl_has_gross_value(const bl_moments *moments, const bl_table *table, int64_t row)
{
    for (int c = 0; c < table->columns; c++)
        if (bl_is_gross(moments, c, bl_value(table, row, c)))
            return true;
    return false;
}

bool bl_moments_of(bl_context *ctx, bl_pool *pool, const bl_table *table, const bl_table *other,
                   bl_moments *moments)
{
    BL_SCRATCH(scratch, ctx);
    bl_moments bulk;
    if (!new_moments(pool, table->columns, moments) ||
        !new_moments(scratch, table->columns, &bulk) ||
        !measure(ctx, table, other, false, moments) ||
        !bl_find_fences(ctx, table, other, bulk.low, bulk.high))
        return false;
    bool suspect = false;
    for (int c = 0; c < table->columns; c++) {
        suspect |= bl_is_gross(&bulk, c, moments->min[c]) || bl_is_gross(&bulk, c, moments->max[c]);
        moments->low[c] = -HUGE_VAL;
        moments->high[c] = HUGE_VAL;
    }
    if (suspect && !measure(ctx, table, other, true, &bulk))
        return false;
    for (int c = 0; suspect && c < table->columns; c++) {
        if (moments->sd[c] <= HARMFUL_WIDENING * bulk.sd[c])
            continue;
        moments->mean[c] = bulk.mean[c];
        moments->sd[c] = bulk.sd[c];
        moments->inverse_sd[c] = bulk.inverse_sd[c];
        moments->min[c] = bulk.min[c];
        moments->max[c] = bulk.max[c];
        moments->low[c] = bulk.low[c];
        moments->high[c] = bulk.high[c];
    }
    return true;
}

bool bl_all_whole(bl_context *ctx, const bl_table *table)
{
    int64_t fractions = 0;
    for (int64_t row = 0; row < table->rows.count && fractions == 0; row++)
        for (int c = 0; c < table->columns; c++)
            fractions += bl_value(table, row, c) > floor(bl_value(table, row, c));
    return bl_total_of(ctx, fractions) == 0;
}
