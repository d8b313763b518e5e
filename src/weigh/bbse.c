/* Black-box shift estimation (Lipton et al. 2018): the shares p on the simplex that bring C p
 * closest to the target's mean prediction. */
#include "linalg/nonnegative.h"
#include "weigh/label_shift.h"

/* Squaring the matrix squares its condition; this keeps that within the solver's reach. */
static const double RIDGE = 1e-12;

/* With D = C - mu 1^T the residual on the simplex is D p, and the x >= 0 that minimises
 * |D x|^2 + c (1^T x - 1)^2 is a multiple of the best p, whatever c is. c = 1 / k keeps both terms
 * of one size. */
static bool nearest_on_simplex(bl_context *ctx, const bl_confusion *confusion, double *shares)
{
    BL_SCRATCH(scratch, ctx);
    BL_SOLVER(solver);
    int k = confusion->classes;
    double *difference = BL_NEW(scratch, double, (int64_t)k *k),
           *right = BL_NEW(scratch, double, k);
    if (!difference || !right)
        return false;
    for (int64_t i = 0; i < (int64_t)k * k; i++)
        difference[i] = confusion->matrix[i] - confusion->predicted[i / k];
    double *normal = bl_normal_matrix(scratch, difference, k);
    if (!normal)
        return false;
    for (int64_t i = 0; i < (int64_t)k * k; i++)
        normal[i] += 1.0 / k;
    for (int j = 0; j < k; j++)
        right[j] = 1.0 / k;
    return bl_solver_open(ctx, k, BL_MATRIX_POSITIVE_DEFINITE, solver) &&
           bl_solve_nonnegative(solver, normal, RIDGE, right, shares);
}

static bool estimate(bl_context *ctx, const bl_predictions *target, bl_label_shift *shift)
{
    (void)target;
    if (!bl_confusion_solve(ctx, &shift->confusion, shift->target_prior))
        return false;
    for (int j = 0; j < shift->confusion.classes; j++)
        if (shift->target_prior[j] < 0)
            return nearest_on_simplex(ctx, &shift->confusion, shift->target_prior);
    return true;
}

const bl_label_method bl_bbse_method = {
    {"bbse", BALLAST_SHARE_METHOD,
     "invert the confusion matrix; needs no calibration, and takes predicted classes"},

    .estimate = estimate};
