/* The most likely class shares given calibrated probabilities (Saerens et al. 2002; Alexandari et
 * al. 2020). */
#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "kernel/elementary.h"
#include "linalg/vector.h"
#include "stats/sum.h"
#include "table/classes.h"
#include "weigh/label_shift.h"
#include "weigh/mixture.h"

enum { MAX_STEPS = 10000, USUAL_STEPS = 30 };

static const double LEAST_CHANGE = 1e-8;
static const double LEAST_LIKELIHOOD = 1e-200;

typedef struct em {
    bl_context *ctx;
    const bl_predictions *target;
    const bl_confusion *confusion;
    double *mean_score; /* over the source */
    double *factor;
    double *block; /* a sum per class, and then the log-likelihood */
    bl_sum *sums;
    int steps;
} em;

static void add_block(const em *state, int64_t first, int rows)
{
    int k = state->confusion->classes;
    double likelihood[BL_BLOCK_ROWS] = {0};
    memset(state->block, 0, (size_t)(k + 1) * sizeof *state->block);
    for (int i = 0; i < rows; i++) {
        const double *scores = state->target->scores + (first + i) * k;
        likelihood[i] = BL_MAX(bl_dot(scores, state->factor, k), LEAST_LIKELIHOOD);
        double weight = bl_row_weight(state->target->table, first + i);
        bl_add_multiple(state->block, weight / likelihood[i], scores, k);
    }
    state->ctx->kernels->elementary->log64(likelihood, rows, likelihood);
    for (int i = 0; i < rows; i++)
        state->block[k] += bl_row_weight(state->target->table, first + i) * likelihood[i];
    bl_sum_add_each(state->sums, state->block, k + 1);
}

static bool step(void *user, const double *shares, double *likelihood, double *next)
{
    em *state = user;
    state->steps++;
    bl_progress(state->ctx, state->steps, state->steps + USUAL_STEPS);
    int k = state->confusion->classes;
    double total = 0;
    for (int j = 0; j < k; j++) {
        state->factor[j] = shares[j] / state->mean_score[j];
        total += shares[j];
    }
    memset(state->sums, 0, (size_t)(k + 1) * sizeof *state->sums);
    int64_t rows = state->target->table->rows.count;
    for (int64_t first = 0; first < rows; first += BL_BLOCK_ROWS)
        add_block(state, first, (int)BL_MIN(BL_BLOCK_ROWS, rows - first));
    if (!bl_sum_reduce(state->ctx, state->sums, k + 1, state->block))
        return false;
    /* Negative prior weights can take a sum below 0. */
    for (int j = 0; j < k; j++)
        next[j] = fmax(state->factor[j] * state->block[j], 0);
    bl_scale_to_sum_one(next, k);
    *likelihood = state->block[k] / state->confusion->target_total - bl_log(total);
    return true;
}

static bool estimate(bl_context *ctx, const bl_predictions *target, bl_label_shift *shift)
{
    BL_SCRATCH(scratch, ctx);
    int k = shift->confusion.classes;
    em state = {.ctx = ctx, .target = target, .confusion = &shift->confusion};
    state.mean_score = BL_NEW(scratch, double, k);
    state.factor = BL_NEW(scratch, double, k);
    state.block = BL_NEW(scratch, double, k + 1);
    state.sums = BL_NEW(scratch, bl_sum, k + 1);
    if (!bl_ok(ctx))
        return false;
    bl_apply(shift->confusion.matrix, k, shift->source_prior, state.mean_score);
    for (int j = 0; j < k; j++) {
        if (!(state.mean_score[j] > 0))
            return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                           "negative prior weights leave a class with a mean probability of %g; "
                           "use {method=bbse}",
                           state.mean_score[j]);
        shift->target_prior[j] = state.mean_score[j];
    }

    bl_mixture mixture = {.size = k,
                          .step = step,
                          .user = &state,
                          .least_change = LEAST_CHANGE,
                          .max_steps = MAX_STEPS};
    if (!bl_fit_mixture(ctx, &mixture, shift->target_prior))
        return false;
    shift->steps = mixture.steps;
    if (!mixture.converged)
        bl_warn(ctx, "EM had not settled after %d steps; compare with {method=bbse}", MAX_STEPS);
    return true;
}

const bl_label_method bl_em_method = {
    {"em", BALLAST_SHARE_METHOD,
     "maximum likelihood on calibrated probabilities; usually the most accurate"},

    .calibrates = true,
    .estimate = estimate};
