#include "weigh/entropy.h"

#include <math.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "kernel/elementary.h"
#include "linalg/solver.h"
#include "linalg/vector.h"
#include "stats/sum.h"
#include "table/checkpoint.h"

enum { MAX_ROUNDS = 200, MAX_HALVINGS = 50, MAX_REFUTED_ROUNDS = 8 };

/* Of the error, which is the largest relative gap. Below the first there is nothing left to gain.
 * Below the second the constraints count as met once it stops falling, as where columns are sums of
 * others but for their rounding. */
static const double SETTLED = 1e-14, NEAR_ENOUGH = 1e-7;

/* A factorisation serves for further steps while each leaves at most this much of the error. */
static const double FAST = 0.05;

/* The ridge is the error times a damping, which falls after whole steps and rises after cut ones.
 * So redundant constraints and flat directions need no special care, and the last steps are
 * Newton's own. The least ridge is for each column, and keeps the solve reproducible. */
static const double FIRST_DAMPING = 0.05, LEAST_DAMPING = 1e-6, LEAST_RIDGE = 2e-12;

static const double LARGEST_EXPONENT = 300;

typedef struct newton {
    bl_context *ctx;
    const bl_constraints *constraints;
    const double *prior;
    bl_bounds bounds, log_bounds;
    bl_entropy_fit *fit;

    /* All that a round hands to the next. */
    double *exponent; /* per row: x . coefficients */
    double damping;
    int rounds, refuted_rounds;
    bool done;

    double *work;                 /* per row: weights, or the exponents' changes in a step */
    double *scale, *right, *step; /* per constraint */
    double potential, error;      /* the rows' part of the dual, and the largest relative gap */
    bool refuted;                 /* the last step proved that no weights meet the constraints */
} newton;

static void describe(bl_state *state, void *user)
{
    newton *run = user;
    BL_STATE(state, run->damping);
    BL_STATE(state, run->rounds);
    BL_STATE(state, run->refuted_rounds);
    BL_STATE(state, run->done);
    BL_STATE(state, run->fit->steps);
    bl_state_rows(state, run->exponent, run->constraints->table->rows.count, sizeof(double));
}

static inline double within(bl_bounds bounds, double value)
{
    return BL_MIN(BL_MAX(value, bounds.low), bounds.high);
}

/* Sets the factors for so much of the step, and gives their potential. */
static double try_length(const newton *run, double length)
{
    const int64_t rows = run->constraints->table->rows.count;
    bl_sum potential = {0};
    for (int64_t first = 0; first < rows; first += BL_BLOCK_ROWS) {
        const int64_t count = BL_MIN(BL_BLOCK_ROWS, rows - first);
        double *factor = run->fit->factor + first, beyond[BL_BLOCK_ROWS], sum = 0;
        for (int64_t i = 0; i < count; i++) {
            const double exponent = run->exponent[first + i] + length * run->work[first + i];
            factor[i] = within(run->log_bounds, exponent);
            beyond[i] = exponent - factor[i];
        }
        run->ctx->kernels->elementary->exp64(factor, count, factor);
        for (int64_t i = 0; i < count; i++) {
            factor[i] = beyond[i] < 0   ? run->bounds.low
                        : beyond[i] > 0 ? run->bounds.high
                                        : within(run->bounds, factor[i]);
            sum += run->prior[first + i] * factor[i] * (1 + beyond[i]);
        }
        bl_sum_add(&potential, sum);
    }
    return bl_sum_total(run->ctx, potential);
}

/* What a constraint's products are divided by, so that the matrix has a diagonal near 1. */
static double size_of(const newton *run, int j)
{
    const bl_constraint_sums *sums = &run->fit->sums;
    const double size = j < run->constraints->means
                            ? sums->squares[j]
                            : fmax(fabs(sums->plain[j]), run->constraints->wanted[j]);
    return size > 0 ? size : 1;
}

/* Moves to where try_length last looked, and measures the gaps there. */
static bool advance(newton *run, double length, double potential)
{
    const bl_constraints *constraints = run->constraints;
    bl_entropy_fit *fit = run->fit;
    for (int64_t row = 0; row < constraints->table->rows.count; row++) {
        run->exponent[row] += length * run->work[row];
        run->work[row] = run->prior[row] * fit->factor[row];
    }
    if (!bl_sum_constraints(run->ctx, constraints, run->work, &fit->sums))
        return false;
    run->potential = potential;
    run->error = 0;
    for (int j = 0; j < constraints->count; j++) {
        const double gap = fabs(fit->sums.plain[j] - constraints->wanted[j]);
        const bool mean = j < constraints->means;
        const double error = gap == 0 ? 0 : gap / (mean ? fit->sums.absolute[j] : size_of(run, j));
        fit->gap[j] = mean ? gap / sqrt(size_of(run, j)) : gap;
        run->error = isfinite(error) ? fmax(run->error, error) : 1;
    }
    return true;
}

static bool factorise(newton *run, bl_solver *solver)
{
    const bl_constraints *constraints = run->constraints;
    for (int j = 0; j < constraints->count; j++)
        run->scale[j] = 1 / sqrt(size_of(run, j));
    /* A row at a bound does not answer to a small step. */
    for (int64_t row = 0; row < constraints->table->rows.count; row++)
        if (run->exponent[row] != within(run->log_bounds, run->exponent[row]))
            run->work[row] = 0;
    double *diagonal = run->right;
    if (!bl_constraint_products(run->ctx, constraints, run->work, run->scale,
                                fmax(run->fit->sums.weight, 1), &solver->matrix) ||
        !bl_matrix_get_diagonal(&solver->matrix, diagonal))
        return false;
    double ridge =
        fmax(run->damping * run->error, LEAST_RIDGE * (constraints->means + constraints->groups));
    /* Only negative prior weights make it try again. */
    for (bool regular = false; !regular; ridge *= 10) {
        if (ridge > 1 / LEAST_RIDGE)
            return bl_fail(run->ctx, BALLAST_ERR_UNCORRECTABLE,
                           "the margins cannot be met, as the values or the prior weights are too "
                           "extreme; look for junk in them");
        bl_matrix_set_diagonal(&solver->matrix, diagonal, ridge);
        if (!bl_solver_factor(solver, &regular))
            return false;
    }
    return true;
}

/* The most that the weighted sum of the exponents' changes can be, under any weights within the
 * bounds. Constraints that ask for more cannot be met (Farkas's lemma). */
static double most_attainable(const newton *run)
{
    const int64_t rows = run->constraints->table->rows.count;
    bl_sum exact[2] = {0};
    double largest = -INFINITY, sums[2] = {0};
    for (int64_t first = 0; first < rows; first += BL_BLOCK_ROWS) {
        double block[2] = {0};
        for (int64_t row = first; row < BL_MIN(first + BL_BLOCK_ROWS, rows); row++) {
            const double change = run->work[row], term = run->prior[row] * change;
            block[0] += term;
            block[1] += fabs(term);
            largest = change > largest && run->prior[row] != 0 ? change : largest;
        }
        bl_sum_add_each(exact, block, 2);
    }
    bl_sum_reduce(run->ctx, exact, 2, sums);
    bl_allreduce(run->ctx, &largest, 1, BL_MAX_DOUBLE);
    const bl_bounds bounds = run->bounds;
    return bounds.low * sums[0] +
           fmin((1 - bounds.low) * largest, (bounds.high - bounds.low) * (sums[0] + sums[1]) / 2);
}

/* *length is how much of the step lowered the dual enough; 0 if none did. */
static bool take_step(newton *run, const bl_solver *solver, double *length)
{
    const bl_constraints *constraints = run->constraints;
    const int count = constraints->count;
    for (int j = 0; j < count; j++)
        run->right[j] = (constraints->wanted[j] - run->fit->sums.plain[j]) * run->scale[j];
    if (!bl_solver_solve(solver, run->right, run->step))
        return false;
    const double promised = bl_dot(run->right, run->step, count);
    double size = 0;
    for (int j = 0; j < count; j++) {
        size += fabs(run->step[j]);
        run->step[j] *= run->scale[j];
    }
    const double asked = bl_dot(constraints->wanted, run->step, count);
    const double rounding = 1e-15 * (fabs(run->potential) + size + 10);
    bl_apply_constraints(constraints, run->step, run->work);
    run->refuted = run->error > NEAR_ENOUGH && asked > most_attainable(run) + rounding;
    run->fit->steps++;
    *length = 1;
    for (int halvings = 0; halvings < MAX_HALVINGS && bl_ok(run->ctx); halvings++, *length /= 2) {
        const double potential = try_length(run, *length);
        if (potential - run->potential <= *length * (asked - 0.1 * promised) + rounding)
            return advance(run, *length, potential);
    }
    *length = 0;
    return advance(run, 0, try_length(run, 0));
}

static bool run_round(newton *run, bl_solver *solver)
{
    const double first_error = run->error;
    double length = 0, before = first_error;
    if (!factorise(run, solver) || !take_step(run, solver, &length))
        return false;
    const bool stuck = length == 0;
    run->damping = length == 1 || stuck ? fmax(run->damping / 4, LEAST_DAMPING)
                                        : fmin(run->damping / length, 1);
    while (run->error > SETTLED && run->error < FAST * before) {
        before = run->error;
        if (!take_step(run, solver, &length))
            return false;
    }
    /* After a refutation a few more rounds settle all that can be met, so the rest stands out. */
    run->refuted_rounds += run->refuted;
    const bool stalled = run->error <= NEAR_ENOUGH
                             ? run->error > 0.7 * first_error
                             : run->refuted_rounds >= MAX_REFUTED_ROUNDS ||
                                   (run->refuted && fabs(run->error / first_error - 1) < 1e-3);
    run->done = ++run->rounds == MAX_ROUNDS || stuck || stalled || run->error <= SETTLED;
    return bl_progress(run->ctx, run->rounds, 0);
}

bool bl_balance_entropy(bl_context *ctx, bl_pool *pool, const bl_constraints *constraints,
                        const double *prior, bl_bounds bounds, bl_entropy_fit *fit)
{
    BL_SCRATCH(scratch, ctx);
    const int64_t rows = constraints->table->rows.count;
    const int count = constraints->count;
    *fit =
        (bl_entropy_fit){.factor = BL_NEW(pool, double, rows), .gap = BL_NEW(pool, double, count)};
    bounds.high = fmin(bounds.high, bl_exp(LARGEST_EXPONENT));
    newton run = {.ctx = ctx,
                  .constraints = constraints,
                  .prior = prior,
                  .bounds = bounds,
                  .log_bounds = {bl_log(bounds.low), bl_log(bounds.high)},
                  .fit = fit,
                  .exponent = BL_NEW(scratch, double, rows),
                  .damping = FIRST_DAMPING,
                  .work = BL_NEW(scratch, double, rows),
                  .scale = BL_NEW(scratch, double, count),
                  .right = BL_NEW(scratch, double, count),
                  .step = BL_NEW(scratch, double, count)};
    BL_SOLVER(solver);
    BL_LOOP(loop);
    if (!bl_constraint_sums_create(pool, constraints, &fit->sums) ||
        !bl_solver_open(ctx, count, BL_MATRIX_POSITIVE_DEFINITE, solver) ||
        !bl_loop_open(ctx, &loop, constraints->name, describe, &run) ||
        !advance(&run, 0, try_length(&run, 0)))
        return false;
    while (!run.done && run.error > SETTLED)
        if (!run_round(&run, solver) || !bl_loop_pause(&loop))
            return false;
    fit->met = run.error <= NEAR_ENOUGH;
    return bl_loop_finish(&loop);
}
