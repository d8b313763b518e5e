#include "weigh/basis.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "comm/exchange.h"
#include "kernel/dense.h"
#include "kernel/elementary.h"
#include "stats/sort.h"
#include "stats/sum.h"

enum { DRAWS_PER_CENTRE = 4, SPARE_DRAWS = 1000, MEDIAN_CENTRES = 100 };

/* Keeps bumps, and products of two, clear of subnormal numbers, which are slow. */
static const double LOWEST_EXPONENT = -200;

static double squared_distance(const double *a, const double *b, int columns)
{
    double sum = 0;
    for (int c = 0; c < columns; c++)
        sum += (a[c] - b[c]) * (a[c] - b[c]);
    return sum;
}

static bool is_centre(const bl_centres *centres, const double *row)
{
    for (int64_t i = 0; i < centres->count; i++) {
        const double *centre = centres->rows + i * centres->columns;
        if (centre[0] == row[0] && squared_distance(centre, row, centres->columns) == 0)
            return true;
    }
    return false;
}

bool bl_choose_centres(bl_context *ctx, bl_pool *pool, const bl_table *target, uint64_t seed,
                       int wanted, bl_centres *centres)
{
    int columns = target->columns;
    int64_t draws = BL_MIN(target->rows.total, (int64_t)wanted * DRAWS_PER_CENTRE + SPARE_DRAWS);
    double *rows = BL_NEW(pool, double, draws *columns);
    int64_t *ids = BL_NEW(pool, int64_t, draws);
    if (!rows || !ids)
        return false;
    bl_stream stream = bl_stream_for(seed, "kernel.centres");
    for (int64_t i = 0; i < draws; i++)
        ids[i] = bl_random_permute(stream, i, target->rows.total);
    if (!bl_fetch_shared(ctx, target->rows, target->values, bl_row_bytes(target), ids, draws, rows))
        return false;

    *centres = (bl_centres){.columns = columns, .rows = rows, .ids = ids};
    for (int64_t i = 0; i < draws && centres->count < wanted; i++) {
        if (is_centre(centres, rows + i * columns))
            continue;
        memmove(rows + (int64_t)centres->count * columns, rows + i * columns, bl_row_bytes(target));
        ids[centres->count++] = ids[i];
    }
    return true;
}

double bl_median_distance(const bl_centres *centres)
{
    double squares[MEDIAN_CENTRES * MEDIAN_CENTRES / 2];
    int count = 0;
    for (int64_t i = 1; i < BL_MIN(centres->count, MEDIAN_CENTRES); i++)
        for (int64_t j = 0; j < i; j++)
            squares[count++] =
                squared_distance(centres->rows + i * centres->columns,
                                 centres->rows + j * centres->columns, centres->columns);
    if (count == 0)
        return 1;
    bl_sort_doubles(squares, count);
    return sqrt(squares[count / 2]);
}

bool bl_basis_create(bl_pool *pool, const bl_centres *centres, int bumps, double width,
                     bl_basis *basis)
{
    int64_t stride = bl_dense_padded(bumps + 1);
    *basis = (bl_basis){.ctx = pool->ctx,
                        .centres = centres,
                        .bumps = bumps,
                        .size = bumps + 1,
                        .stride = (int)stride,
                        .width = width,
                        .transposed = BL_NEW(pool, double, centres->columns *stride),
                        .values = BL_NEW(pool, double, BL_BLOCK_ROWS *stride)};
    if (!basis->transposed || !basis->values)
        return false;
    for (int64_t i = 0; i < bumps; i++)
        for (int64_t c = 0; c < centres->columns; c++)
            basis->transposed[c * stride + i] = centres->rows[i * centres->columns + c];
    return true;
}

void bl_basis_evaluate_first(const bl_basis *basis, const double *rows, int count, int length)
{
    const bl_kernels *kernels = basis->ctx->kernels;
    bl_dense_job job = {.rows = count,
                        .depth = basis->centres->columns,
                        .columns = length,
                        .a = rows,
                        .a_row_step = basis->centres->columns,
                        .a_depth_step = 1,
                        .b = basis->transposed,
                        .b_stride = basis->stride,
                        .out = basis->values,
                        .out_stride = length};
    kernels->dense->distances(&job, -0.5 / (basis->width * basis->width), LOWEST_EXPONENT);
    kernels->elementary->exp64(basis->values, (int64_t)count * length, basis->values);
    for (int64_t i = 0; i < count; i++)
        for (int j = basis->bumps; j < length; j++)
            basis->values[i * length + j] = j == basis->bumps;
}

void bl_basis_evaluate(const bl_basis *basis, const double *rows, int count)
{
    bl_basis_evaluate_first(basis, rows, count, basis->stride);
}

typedef struct pass_space {
    int64_t fitted_stride, summed;
    double *coefficients; /* transposed */
    double *fitted, *factors, *block;
    bl_sum *sums;
} pass_space;

static void run_block(const bl_basis *basis, const bl_table *table, const bl_basis_pass *pass,
                      const pass_space *space, int64_t first)
{
    const bl_dense_kernels *dense = basis->ctx->kernels->dense;
    int rows = (int)BL_MIN(BL_BLOCK_ROWS, table->rows.count - first);
    bl_basis_evaluate(basis, (const double *)table->values + first * table->columns, rows);
    dense->multiply(&(bl_dense_job){.rows = rows,
                                    .depth = basis->size,
                                    .columns = (int)space->fitted_stride,
                                    .a = basis->values,
                                    .a_row_step = basis->stride,
                                    .a_depth_step = 1,
                                    .b = space->coefficients,
                                    .b_stride = space->fitted_stride,
                                    .out = space->fitted,
                                    .out_stride = space->fitted_stride});
    double *scalars = space->block + space->summed - pass->scalars;
    memset(space->factors, 0, (size_t)rows * (size_t)pass->vectors * sizeof(double));
    memset(scalars, 0, (size_t)pass->scalars * sizeof(double));
    pass->visit(pass->user, &(bl_basis_block){table, first, rows, space->fitted,
                                              space->fitted_stride, space->factors, scalars});
    dense->multiply(&(bl_dense_job){.rows = pass->vectors,
                                    .depth = rows,
                                    .columns = basis->stride,
                                    .a = space->factors,
                                    .a_row_step = 1,
                                    .a_depth_step = pass->vectors,
                                    .b = basis->values,
                                    .b_stride = basis->stride,
                                    .out = space->block,
                                    .out_stride = basis->stride});
    bl_sum_add_each(space->sums, space->block, space->summed);
}

bool bl_basis_run(const bl_basis *basis, const bl_table *table, const bl_basis_pass *pass,
                  double *totals)
{
    BL_SCRATCH(scratch, basis->ctx);
    pass_space space = {.fitted_stride = bl_dense_padded(pass->models),
                        .summed = (int64_t)pass->vectors * basis->stride + pass->scalars};
    space.coefficients = BL_NEW(scratch, double, basis->size *space.fitted_stride);
    space.fitted = BL_NEW(scratch, double, BL_BLOCK_ROWS *space.fitted_stride);
    space.factors = BL_NEW(scratch, double, (int64_t)BL_BLOCK_ROWS * pass->vectors);
    space.block = BL_NEW(scratch, double, space.summed);
    space.sums = BL_NEW(scratch, bl_sum, space.summed);
    if (!bl_ok(basis->ctx))
        return false;
    for (int64_t m = 0; m < pass->models; m++)
        for (int64_t j = 0; j < basis->size; j++)
            space.coefficients[j * space.fitted_stride + m] =
                pass->coefficients[m * basis->stride + j];
    for (int64_t first = 0; first < table->rows.count; first += BL_BLOCK_ROWS)
        run_block(basis, table, pass, &space, first);
    return bl_sum_reduce(basis->ctx, space.sums, space.summed, totals);
}

static void weigh_for_other_folds(const void *user, const bl_basis_block *block)
{
    int folds = *(const int *)user;
    for (int64_t i = 0; i < block->rows; i++)
        for (int fold = 0; fold < folds; fold++)
            if (fold != block->table->label[block->first + i])
                block->factors[i * folds + fold] = bl_row_weight(block->table, block->first + i);
}

double *bl_basis_training_means(bl_pool *pool, const bl_basis *basis, const bl_table *table,
                                int folds, double *totals)
{
    double *means = BL_NEW(pool, double, (int64_t)folds * basis->stride);
    bl_basis_pass pass = {.vectors = folds, .visit = weigh_for_other_folds, .user = &folds};
    if (!means || !bl_basis_run(basis, table, &pass, means))
        return NULL;
    for (int64_t fold = 0; fold < folds; fold++) {
        double *mean = means + fold * basis->stride;
        totals[fold] = mean[basis->bumps];
        if (!(totals[fold] > 0))
            return bl_fail_null(
                basis->ctx, BALLAST_ERR_INPUT,
                "holding out one of %d folds leaves a side without rows, or without "
                "a positive weight; give more rows, or a {fold-by} with more values",
                folds);
        for (int j = 0; j < basis->size; j++)
            mean[j] /= totals[fold];
    }
    return means;
}
