/* Kullback-Leibler importance estimation (Sugiyama et al. 2008). A basis function divided by its
 * mean over the source is the ratio of one density to the source's, so the model is a mixture of
 * those densities, and fitting it is EM on the mixture's shares. All folds step together. */
#include <math.h>

#include "base/elementary.h"
#include "kernel/elementary.h"
#include "table/classes.h"
#include "weigh/kernel_ratio.h"
#include "weigh/mixture.h"

enum { MAX_STEPS = 2000 };

static const double LEAST_MEAN = 1e-12, LEAST_RATIO = 1e-200;

/* Steps that add less than this to the log-likelihood of the whole target only fit its noise. */
static const double NOISE_GAIN = 0.25;
static const double LOWEST_MEAN_GAIN = 1e-6, HIGHEST_MEAN_GAIN = 1e-4;

typedef struct kliep {
    const bl_kernel_fit *fit;
    double *sums;
} kliep;

static void add_responsibilities(const void *user, const bl_basis_block *block)
{
    const bl_kernel_fit *fit = user;
    double ratio[BL_BLOCK_ROWS] = {0}, logarithm[BL_BLOCK_ROWS];
    for (int fold = 0; fold < fit->folds; fold++) {
        for (int64_t i = 0; i < block->rows; i++)
            ratio[i] = BL_MAX(block->fitted[i * block->fitted_stride + fold], LEAST_RATIO);
        fit->basis->ctx->kernels->elementary->log64(ratio, block->rows, logarithm);
        for (int64_t i = 0, row = block->first; i < block->rows; i++, row++) {
            double weight = block->table->label[row] == fold ? 0 : bl_row_weight(block->table, row);
            block->factors[i * fit->folds + fold] = weight / ratio[i];
            block->scalars[fold] += weight * logarithm[i];
        }
    }
}

static void set_coefficients(const bl_kernel_fit *fit, const double *shares)
{
    for (int i = 0; i < fit->folds * fit->basis->stride; i++)
        fit->coefficients[i] = shares[i] > 0 ? shares[i] / fit->source_mean[i] : 0;
}

static bool step(void *user, const double *shares, double *likelihood, double *next)
{
    const kliep *state = user;
    const bl_kernel_fit *fit = state->fit;
    int64_t stride = fit->basis->stride;
    set_coefficients(fit, shares);
    bl_basis_pass pass = {.models = fit->folds,
                          .coefficients = fit->coefficients,
                          .vectors = fit->folds,
                          .scalars = fit->folds,
                          .visit = add_responsibilities,
                          .user = fit};
    if (!bl_basis_run(fit->basis, fit->target, &pass, state->sums))
        return false;
    *likelihood = 0;
    for (int64_t fold = 0; fold < fit->folds; fold++) {
        double total = 0;
        for (int64_t i = fold * stride; i < (fold + 1) * stride; i++) {
            total += shares[i];
            /* Negative prior weights can take a sum below 0. */
            next[i] = fmax(fit->coefficients[i] * state->sums[i], 0);
        }
        bl_scale_to_sum_one(next + fold * stride, (int)stride);
        double mean = state->sums[fit->folds * stride + fold] / fit->target_total[fold];
        *likelihood += (mean - bl_log(total)) / fit->folds;
    }
    return true;
}

static bool fit_kliep(const bl_kernel_fit *fit)
{
    bl_context *ctx = fit->basis->ctx;
    BL_SCRATCH(scratch, ctx);
    int stride = fit->basis->stride, size = fit->folds * stride;
    kliep state = {fit, BL_NEW(scratch, double, size + fit->folds)};
    double *shares = BL_NEW(scratch, double, size);
    if (!state.sums || !shares)
        return false;
    for (int i = 0; i < size; i++)
        shares[i] = fit->source_mean[i] >= LEAST_MEAN;
    for (int64_t fold = 0; fold < fit->folds; fold++)
        bl_scale_to_sum_one(shares + fold * stride, stride);

    double noise = NOISE_GAIN / (double)fit->target->rows.total;
    bl_mixture mixture = {.size = size,
                          .step = step,
                          .user = &state,
                          .least_gain = fmin(fmax(noise, LOWEST_MEAN_GAIN), HIGHEST_MEAN_GAIN),
                          .max_steps = MAX_STEPS};
    if (!bl_fit_mixture(ctx, &mixture, shares))
        return false;
    set_coefficients(fit, shares);
    return true;
}

static bool estimate(bl_context *ctx, bl_pool *pool, const bl_shift *shift, bl_ratios *ratios)
{
    static const bl_kernel_method method = {.fit = fit_kliep, .by_likelihood = true};
    return bl_kernel_ratios(ctx, pool, &method, shift, ratios);
}

const bl_covariate_method bl_kliep_method = {
    {"kliep", BALLAST_RATIO_METHOD,
     "maximum-likelihood fit of the ratio by Gaussian kernels; for few columns",
     BALLAST_NEEDS_COMPLETE_ROWS, BL_OPTIONS(&bl_centres_option)},
    .cost = {.buffer_mb = 12,
             .histogram_mb = 0.2,
             .row = 40,
             .cell = 4,
             .row_us = 55,
             .cell_us = 0.1,
             .centres = {&bl_centres_option, 400}},
    .form = BL_SHIFT_STANDARDIZED,
    .estimate = estimate};
