#include "diagnose/regression.h"

#include <math.h>
#include <string.h>

#include "learn/design.h"
#include "learn/lbfgs.h"
#include "learn/task.h"
#include "stats/sum.h"
#include "weigh/weights.h"

enum { FOLDS = 5, MOST_PASSES = 60 };

/* The penalty on a coefficient is that of so many rows for each term, so wide fits are held back.
 */
static const double RIDGE_ROWS_PER_TERM = 0.05;
static const double TOLERANCE = 1e-4;
/* In sds. Beyond it the loss grows in a straight line, so that junk cannot steer the fit. */
static const double LARGEST_RESIDUAL = 6;

/* The folds' coefficients stand one after the other, and are for standardised values. */
typedef struct regression {
    bl_context *ctx;
    const bl_task *task;
    const double *values;
    double centre, spread, magnitude, ridge;
    bl_design design;
    bl_term_sums slopes;
    float *coefficients;
} regression;

/* Leaves each fold's predictions for a block in slopes.values, and returns the block's size. */
static int score_block(const regression *r, const bl_table *table, int64_t first)
{
    const int rows = bl_design_load(r->ctx, &r->design, table, first);
    bl_design_score(r->ctx, &r->design, r->coefficients, FOLDS, r->slopes.values);
    return rows;
}

/* Signed weights would leave the loss without a floor, and any fit will do, so they count by size.
 */
static double add_block(const regression *r, int64_t first)
{
    const bl_part *part = r->task->part;
    const int rows = score_block(r, part->table, first);
    double loss = 0;
    for (int64_t k = 0; k < FOLDS; k++) {
        float *slope = r->slopes.values + k * BL_BLOCK_ROWS;
        memset(slope + rows, 0, (size_t)(BL_BLOCK_ROWS - rows) * sizeof *slope);
        for (int i = 0; i < rows; i++) {
            const double weight = part->fold[first + i] == k
                                      ? 0
                                      : fabs(bl_row_weight(part->table, first + i)) / r->magnitude;
            const double residual = slope[i] - (r->values[first + i] - r->centre) / r->spread;
            const double pull = BL_MIN(BL_MAX(residual, -LARGEST_RESIDUAL), LARGEST_RESIDUAL);
            loss += weight * pull * (residual - pull / 2);
            slope[i] = (float)(weight * pull);
        }
    }
    bl_term_sums_add(r->ctx, &r->design, &r->slopes);
    return loss;
}

static void set_coefficients(const regression *r, const double *point)
{
    for (int i = 0; i < FOLDS * r->design.terms; i++)
        r->coefficients[i] = (float)point[i];
}

static bool evaluate(void *user, const double *point, double *value, double *gradient)
{
    const regression *r = user;
    bl_sum loss = {0};
    set_coefficients(r, point);
    for (int64_t first = 0; first < r->task->part->table->rows.count; first += BL_BLOCK_ROWS)
        bl_sum_add(&loss, add_block(r, first));
    if (!bl_sum_reduce(r->ctx, &loss, 1, value) ||
        !bl_term_sums_take(r->ctx, &r->design, &r->slopes, gradient))
        return false;
    for (int i = 0; i < FOLDS * r->design.terms; i++) {
        const double ridge = (i + 1) % r->design.terms == 0 ? 0 : r->ridge;
        *value += ridge * point[i] * point[i] / 2;
        gradient[i] += ridge * point[i];
    }
    return true;
}

static double *predict(bl_pool *pool, const regression *r, const bl_part *part)
{
    double *predicted = BL_NEW(pool, double, part->table->rows.count);
    for (int64_t first = 0; predicted && first < part->table->rows.count; first += BL_BLOCK_ROWS) {
        const int rows = score_block(r, part->table, first);
        for (int i = 0; i < rows; i++)
            predicted[first + i] =
                r->centre + r->spread * r->slopes.values[part->fold[first + i] * BL_BLOCK_ROWS + i];
    }
    return predicted;
}

bool bl_regress(bl_context *ctx, bl_pool *pool, uint64_t seed, const bl_table sides[BL_SIDES],
                const double *values, double *predicted[BL_SIDES])
{
    BL_SCRATCH(scratch, ctx);
    bl_task task = {
        {{&sides[BL_SOURCE]}, {&sides[BL_TARGET]}}, BL_SIDES, .folds = FOLDS, .seed = seed};
    const bl_mean mean = bl_mean_of(ctx, sides, NULL, values);
    regression r = {
        ctx, &task, values, mean.value, sqrt(mean.variance), bl_absolute_weight(ctx, sides)};
    bl_encoding encoding;
    if (!bl_deal_task(ctx, scratch, &task) || !bl_encoding_fit(ctx, scratch, &task, &encoding) ||
        !bl_design_open(scratch, &encoding, true, &r.design) ||
        !bl_term_sums_open(scratch, &r.design, FOLDS, LARGEST_RESIDUAL * BL_TERM_LIMIT, &r.slopes))
        return false;
    const bl_minimization problem = {(int64_t)FOLDS * r.design.terms, TOLERANCE, MOST_PASSES};
    double *point = BL_NEW(scratch, double, problem.size);
    r.coefficients = BL_NEW(scratch, float, problem.size);
    r.ridge = RIDGE_ROWS_PER_TERM * r.design.terms / bl_figure_of(&mean).rows;
    if (!point || !r.coefficients ||
        (r.spread > 0 && !bl_minimize(ctx, &problem, evaluate, &r, point)))
        return false;
    set_coefficients(&r, point);
    for (int side = 0; side < BL_SIDES; side++)
        predicted[side] = predict(pool, &r, &task.part[side]);
    return bl_ok(ctx);
}
