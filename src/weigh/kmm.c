/* Kernel mean matching (Huang et al. 2006) on Nystrom features, solved in its dual.
 *
 * The weights are w = clamp(c . phi, 0, clip), and c minimises the convex function
 *     E_q [w (c . phi) - w^2 / 2] - c . E_p phi + lambda c^T K c / 2,
 * where K is the centres' kernel matrix, and 0 for the constant. Working through K rather than its
 * eigenvectors makes every step a linear solve. The folds' Hessians nearly agree, so all folds take
 * their Newton steps with one, which is summed again when the set of clamped rows has moved. */
#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "linalg/solver.h"
#include "linalg/vector.h"
#include "weigh/gram.h"
#include "weigh/kernel_ratio.h"

enum { MAX_PASSES = 60 };

static const double LAMBDA = 1e-4;
/* Added to K's diagonal, times its largest eigenvalue, in place of dropping the small ones. */
static const double JITTER = 1e-6;
/* The Newton decrement, which is about the mean square of what the weights have yet to move. */
static const double SETTLED = 1e-6;
static const double STALE_SHARE = 0.02;

typedef struct fold_search {
    double value, step;
    bool moved, done;
} fold_search;

typedef struct kmm {
    const bl_kernel_fit *fit;
    bl_solver *solver;
    bl_moments gram;
    bl_layout penalty_rows;
    double *penalty; /* those rows of lambda K, which is size x size */
    double jitter;
    double *curvature;      /* per row: its weight in the Hessian, 0 if it is clamped */
    double *next_curvature; /* the same at the points last tried */
    /* A vector per fold. The fit's coefficients are the best points so far. */
    double *trial, *gradient, *direction, *pulled;
    double *sums;
    fold_search search[BL_MAX_FOLDS];
} kmm;

/* K's rows from `first` on, as many as fit, in basis->values. Gives their number. */
static int evaluate_centres(const bl_basis *basis, int64_t first, int most)
{
    int rows = (int)BL_MIN(most, basis->bumps - first);
    bl_basis_evaluate(basis, basis->centres->rows + first * basis->centres->columns, rows);
    return rows;
}

static void fill_penalty(kmm *state)
{
    const bl_basis *basis = state->fit->basis;
    const bl_layout own = state->penalty_rows;
    double total = 0;
    for (int64_t first = 0; first < basis->bumps; first += BL_BLOCK_ROWS) {
        int rows = evaluate_centres(basis, first, BL_BLOCK_ROWS);
        for (int64_t i = 0; i < rows; i++) {
            double *row = basis->values + i * basis->stride;
            for (int64_t j = 0; j < basis->bumps; j++)
                total += row[j] *= LAMBDA;
            if (bl_layout_holds(own, first + i))
                memcpy(state->penalty + (first + i - own.first) * basis->size, row,
                       (size_t)basis->bumps * sizeof *row);
        }
    }
    /* The mean row sum is close to the largest eigenvalue. */
    state->jitter = JITTER * total / basis->bumps;
    for (int64_t i = 0; i < own.count; i++)
        state->penalty[i * basis->size + own.first + i] += state->jitter;
}

/* pulled = lambda K trial, for the folds that go on. A row has one rank, which fixes its bits. */
static bool pull_trials(const kmm *state)
{
    const bl_basis *basis = state->fit->basis;
    const int64_t bytes = (int64_t)sizeof(double) * state->fit->folds * basis->stride;
    memset(state->pulled, 0, (size_t)bytes);
    for (int64_t i = 0; i < state->penalty_rows.count; i++)
        for (int64_t fold = 0; fold < state->fit->folds; fold++)
            if (!state->search[fold].done)
                state->pulled[fold * basis->stride + state->penalty_rows.first + i] =
                    bl_dot(state->penalty + i * basis->size, state->trial + fold * basis->stride,
                           basis->size);
    return bl_allreduce(basis->ctx, state->pulled, bytes, BL_OR_BYTES);
}

/* The Hessian's blocks of lambda K are worked out again, since other ranks hold their rows. */
static void add_penalty(const kmm *state, const bl_matrix *hessian)
{
    const bl_basis *basis = state->fit->basis;
    for (int64_t i = 0; i < hessian->rows.count && hessian->rows.index[i] < basis->bumps; i++) {
        const int row = hessian->rows.index[i];
        if (i % BL_MATRIX_BLOCK == 0)
            evaluate_centres(basis, row, BL_MATRIX_BLOCK);
        const double *bumps = basis->values + i % BL_MATRIX_BLOCK * basis->stride;
        for (int j = 0; j < hessian->columns.count; j++) {
            const int column = hessian->columns.index[j];
            if (column < basis->bumps)
                hessian->values[i * hessian->columns.count + j] +=
                    LAMBDA * bumps[column] + (row == column ? state->jitter : 0);
        }
    }
    double *constant = bl_matrix_entry(hessian, basis->bumps, basis->bumps);
    if (constant)
        *constant += LAMBDA; /* in case every row is clamped */
}

/* A scalar per fold for the objective, and then one for the rows whose curvature has changed. */
static void add_weights(const void *user, const bl_basis_block *block)
{
    const kmm *state = user;
    int folds = state->fit->folds;
    double clip = state->fit->clip;
    for (int64_t i = 0, row = block->first; i < block->rows; i++, row++) {
        double prior = bl_row_weight(block->table, row);
        int unclamped = 0;
        for (int fold = 0; fold < folds; fold++) {
            if (fold == block->table->label[row])
                continue;
            double raw = block->fitted[i * block->fitted_stride + fold];
            double weight = BL_MIN(BL_MAX(raw, 0), clip);
            block->factors[i * folds + fold] = prior * weight;
            block->scalars[fold] += prior * weight * (raw - weight / 2);
            unclamped += weight == raw;
        }
        state->next_curvature[row] = fabs(prior) * unclamped / (folds - 1);
        block->scalars[folds] += fabs(state->next_curvature[row] - state->curvature[row]);
    }
}

static double source_total(const bl_kernel_fit *fit)
{
    double total = 0;
    for (int fold = 0; fold < fit->folds; fold++)
        total += fit->source_total[fold];
    return total / (fit->folds - 1);
}

static bool renew_hessian(kmm *state)
{
    const bl_kernel_fit *fit = state->fit;
    memcpy(state->curvature, state->next_curvature,
           (size_t)fit->source->rows.count * sizeof(double));
    if (!bl_gram_sum(fit->basis, fit->source, state->curvature, &state->gram) ||
        !bl_moments_unpack(&state->gram, source_total(fit), &state->solver->matrix))
        return false;
    add_penalty(state, &state->solver->matrix);
    bool regular;
    return bl_solver_factor(state->solver, &regular) &&
           (regular || bl_fail(fit->basis->ctx, BALLAST_ERR_UNCORRECTABLE,
                               "kernel mean matching met a singular system; use fewer {centres}"));
}

/* Move to the fold's trial point if it is better, and else halve the step. */
static void judge_trial(kmm *state, int64_t fold)
{
    const bl_kernel_fit *fit = state->fit;
    int size = fit->basis->size;
    int64_t at = fold * fit->basis->stride;
    const double *trial = state->trial + at, *wanted = fit->target_mean + at;
    const double *pulled = state->pulled + at;
    double value =
        state->sums[(int64_t)fit->folds * fit->basis->stride + fold] / fit->source_total[fold] -
        bl_dot(trial, wanted, size) + bl_dot(trial, pulled, size) / 2;
    fold_search *search = &state->search[fold];
    search->moved = value < search->value;
    if (!search->moved) {
        search->step /= 2;
        return;
    }
    search->value = value;
    search->step = fmin(1, 2 * search->step);
    for (int j = 0; j < size; j++) {
        fit->coefficients[at + j] = trial[j];
        state->gradient[at + j] =
            state->sums[at + j] / fit->source_total[fold] - wanted[j] + pulled[j];
    }
}

static bool place_trial(kmm *state, int64_t fold)
{
    int size = state->fit->basis->size;
    int64_t at = fold * state->fit->basis->stride;
    fold_search *search = &state->search[fold];
    if (search->moved &&
        !bl_solver_solve(state->solver, state->gradient + at, state->direction + at))
        return false;
    search->done =
        search->step * bl_dot(state->gradient + at, state->direction + at, size) < SETTLED;
    for (int64_t j = at; j < at + size; j++)
        state->trial[j] = state->fit->coefficients[j] - search->step * state->direction[j];
    return true;
}

static bool take_round(kmm *state, bool first, bool *done)
{
    const bl_kernel_fit *fit = state->fit;
    bl_basis_pass pass = {.models = fit->folds,
                          .coefficients = state->trial,
                          .vectors = fit->folds,
                          .scalars = fit->folds + 1,
                          .visit = add_weights,
                          .user = state};
    if (!bl_basis_run(fit->basis, fit->source, &pass, state->sums) || !pull_trials(state))
        return false;
    bool all_moved = true;
    for (int fold = 0; fold < fit->folds; fold++) {
        if (state->search[fold].done)
            continue;
        judge_trial(state, fold);
        all_moved &= state->search[fold].moved;
    }
    double changed = state->sums[(int64_t)fit->folds * fit->basis->stride + fit->folds];
    if ((first || (all_moved && changed > STALE_SHARE * source_total(fit))) &&
        !renew_hessian(state))
        return false;
    *done = true;
    for (int fold = 0; fold < fit->folds; fold++) {
        if (!state->search[fold].done && !place_trial(state, fold))
            return false;
        *done &= state->search[fold].done;
    }
    return true;
}

static bool fit_kmm(const bl_kernel_fit *fit)
{
    const bl_basis *basis = fit->basis;
    BL_SCRATCH(scratch, basis->ctx);
    BL_SOLVER(solver);
    int64_t entries = (int64_t)fit->folds * basis->stride, rows = fit->source->rows.count;
    const bl_layout penalty_rows = bl_even_share(basis->ctx, basis->bumps);
    kmm state = {.fit = fit,
                 .solver = solver,
                 .penalty_rows = penalty_rows,
                 .penalty = BL_NEW(scratch, double, penalty_rows.count * basis->size),
                 .curvature = BL_NEW(scratch, double, rows),
                 .next_curvature = BL_NEW(scratch, double, rows),
                 .trial = bl_copy(scratch, fit->coefficients, entries, sizeof(double)),
                 .gradient = BL_NEW(scratch, double, entries),
                 .direction = BL_NEW(scratch, double, entries),
                 .sums = BL_NEW(scratch, double, entries + fit->folds + 1),
                 .pulled = BL_NEW(scratch, double, entries)};
    if (!bl_ok(basis->ctx) || !bl_gram_create(scratch, basis, fit->source, &state.gram) ||
        !bl_solver_open(basis->ctx, basis->size, BL_MATRIX_POSITIVE_DEFINITE, solver))
        return false;
    fill_penalty(&state);
    for (int fold = 0; fold < fit->folds; fold++)
        state.search[fold] = (fold_search){.value = INFINITY, .step = 1};
    bool done = false;
    for (int round = 0; round < MAX_PASSES && !done; round++)
        if (!take_round(&state, round == 0, &done))
            return false;
    return true;
}

static bool estimate(bl_context *ctx, bl_pool *pool, const bl_shift *shift, bl_ratios *ratios)
{
    static const bl_kernel_method method = {.fit = fit_kmm, .bounded = true};
    return bl_kernel_ratios(ctx, pool, &method, shift, ratios);
}

const bl_covariate_method bl_kmm_method = {
    {"kmm", BALLAST_RATIO_METHOD,
     "kernel mean matching: weights that equalise smooth averages; for few columns",
     BALLAST_NEEDS_COMPLETE_ROWS, BL_OPTIONS(&bl_centres_option)},
    .cost = {.buffer_mb = 20,
             .histogram_mb = 0.2,
             .row = 40,
             .cell = 4,
             .row_us = 32,
             .cell_us = 0.1,
             .centres = {&bl_centres_option, 400, .square = 32, .grams = 5, .solves = 5}},
    .form = BL_SHIFT_STANDARDIZED,
    .estimate = estimate};
