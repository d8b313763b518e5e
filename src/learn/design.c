#include "learn/design.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "kernel/matrix.h"
#include "kernel/neural.h"
#include "learn/task.h"
#include "linalg/cholesky.h"
#include "stats/sum.h"

enum { WHITENING_BLOCKS = 128 };

/* Whitening takes as long as a pass for every 70 terms, and can spare a hundred. Its factor takes
 * time in the cube of the terms, which few rows do not repay. */
enum { ALWAYS_WHITENED_TERMS = 400, MOST_WHITENED_TERMS = 1600, WHITENED_ROWS_PER_TERM = 4 };

bool bl_design_open(bl_pool *pool, const bl_encoding *encoding, bool squares, bl_design *design)
{
    const int terms = encoding->inputs + (squares ? encoding->columns : 0) + 1;
    const int64_t stride = bl_matrix_padded(terms);
    *design = (bl_design){.encoding = *encoding,
                          .squares = squares,
                          .terms = terms,
                          .stride = (int)stride,
                          .tile = BL_NEW(pool, float, stride *BL_BLOCK_ROWS),
                          .transposed = BL_NEW(pool, float, stride *BL_BLOCK_ROWS)};
    if (!design->tile || !design->transposed)
        return false;
    for (int64_t i = 0; i < BL_BLOCK_ROWS; i++) {
        design->tile[i * stride + terms - 1] = 1;
        design->transposed[(int64_t)(terms - 1) * BL_BLOCK_ROWS + i] = 1;
    }
    return true;
}

int bl_design_load(const bl_context *ctx, const bl_design *design, const bl_table *table,
                   int64_t row)
{
    const bl_linear_kernels *linear = ctx->kernels->linear;
    const bl_encoding *encoding = &design->encoding;
    const int count = (int)BL_MIN(BL_BLOCK_ROWS, table->rows.count - row);
    bl_encode_rows(ctx, encoding, table, row, count, design->tile, design->stride);
    if (design->squares)
        linear->square(design->tile, design->stride, encoding->columns, encoding->inputs);
    linear->transpose(design->tile, design->stride, design->terms - 1, design->transposed);
    return count;
}

void bl_design_score(const bl_context *ctx, const bl_design *design, const float *coefficients,
                     int count, float *logits)
{
    ctx->kernels->matrix->multiply(&(bl_product){.rows = count,
                                                 .inner = design->terms,
                                                 .columns = BL_BLOCK_ROWS,
                                                 .left = coefficients,
                                                 .row_step = design->terms,
                                                 .inner_step = 1,
                                                 .right = design->transposed,
                                                 .out = logits});
}

bool bl_term_sums_open(bl_pool *pool, const bl_design *design, int count, double bound,
                       bl_term_sums *sums)
{
    *sums = (bl_term_sums){.count = count,
                           .values = BL_NEW(pool, float, (int64_t)count *BL_BLOCK_ROWS),
                           .block = BL_NEW(pool, float, (int64_t)count * design->stride),
                           .fixed = BL_NEW(pool, int64_t, (int64_t)count * design->stride),
                           .bound = bound,
                           .scale = bl_fixed_point_scale(2 * bound + 1)};
    return sums->values && sums->block && sums->fixed;
}

void bl_term_sums_add(const bl_context *ctx, const bl_design *design, const bl_term_sums *sums)
{
    ctx->kernels->matrix->multiply(&(bl_product){.rows = sums->count,
                                                 .inner = BL_BLOCK_ROWS,
                                                 .columns = design->stride,
                                                 .left = sums->values,
                                                 .row_step = BL_BLOCK_ROWS,
                                                 .inner_step = 1,
                                                 .right = design->tile,
                                                 .out = sums->block});
    ctx->kernels->neural->accumulate(sums->block, (int64_t)sums->count * design->stride,
                                     (float)sums->bound, (float)sums->scale, sums->fixed);
}

bool bl_term_sums_take(bl_context *ctx, const bl_design *design, const bl_term_sums *sums,
                       double *totals)
{
    const int64_t size = (int64_t)sums->count * design->stride;
    if (!bl_total(ctx, sums->fixed, size))
        return false;
    for (int64_t i = 0; i < sums->count; i++)
        for (int j = 0; j < design->terms; j++)
            totals[i * design->terms + j] =
                (double)sums->fixed[i * design->stride + j] / sums->scale;
    memset(sums->fixed, 0, (size_t)size * sizeof *sums->fixed);
    return true;
}

static void add_second_moments(const bl_context *ctx, const bl_design *design, const bl_part *part,
                               int64_t every, const bl_term_sums *sums)
{
    const bl_layout rows = part->table->rows;
    bl_tile_targets targets;
    for (int64_t row = 0; row < rows.count; row += BL_BLOCK_ROWS) {
        if ((rows.first + row) / BL_BLOCK_ROWS % every != 0)
            continue;
        bl_block_targets(part, row, &targets);
        bl_design_load(ctx, design, part->table, row);
        for (int64_t j = 0; j < design->terms; j++)
            for (int i = 0; i < BL_BLOCK_ROWS; i++)
                sums->values[j * BL_BLOCK_ROWS + i] =
                    fabsf(targets.weight[i]) * design->transposed[j * BL_BLOCK_ROWS + i];
        bl_term_sums_add(ctx, design, sums);
    }
}

static bool is_whitened(double terms, double rows)
{
    return terms <= ALWAYS_WHITENED_TERMS ||
           (terms <= MOST_WHITENED_TERMS && rows >= WHITENED_ROWS_PER_TERM * terms);
}

bl_need bl_need_to_whiten(bl_rows_spread table, double terms)
{
    if (!is_whitened(terms, table.rows))
        return (bl_need){0};
    const double rows = fmin(table.rows, WHITENING_BLOCKS * BL_BLOCK_ROWS) / table.ranks;
    const double seconds = terms * terms * (25e-12 * rows + 50e-12 * terms) +
                           bl_seconds_to_total(8 * terms * terms, table.ranks);
    return bl_need_beside(20 * terms * terms, 1, bl_need_time(seconds, 1));
}

bool bl_design_whitener(bl_context *ctx, bl_pool *pool, const bl_design *design,
                        const bl_task *task, double magnitude, double penalty, double **factor)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t terms = design->terms, rows = bl_task_rows(task);
    *factor = NULL;
    if (!is_whitened((double)terms, (double)rows))
        return true;
    bl_term_sums sums;
    double *moments = BL_NEW(pool, double, terms *terms);
    const double bound = magnitude * BL_TERM_LIMIT * BL_TERM_LIMIT;
    if (!moments || !bl_term_sums_open(scratch, design, design->terms, bound, &sums))
        return false;
    const int64_t every = bl_divide_up(rows, (int64_t)WHITENING_BLOCKS * BL_BLOCK_ROWS);
    for (int p = 0; p < task->parts; p++)
        add_second_moments(ctx, design, &task->part[p], every, &sums);
    if (!bl_term_sums_take(ctx, design, &sums, moments))
        return false;

    /* The diagonal gains the ridge, which also stands in for terms that these rows lack. */
    const double weight = moments[terms * terms - 1];
    for (int64_t i = 0; i < terms * terms; i++)
        moments[i] /= weight;
    for (int64_t j = 0; j < terms; j++)
        moments[j * terms + j] += 4.0 * BL_MAX(penalty, 1) * (double)every / (double)rows;
    if (weight > 0 && bl_cholesky_factor(moments, design->terms))
        *factor = moments;
    return true;
}
