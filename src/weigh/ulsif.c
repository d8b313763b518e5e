/* Unconstrained least-squares importance fitting (Kanamori et al. 2009), with the basis centred on
 * the source so that the ridge shrinks towards r = 1 rather than towards 0. */
#include "linalg/solver.h"
#include "linalg/vector.h"
#include "weigh/gram.h"
#include "weigh/kernel_ratio.h"

static const double ridges[] = {1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1};

/* A basis that varies less than this over the source is lost in the rounding of its moments. */
static const double LEAST_VARIANCE = 1e-7;

/* On entry the solver's matrix holds the second moments of the fold's training rows. */
static bool fit_fold(const bl_kernel_fit *fit, int fold, bl_solver *solver)
{
    BL_SCRATCH(scratch, fit->basis->ctx);
    int n = fit->basis->bumps;
    int64_t stride = fit->basis->stride;
    const double *mean = fit->source_mean + fold * stride;
    double *moved = BL_NEW(scratch, double, n), *diagonal = BL_NEW(scratch, double, n);
    if (!moved || !diagonal)
        return false;
    bl_matrix_add_square(&solver->matrix, -1, mean);
    if (!bl_matrix_get_diagonal(&solver->matrix, diagonal))
        return false;
    double variance = 0;
    for (int64_t i = 0; i < n; i++) {
        variance += diagonal[i] / n;
        moved[i] = fit->target_mean[fold * stride + i] - mean[i];
    }
    if (!(variance > LEAST_VARIANCE))
        return true;

    for (int64_t ridge = 0; ridge < fit->ridge_count; ridge++) {
        bl_matrix_set_diagonal(&solver->matrix, diagonal, fit->ridges[ridge] * variance);
        bool regular;
        if (!bl_solver_factor(solver, &regular))
            return false;
        if (!regular) /* negative prior weights outweigh the ridge */
            continue;
        double *model = fit->coefficients + (ridge * fit->folds + fold) * stride;
        if (!bl_solver_solve(solver, moved, model))
            return false;
        model[n] = 1 - bl_dot(model, mean, n);
    }
    return true;
}

/* The second moments of each fold's rows, and in `all` their sum. */
static bool sum_folds(const bl_kernel_fit *fit, bl_pool *pool, bl_moments *folds, bl_moments *all)
{
    const bl_table *source = fit->source;
    double *weights = BL_NEW(pool, double, source->rows.count);
    if (!weights || !bl_gram_create(pool, fit->basis, source, all))
        return false;
    for (int fold = 0; fold < fit->folds; fold++) {
        for (int64_t row = 0; row < source->rows.count; row++)
            weights[row] = source->label[row] == fold ? bl_row_weight(source, row) : 0;
        folds[fold] = *all;
        folds[fold].entries = BL_NEW(pool, int64_t, all->count);
        if (!folds[fold].entries || !bl_gram_sum(fit->basis, source, weights, &folds[fold]))
            return false;
        for (int64_t i = 0; i < all->count; i++)
            all->entries[i] += folds[fold].entries[i];
    }
    return true;
}

static bool fit_ulsif(const bl_kernel_fit *fit)
{
    const bl_basis *basis = fit->basis;
    BL_SCRATCH(scratch, basis->ctx);
    BL_SOLVER(solver);
    bl_moments folds[BL_MAX_FOLDS] = {0}, all;
    if (!sum_folds(fit, scratch, folds, &all) ||
        !bl_solver_open(basis->ctx, basis->bumps, BL_MATRIX_POSITIVE_DEFINITE, solver))
        return false;
    for (int fold = 0; fold < fit->folds; fold++) {
        for (int64_t i = 0; i < all.count; i++)
            folds[fold].entries[i] = all.entries[i] - folds[fold].entries[i];
        if (!bl_moments_unpack(&folds[fold], fit->source_total[fold], &solver->matrix))
            return false;
        bl_release(scratch, folds[fold].entries);
        if (!fit_fold(fit, fold, solver))
            return false;
    }
    return true;
}

static bool estimate(bl_context *ctx, bl_pool *pool, const bl_shift *shift, bl_ratios *ratios)
{
    static const bl_kernel_method method = {
        .fit = fit_ulsif, .ridges = ridges, .ridge_count = BL_COUNT(ridges)};
    return bl_kernel_ratios(ctx, pool, &method, shift, ratios);
}

const bl_covariate_method bl_ulsif_method = {
    {"ulsif", BALLAST_RATIO_METHOD,
     "least-squares fit of the ratio by Gaussian kernels; for few columns",
     BALLAST_NEEDS_COMPLETE_ROWS, BL_OPTIONS(&bl_centres_option)},
    .cost = {.buffer_mb = 20,
             .histogram_mb = 0.2,
             .row = 40,
             .cell = 4,
             .row_us = 25,
             .cell_us = 0.1,
             .centres = {&bl_centres_option, 400, .square = 22, .fold_square = 4, .grams = 3,
                         .solves = 20}},
    .form = BL_SHIFT_STANDARDIZED,
    .estimate = estimate};
