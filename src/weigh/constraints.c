#include "weigh/constraints.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "kernel/dense.h"
#include "linalg/moments.h"
#include "stats/sum.h"

/* The cells' products are summed in panels of about so many entries, which is all that a rank holds
 * beside its part of the matrix. */
enum { PANEL_ENTRIES = 1 << 20 };

/* Equal weights round alike, so a cell's sum keeps these further digits of each. */
static const double FINE_UNITS = 0x1p24;

static inline double deviation(const bl_constraints *constraints, int64_t row, int mean)
{
    const double value = bl_value(constraints->table, row, constraints->column[mean]);
    return isfinite(value) ? value - constraints->centre[mean] : 0;
}

bool bl_constraint_sums_create(bl_pool *pool, const bl_constraints *constraints,
                               bl_constraint_sums *sums)
{
    *sums = (bl_constraint_sums){
        BL_NEW(pool, double, constraints->count), BL_NEW(pool, double, constraints->means),
        BL_NEW(pool, double, constraints->means), BL_NEW(pool, double, constraints->means)};
    return bl_ok(pool->ctx);
}

static bool sum_means(bl_context *ctx, const bl_constraints *constraints, const double *weight,
                      bl_constraint_sums *sums)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t means = constraints->means, count = 4 * means + 1;
    const int64_t rows = constraints->table->rows.count;
    bl_sum *exact = BL_NEW(scratch, bl_sum, count);
    double *block = BL_NEW(scratch, double, count);
    if (!exact || !block)
        return false;
    for (int64_t first = 0; first < rows; first += BL_BLOCK_ROWS) {
        memset(block, 0, (size_t)count * sizeof *block);
        double total = 0;
        for (int64_t row = first; row < BL_MIN(first + BL_BLOCK_ROWS, rows); row++) {
            total += fabs(weight[row]);
            for (int j = 0; j < means; j++) {
                const double x = deviation(constraints, row, j), term = weight[row] * x;
                block[j] += term;
                block[means + j] += fabs(term);
                block[2 * means + j] += fabs(term * x);
                block[3 * means + j] +=
                    isfinite(bl_value(constraints->table, row, constraints->column[j]))
                        ? weight[row]
                        : 0;
            }
        }
        block[4 * means] = total;
        bl_sum_add_each(exact, block, count);
    }
    if (!bl_sum_reduce(ctx, exact, count, block))
        return false;
    memcpy(sums->plain, block, (size_t)means * sizeof *block);
    memcpy(sums->absolute, block + means, (size_t)means * sizeof *block);
    memcpy(sums->squares, block + 2 * means, (size_t)means * sizeof *block);
    memcpy(sums->present, block + 3 * means, (size_t)means * sizeof *block);
    sums->weight = block[4 * means];
    return true;
}

bool bl_sum_constraints(bl_context *ctx, const bl_constraints *constraints, const double *weight,
                        bl_constraint_sums *sums)
{
    BL_SCRATCH(scratch, ctx);
    int64_t(*totals)[2] = bl_alloc(scratch, constraints->count, sizeof *totals);
    if (!totals || !sum_means(ctx, constraints, weight, sums))
        return false;
    const double scale = bl_fixed_point_scale(sums->weight);
    const int groups = constraints->groups;
    const int64_t rows = constraints->table->rows.count;
    const uint16_t *cell = constraints->cell;
    for (int64_t row = 0; row < rows; row++, cell += groups) {
        const double units = weight[row] * scale;
        const int64_t whole = (int64_t)units;
        const int64_t fine = (int64_t)((units - (double)whole) * FINE_UNITS);
        for (int g = 0; g < groups; g++) {
            totals[cell[g]][0] += whole;
            totals[cell[g]][1] += fine;
        }
    }
    if (!bl_total(ctx, *totals, 2 * (int64_t)constraints->count))
        return false;
    for (int j = constraints->means; j < constraints->count; j++)
        sums->plain[j] = ((double)totals[j][0] + (double)totals[j][1] / FINE_UNITS) / scale;
    return true;
}

void bl_apply_constraints(const bl_constraints *constraints, const double *coefficients,
                          double *out)
{
    const uint16_t *cell = constraints->cell;
    for (int64_t row = 0; row < constraints->table->rows.count; row++) {
        double sum = 0;
        for (int j = 0; j < constraints->means; j++)
            sum += coefficients[j] * deviation(constraints, row, j);
        for (int g = 0; g < constraints->groups; g++)
            sum += coefficients[*cell++];
        out[row] = sum;
    }
}

typedef struct products {
    const bl_constraints *constraints;
    const double *weight, *scale;
    double unit;    /* of the fixed point */
    double *values; /* room for a block's deviations */
} products;

static int fill_deviations(void *user, int64_t block, int length, double *weights)
{
    const products *sum = user;
    const bl_constraints *constraints = sum->constraints;
    const int64_t first = block * BL_BLOCK_ROWS;
    int count = 0;
    for (int64_t row = first; row < BL_MIN(first + BL_BLOCK_ROWS, constraints->table->rows.count);
         row++) {
        if (sum->weight[row] == 0)
            continue;
        double *values = sum->values + (int64_t)count * length;
        for (int j = 0; j < length; j++)
            values[j] = j < constraints->means ? deviation(constraints, row, j) * sum->scale[j] : 0;
        weights[count++] = sum->weight[row];
    }
    return count;
}

static bool multiply_means(bl_context *ctx, products *sum, double bound, const bl_matrix *matrix)
{
    BL_SCRATCH(scratch, ctx);
    const bl_moment_rows rows = {bl_divide_up(sum->constraints->table->rows.count, BL_BLOCK_ROWS),
                                 fill_deviations, sum->values, sum};
    bl_moments moments;
    return bl_moments_create(scratch, sum->constraints->means, bound, &moments) &&
           bl_moments_sum(ctx, &rows, &moments) && bl_moments_unpack(&moments, 1, matrix);
}

/* The lower triangle's rows from top to before end, each with `end` entries. */
typedef struct panel {
    int top, end;
    int64_t *entries;
} panel;

static void sum_panel(const bl_context *ctx, const products *sum, panel part)
{
    const bl_constraints *constraints = sum->constraints;
    const int means = constraints->means, groups = constraints->groups;
    int from = 0, to = groups;
    while (constraints->first[from + 1] <= part.top)
        from++;
    while (constraints->first[to - 1] >= part.end)
        to--;
    const int64_t rows = constraints->table->rows.count;
    const uint16_t *cell = constraints->cell;
    for (int64_t row = 0; row < rows; row++, cell += groups) {
        const double units = sum->weight[row] * sum->unit;
        const int64_t whole = (int64_t)units;
        for (int j = 0; j < means; j++)
            sum->values[j] = units * deviation(constraints, row, j) * sum->scale[j];
        for (int g = from; g < to; g++) {
            if (cell[g] < part.top || cell[g] >= part.end)
                continue;
            int64_t *line = part.entries + (int64_t)(cell[g] - part.top) * part.end;
            for (int other = 0; other <= g; other++)
                line[cell[other]] += whole;
            if (means > 0)
                ctx->kernels->dense->add_rounded(line, sum->values, means);
        }
    }
}

/* Takes this rank's entries of the panel and of its mirror image. */
static void store_panel(const products *sum, panel part, const bl_matrix *matrix)
{
    for (int i = 0; i < matrix->rows.count && matrix->rows.index[i] < part.end; i++) {
        double *line = matrix->values + (int64_t)i * matrix->columns.count;
        for (int j = 0; j < matrix->columns.count && matrix->columns.index[j] < part.end; j++) {
            const int row = BL_MAX(matrix->rows.index[i], matrix->columns.index[j]);
            const int column = BL_MIN(matrix->rows.index[i], matrix->columns.index[j]);
            if (row >= part.top)
                line[j] = (double)part.entries[(int64_t)(row - part.top) * part.end + column] /
                          sum->unit * sum->scale[row] *
                          (column < sum->constraints->means ? 1 : sum->scale[column]);
        }
    }
}

bool bl_constraint_products(bl_context *ctx, const bl_constraints *constraints,
                            const double *weight, const double *scale, double bound,
                            const bl_matrix *matrix)
{
    BL_SCRATCH(scratch, ctx);
    const int count = constraints->count, means = constraints->means;
    const int height = BL_MIN(PANEL_ENTRIES / count, count);
    products sum = {constraints, weight, scale, bl_fixed_point_scale(bound),
                    BL_NEW(scratch, double, (int64_t)bl_dense_padded(means) * BL_BLOCK_ROWS)};
    panel part = {.entries = BL_NEW(scratch, int64_t, (int64_t)height * count)};
    if (!bl_ok(ctx) || (means > 0 && !multiply_means(ctx, &sum, bound, matrix)))
        return false;
    for (part.top = means; part.top < count; part.top = part.end) {
        part.end = BL_MIN(part.top + height, count);
        const int64_t entries = (int64_t)(part.end - part.top) * part.end;
        memset(part.entries, 0, (size_t)entries * sizeof *part.entries);
        sum_panel(ctx, &sum, part);
        if (!bl_total(ctx, part.entries, entries))
            return false;
        store_panel(&sum, part, matrix);
    }
    return true;
}
