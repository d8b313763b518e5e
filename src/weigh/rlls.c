/* Regularised learning under label shift (Azizzadenesheli et al. 2019): the class weights w >= 0
 * that minimise |G w - mu| + rho |w - 1|, where G is the joint confusion matrix.
 *
 * Neither norm is squared. The minimum is the ridge fit whose ridge is rho |G w - mu| / |w - 1|,
 * and since ridge |w - 1| / |G w - mu| rises with the ridge, bisection finds it. */
#include <math.h>

#include "base/elementary.h"
#include "linalg/nonnegative.h"
#include "linalg/vector.h"
#include "weigh/label_shift.h"

enum { BISECTIONS = 30 };

/* The ridge is sought within this factor of the square of G's norm, either way. */
static const double RIDGE_RANGE = 1e11;

/* The authors' bound on the sampling error of G, at their confidence and with their factor. */
static double penalty(int classes, int64_t rows)
{
    double spread = 2 * bl_log(2 * classes / 0.05) / (double)rows;
    return 0.03 * (spread / 3 + sqrt(spread));
}

static bool ridge_is_too_weak(const double *joint, const bl_confusion *confusion,
                              const double *weight, double ridge, double rho)
{
    int k = confusion->classes;
    double missed = 0, moved = 0;
    for (int64_t i = 0; i < k; i++) {
        double residual = bl_dot(joint + i * k, weight, k) - confusion->predicted[i];
        missed += residual * residual;
        moved += (weight[i] - 1) * (weight[i] - 1);
    }
    return ridge * sqrt(moved) < rho * sqrt(missed);
}

static bool estimate(bl_context *ctx, const bl_predictions *target, bl_label_shift *shift)
{
    (void)target;
    BL_SCRATCH(scratch, ctx);
    BL_SOLVER(solver);
    const bl_confusion *confusion = &shift->confusion;
    int k = confusion->classes;
    double *joint = BL_NEW(scratch, double, (int64_t)k *k), *weight = BL_NEW(scratch, double, k);
    double *pull = BL_NEW(scratch, double, k), *right = BL_NEW(scratch, double, k);
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < (int64_t)k * k; i++)
        joint[i] = confusion->matrix[i] * shift->source_prior[i % k];
    const double *normal = bl_normal_matrix(scratch, joint, k);
    if (!normal || !bl_solver_open(ctx, k, BL_MATRIX_POSITIVE_DEFINITE, solver))
        return false;
    bl_apply_transposed(joint, k, confusion->predicted, pull);
    for (int j = 0; j < k; j++)
        weight[j] = 1;

    double rho = penalty(k, confusion->source_rows), size = bl_dot(joint, joint, k * k);
    double low = size / RIDGE_RANGE, high = size * RIDGE_RANGE;
    for (int step = 0; step < BISECTIONS; step++) {
        double ridge = sqrt(low * high);
        for (int j = 0; j < k; j++)
            right[j] = pull[j] + ridge;
        if (!bl_solve_nonnegative(solver, normal, ridge, right, weight))
            return false;
        *(ridge_is_too_weak(joint, confusion, weight, ridge, rho) ? &low : &high) = ridge;
        bl_progress(ctx, step + 1, BISECTIONS);
    }
    for (int j = 0; j < k; j++)
        shift->target_prior[j] = weight[j] * shift->source_prior[j];
    return true;
}

const bl_label_method bl_rlls_method = {
    {"rlls", BALLAST_SHARE_METHOD,
     "bbse held back towards no shift; steadier when labelled rows are few"},

    .shrinks = true,
    .estimate = estimate};
