#include "weigh/confusion.h"

#include <string.h>

#include "linalg/solver.h"
#include "stats/sum.h"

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
    if (!bl_solver_open(ctx, confusion->classes, BL_MATRIX_GENERAL, solver))
        return false;
    bl_matrix_fill(&solver->matrix, confusion->matrix);
    return bl_solver_solve_once(solver, confusion->predicted, solution);
}
