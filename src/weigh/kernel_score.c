#include "weigh/kernel_score.h"

#include <math.h>

#include "base/elementary.h"
#include "kernel/elementary.h"
#include "weigh/weights.h"

static const double LEAST_RATIO = 1e-6;

typedef struct scoring {
    const bl_kernel_fit *fit;
    bool by_likelihood, is_target;
} scoring;

/* For each ridge, with f the row's term of the score: the sums of a f, a^2 f and a^2 f^2. */
static void add_scores(const void *user, const bl_basis_block *block)
{
    const scoring *how = user;
    const bl_kernel_fit *fit = how->fit;
    double term[BL_BLOCK_ROWS] = {0};
    for (int64_t ridge = 0; ridge < fit->ridge_count; ridge++) {
        for (int64_t i = 0; i < block->rows; i++) {
            int64_t model = ridge * fit->folds + block->table->label[block->first + i];
            double ratio = block->fitted[i * block->fitted_stride + model];
            ratio = BL_MIN(BL_MAX(ratio, LEAST_RATIO), fit->clip);
            term[i] = how->is_target || how->by_likelihood ? ratio : ratio * ratio / 2;
        }
        if (how->is_target && how->by_likelihood)
            fit->basis->ctx->kernels->elementary->log64(term, block->rows, term);
        double *sums = block->scalars + 3 * ridge;
        for (int i = 0; i < block->rows; i++) {
            double weight = bl_row_weight(block->table, block->first + i);
            sums[0] += weight * term[i];
            sums[1] += weight * weight * term[i];
            sums[2] += weight * weight * term[i] * term[i];
        }
    }
}

typedef struct mean_term {
    double mean, variance; /* the latter of that mean */
} mean_term;

static bool score_side(const bl_kernel_fit *fit, bool by_likelihood, bool is_target,
                       mean_term *terms)
{
    const bl_table *table = is_target ? fit->target : fit->source;
    scoring how = {fit, by_likelihood, is_target};
    bl_basis_pass pass = {.models = fit->ridge_count * fit->folds,
                          .coefficients = fit->coefficients,
                          .scalars = 3 * fit->ridge_count,
                          .visit = add_scores,
                          .user = &how};
    double sums[BL_MAX_RIDGES][3];
    const bl_weight_sums weights = bl_weight_sums_of(fit->basis->ctx, table, NULL);
    if (!bl_basis_run(fit->basis, table, &pass, (double *)sums))
        return false;
    for (int ridge = 0; ridge < fit->ridge_count; ridge++) {
        double mean = sums[ridge][0] / weights.prior;
        double scatter = sums[ridge][2] - 2 * mean * sums[ridge][1] + mean * mean * weights.squares;
        terms[ridge] = (mean_term){mean, fmax(scatter, 0) / (weights.prior * weights.prior)};
    }
    return true;
}

static bl_kernel_score rate(bool by_likelihood, mean_term source, mean_term target)
{
    if (!by_likelihood)
        return (bl_kernel_score){target.mean - source.mean - 0.5,
                                 sqrt(source.variance + target.variance)};
    return (bl_kernel_score){target.mean - bl_log(source.mean),
                             sqrt(source.variance / (source.mean * source.mean) + target.variance)};
}

bool bl_score_kernel_fit(const bl_kernel_fit *fit, bool by_likelihood, bl_kernel_score *scores)
{
    mean_term source[BL_MAX_RIDGES] = {0}, target[BL_MAX_RIDGES] = {0};
    if (!score_side(fit, by_likelihood, false, source) ||
        !score_side(fit, by_likelihood, true, target))
        return false;
    for (int ridge = 0; ridge < fit->ridge_count; ridge++)
        scores[ridge] = rate(by_likelihood, source[ridge], target[ridge]);
    return true;
}
