#include "weigh/confusion.h"

#include <math.h>
#include <string.h>

#include "core/sum.h"
#include "kernel/dense.h"
#include "linalg/solver.h"

/* For each group (a class, or the whole table if label is NULL): the weighted sums of its
 * predictions, and then of its weights. */
static double *sum_predictions(bl_context *ctx, bl_pool *pool, const bl_predictions *side,
                               const int32_t *label, int k)
{
    BL_SCRATCH(scratch, ctx);
    int64_t count = (int64_t)(label ? k : 1) * (k + 1);
    bl_sum *sums = BL_NEW(scratch, bl_sum, count);
    double *block = BL_NEW(scratch, double, count), *totals = BL_NEW(pool, double, count);
    if (!sums || !block || !totals)
        return NULL;
    int64_t rows = side->table->rows.count;
    for (int64_t first = 0; first < rows; first += BL_BLOCK_ROWS) {
        int64_t end = BL_MIN(first + BL_BLOCK_ROWS, rows);
        for (int64_t row = first; row < end; row++) {
            double weight = bl_row_weight(side->table, row);
            double *group = block + (int64_t)(label ? label[row] : 0) * (k + 1);
            group[k] += weight;
            if (side->choice)
                group[side->choice[row]] += weight;
            else
                for (int i = 0; i < k; i++)
                    group[i] += weight * side->scores[row * k + i];
        }
        /* By way of the rows, since a block touches few of many classes. */
        bool moved[BL_MAX_SHIFT_CLASSES] = {0};
        for (int64_t row = first; row < end; row++) {
            int64_t group = label ? label[row] : 0;
            if (moved[group])
                continue;
            moved[group] = true;
            bl_sum_add_each(sums + group * (k + 1), block + group * (k + 1), k + 1);
            memset(block + group * (k + 1), 0, (size_t)(k + 1) * sizeof *block);
        }
    }
    return bl_sum_reduce(ctx, sums, count, totals) ? totals : NULL;
}

bool bl_confusion_of(bl_context *ctx, bl_pool *pool, const bl_predictions *source,
                     const bl_predictions *target, bl_confusion *confusion)
{
    BL_SCRATCH(scratch, ctx);
    int k = source->table->classes.count;
    const double *by_class = sum_predictions(ctx, scratch, source, source->table->label, k);
    double *predicted = by_class ? sum_predictions(ctx, pool, target, NULL, k) : NULL;
    double *matrix = BL_NEW(pool, double, (int64_t)k *k), *class_total = BL_NEW(pool, double, k);
    if (!predicted || !matrix || !class_total)
        return false;
    for (int64_t j = 0; j < k; j++) {
        class_total[j] = by_class[j * (k + 1) + k];
        for (int64_t i = 0; i < k; i++)
            matrix[i * k + j] = by_class[j * (k + 1) + i] / class_total[j];
        predicted[j] /= predicted[k];
    }
    *confusion = (bl_confusion){.classes = k,
                                .matrix = matrix,
                                .predicted = predicted,
                                .class_total = class_total,
                                .target_total = predicted[k],
                                .source_rows = source->table->rows.total};
    return bl_invert(pool, matrix, k, &confusion->inverse);
}

bool bl_confusion_solve(bl_context *ctx, const bl_confusion *confusion, double *solution)
{
    BL_SOLVER(solver);
    size_t k = (size_t)confusion->classes;
    if (!bl_solver_open(ctx, confusion->classes, BL_MATRIX_GENERAL, solver))
        return false;
    memcpy(solver->matrix, confusion->matrix, k * k * sizeof *solver->matrix);
    return bl_solver_solve_once(solver, confusion->predicted, solution);
}

/* The inverse maps a row's prediction to the shares that this row alone suggests. Their mean is
 * the solution over the target, and a unit vector over a class of the source; their scatter about
 * that mean is the row's part in the variance. */
typedef struct scatter {
    const bl_confusion *confusion;
    const double *solution;
    int stride;
    double *inverse_transposed;
    double *suggested, *block; /* work space */
    bl_sum *variance;
} scatter;

static void suggest_shares(const bl_context *ctx, const scatter *s, const bl_predictions *side,
                           int64_t first, int rows)
{
    int k = s->confusion->classes;
    if (side->choice) {
        for (int64_t i = 0; i < rows; i++)
            memcpy(s->suggested + i * s->stride,
                   s->inverse_transposed + (int64_t)side->choice[first + i] * s->stride,
                   (size_t)k * sizeof(double));
        return;
    }
    ctx->kernels->dense->multiply(&(bl_dense_job){.rows = rows,
                                                  .depth = k,
                                                  .columns = s->stride,
                                                  .a = side->scores + first * k,
                                                  .a_row_step = k,
                                                  .a_depth_step = 1,
                                                  .b = s->inverse_transposed,
                                                  .b_stride = s->stride,
                                                  .out = s->suggested,
                                                  .out_stride = s->stride});
}

static void add_scatter(bl_context *ctx, const scatter *s, const bl_predictions *side,
                        const int32_t *label)
{
    int k = s->confusion->classes;
    int64_t count = side->table->rows.count;
    for (int64_t first = 0; first < count; first += BL_BLOCK_ROWS) {
        int rows = (int)BL_MIN(BL_BLOCK_ROWS, count - first);
        suggest_shares(ctx, s, side, first, rows);
        memset(s->block, 0, (size_t)k * sizeof *s->block);
        for (int64_t i = 0; i < rows; i++) {
            double *away = s->suggested + i * s->stride;
            double part = bl_row_weight(side->table, first + i);
            if (label) {
                int j = label[first + i];
                part *= BL_MAX(s->solution[j], 0) / s->confusion->class_total[j];
                away[j] -= 1;
            } else {
                part /= s->confusion->target_total;
                for (int j = 0; j < k; j++)
                    away[j] -= s->solution[j];
            }
            for (int j = 0; j < k; j++)
                s->block[j] += (part * away[j]) * (part * away[j]);
        }
        bl_sum_add_each(s->variance, s->block, k);
        bl_progress(ctx, (label ? 0 : count) + first + rows, 2 * count);
    }
}

bool bl_confusion_errors(bl_context *ctx, const bl_predictions *source,
                         const bl_predictions *target, const bl_confusion *confusion,
                         const double *solution, double *errors)
{
    BL_SCRATCH(scratch, ctx);
    int k = confusion->classes;
    int64_t stride = bl_dense_padded(k);
    scatter s = {.confusion = confusion, .solution = solution, .stride = (int)stride};
    s.inverse_transposed = BL_NEW(scratch, double, k *stride);
    s.suggested = BL_NEW(scratch, double, BL_BLOCK_ROWS *stride);
    s.block = BL_NEW(scratch, double, k);
    s.variance = BL_NEW(scratch, bl_sum, k);
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < k; i++)
        for (int64_t j = 0; j < k; j++)
            s.inverse_transposed[j * stride + i] = confusion->inverse.matrix[i * k + j];

    add_scatter(ctx, &s, source, source->table->label);
    add_scatter(ctx, &s, target, NULL);
    if (!bl_sum_reduce(ctx, s.variance, k, errors))
        return false;
    for (int j = 0; j < k; j++)
        errors[j] = sqrt(errors[j]);
    return true;
}
