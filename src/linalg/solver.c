#include "linalg/solver.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "kernel/dense.h"
#include "linalg/scalapack.h"
#include "stats/sum.h"

enum { BLOCK = BL_MATRIX_BLOCK, DESCRIPTOR_LENGTH = 9, KEPT_BITS = 40, MAX_REFINEMENTS = 30 };

/* Sizes of a correction, relative to the solution. */
static const double SETTLED = 0x1p-70, TRUSTED = 0x1p-52;

static const int ONE = 1;

/* A macro, so that a build without ScaLAPACK refers to none of it even when it is not optimised. */
#define USES_SCALAPACK(solver) (BALLAST_HAS_SCALAPACK && (solver)->system >= 0)

static bool in_grid(const bl_solver *solver)
{
    return solver->matrix.rows.count > 0;
}

static bool lay_out(bl_solver *solver, int n, int ranks)
{
    bl_pool *pool = &solver->pool;
    const bl_matrix *matrix = &solver->matrix;
    if (!bl_matrix_create(pool, n, ranks, &solver->matrix))
        return false;
    const int64_t entries = (int64_t)matrix->rows.count * matrix->columns.count;
    if (bl_matrix_ranks(matrix) > 1 && entries > INT_MAX)
        return bl_fail(pool->ctx, BALLAST_ERR_MEMORY,
                       "a system of %d equations leaves a rank more entries than ScaLAPACK can "
                       "count; use more ranks",
                       n);
    solver->factor = BL_NEW(pool, double, entries);
    solver->pivots = BL_NEW(pool, int, matrix->columns.count + BLOCK);
    return bl_ok(pool->ctx);
}

bool bl_solver_open(bl_context *ctx, int n, bl_matrix_kind kind, bl_solver *solver)
{
    *solver =
        (bl_solver){.pool = {ctx, NULL}, .kind = kind, .open = true, .system = -1, .grid = -1};
    if (n > BLOCK && ctx->ranks > 1)
        solver->system = bl_blacs_handle(ctx);
    if (!lay_out(solver, n, USES_SCALAPACK(solver) ? ctx->ranks : 1))
        return false;
    if (USES_SCALAPACK(solver)) {
        if (!bl_agree(ctx))
            return false;
        /* Rows of the matrix are Fortran's columns, so ScaLAPACK sees the transpose. */
        solver->grid = solver->system;
        Cblacs_gridinit(&solver->grid, "Column", solver->matrix.columns.ranks,
                        solver->matrix.rows.ranks);
    }
    /* The setting is the whole process's. A solver that finds it at 1 leaves it alone, so that
     * solvers on other threads cannot make it stay there. */
    solver->blas_threads = in_grid(solver) ? openblas_get_num_threads() : 1;
    if (solver->blas_threads > 1)
        openblas_set_num_threads(1);
    return true;
}

void bl_solver_close(bl_solver *solver)
{
    if (!solver->open)
        return;
    if (USES_SCALAPACK(solver) && solver->grid >= 0)
        Cblacs_gridexit(solver->grid);
    if (USES_SCALAPACK(solver))
        Cfree_blacs_system_handle(solver->system);
    if (solver->blas_threads > 1)
        openblas_set_num_threads(solver->blas_threads);
    bl_pool_clear(&solver->pool);
    solver->open = false;
}

static void describe(const bl_solver *solver, int columns, int descriptor[DESCRIPTOR_LENGTH])
{
    const int dense[DESCRIPTOR_LENGTH] = {1,
                                          solver->grid,
                                          solver->matrix.n,
                                          columns,
                                          BLOCK,
                                          BLOCK,
                                          0,
                                          0,
                                          solver->matrix.columns.count};
    memcpy(descriptor, dense, sizeof dense);
}

static int factor_on_grid(bl_solver *solver)
{
    const bl_matrix *matrix = &solver->matrix;
    memcpy(solver->factor, matrix->values,
           (size_t)matrix->rows.count * (size_t)matrix->columns.count * sizeof(double));
    int descriptor[DESCRIPTOR_LENGTH], info = 0;
    describe(solver, matrix->n, descriptor);
    const int *n = &matrix->n;
    const bool definite = solver->kind == BL_MATRIX_POSITIVE_DEFINITE;
    if (USES_SCALAPACK(solver) && definite)
        pdpotrf_("L", n, solver->factor, &ONE, &ONE, descriptor, &info, 1);
    else if (USES_SCALAPACK(solver))
        pdgetrf_(n, n, solver->factor, &ONE, &ONE, descriptor, solver->pivots, &info);
    else if (definite)
        dpotrf_("L", n, solver->factor, n, &info, 1);
    else
        dgetrf_(n, n, solver->factor, n, solver->pivots, &info);
    return info;
}

bool bl_solver_factor(bl_solver *solver, bool *regular)
{
    bl_context *ctx = solver->pool.ctx;
    if (USES_SCALAPACK(solver) && !bl_agree(ctx))
        return false;
    *regular = bl_total_of(ctx, in_grid(solver) && factor_on_grid(solver) != 0) == 0;
    return bl_ok(ctx);
}

/* Under ScaLAPACK all ranks refine together, and under LAPACK rank 0 does so alone. */
typedef struct refinement {
    const bl_solver *solver;
    const double *right;
    double *high, *low, *correction;
    double *own_high, *own_low, *own_correction; /* at this rank's columns */
    bl_sum *residual;
} refinement;

static void pick_own(const bl_matrix *matrix, const double *whole, double *own)
{
    for (int j = 0; j < matrix->columns.count; j++)
        own[j] = whole[matrix->columns.index[j]];
}

static void solve_on_grid(const bl_solver *solver, double *x)
{
    int matrix[DESCRIPTOR_LENGTH], vector[DESCRIPTOR_LENGTH], info = 0;
    const int *n = &solver->matrix.n;
    describe(solver, *n, matrix);
    describe(solver, 1, vector);
    const bool definite = solver->kind == BL_MATRIX_POSITIVE_DEFINITE;
    if (USES_SCALAPACK(solver) && definite)
        pdpotrs_("L", n, &ONE, solver->factor, &ONE, &ONE, matrix, x, &ONE, &ONE, vector, &info, 1);
    else if (USES_SCALAPACK(solver))
        pdgetrs_("T", n, &ONE, solver->factor, &ONE, &ONE, matrix, solver->pivots, x, &ONE, &ONE,
                 vector, &info, 1);
    else if (definite)
        dpotrs_("L", n, &ONE, solver->factor, n, x, n, &info, 1);
    else
        dgetrs_("T", n, &ONE, solver->factor, n, solver->pivots, x, n, &info, 1);
}

/* The correction in place, with the factors' own accuracy. Under ScaLAPACK, the ranks that have a
 * part of the matrix's first row hold a vector, and the others give zero bits for it. */
static bool solve_roughly(const refinement *state)
{
    const bl_solver *solver = state->solver;
    const bl_matrix *matrix = &solver->matrix;
    if (!USES_SCALAPACK(solver)) {
        solve_on_grid(solver, state->correction);
        return true;
    }
    if (!bl_agree(matrix->ctx))
        return false;
    pick_own(matrix, state->correction, state->own_correction);
    if (in_grid(solver))
        solve_on_grid(solver, state->own_correction);
    const int64_t bytes = matrix->n * (int64_t)sizeof(double);
    memset(state->correction, 0, (size_t)bytes);
    for (int j = 0; j < matrix->columns.count && matrix->rows.index[0] == 0; j++)
        state->correction[matrix->columns.index[j]] = state->own_correction[j];
    return bl_allreduce(matrix->ctx, state->correction, bytes, BL_OR_BYTES);
}

/* The correction becomes right - matrix (high + low). */
static bool find_residual(const refinement *state)
{
    const bl_matrix *matrix = &state->solver->matrix;
    bl_context *ctx = matrix->ctx;
    pick_own(matrix, state->high, state->own_high);
    pick_own(matrix, state->low, state->own_low);
    memset(state->residual, 0, (size_t)matrix->n * sizeof *state->residual);
    for (int64_t i = 0; i < matrix->rows.count; i++) {
        double parts[2];
        ctx->kernels->dense->precise_dot(matrix->values + i * matrix->columns.count,
                                         state->own_high, state->own_low, matrix->columns.count,
                                         parts);
        bl_sum_add(&state->residual[matrix->rows.index[i]], -parts[0]);
        bl_sum_add(&state->residual[matrix->rows.index[i]], -parts[1]);
    }
    if (USES_SCALAPACK(state->solver) && !bl_sum_reduce(ctx, state->residual, matrix->n, NULL))
        return false;
    bl_sum_add_each(state->residual, state->right, matrix->n);
    for (int i = 0; i < matrix->n; i++)
        state->correction[i] = bl_sum_value(&state->residual[i]);
    return true;
}

/* NaN if any entry is. */
static double largest_of(const double *values, int n)
{
    double largest = 0;
    for (int i = 0; i < n && !isnan(largest); i++)
        if (!(fabs(values[i]) <= largest))
            largest = fabs(values[i]);
    return largest;
}

static void add_correction(double *high, double *low, const double *correction, int n)
{
    for (int i = 0; i < n; i++) {
        double change = low[i] + correction[i];
        double sum = high[i] + change;
        double taken = sum - high[i];
        low[i] = (high[i] - (sum - taken)) + (change - taken);
        high[i] = sum;
    }
}

/* Exact solutions are often short binary fractions. The two odd constants keep those away from
 * the places where the choice of unit, or the rounding, could go either way. */
static void round_solution(double *high, const double *low, int n)
{
    int exponent;
    frexp(largest_of(high, n) * 1.0471975511965976, &exponent);
    for (int i = 0; i < n; i++) {
        double units = ldexp(high[i], KEPT_BITS - exponent);
        double whole = floor(units);
        double rest = (units - whole) + ldexp(low[i], KEPT_BITS - exponent);
        high[i] = ldexp(whole + (rest > 0.5036592108623013), exponent - KEPT_BITS);
    }
}

static bool fail_ill_conditioned(const bl_solver *solver)
{
    return bl_fail(solver->pool.ctx, BALLAST_ERR_UNCORRECTABLE,
                   "a system of %d equations is too close to singular to be solved reproducibly; "
                   "try another method",
                   solver->matrix.n);
}

static bool refine(const bl_solver *solver, const double *right, double *x)
{
    BL_SCRATCH(scratch, solver->pool.ctx);
    const int n = solver->matrix.n, own = solver->matrix.columns.count;
    const refinement state = {.solver = solver,
                              .right = right,
                              .high = BL_NEW(scratch, double, n),
                              .low = BL_NEW(scratch, double, n),
                              .correction = bl_copy(scratch, right, n, sizeof *right),
                              .own_high = BL_NEW(scratch, double, own),
                              .own_low = BL_NEW(scratch, double, own),
                              .own_correction = BL_NEW(scratch, double, own),
                              .residual = BL_NEW(scratch, bl_sum, n)};
    if (!bl_ok(scratch->ctx))
        return false;

    double size = INFINITY;
    for (int step = 0; step < MAX_REFINEMENTS; step++) {
        if (!solve_roughly(&state))
            return false;
        add_correction(state.high, state.low, state.correction, n);
        double previous = size;
        size = largest_of(state.correction, n);
        if (size <= SETTLED * largest_of(state.high, n) || !(size < previous / 2))
            break;
        if (!find_residual(&state))
            return false;
    }
    if (!isfinite(size) || !(size <= TRUSTED * largest_of(state.high, n)))
        return fail_ill_conditioned(solver);
    round_solution(state.high, state.low, n);
    memcpy(x, state.high, (size_t)n * sizeof *x);
    return true;
}

bool bl_solver_solve(const bl_solver *solver, const double *right, double *x)
{
    if (USES_SCALAPACK(solver))
        return refine(solver, right, x);
    if (in_grid(solver))
        refine(solver, right, x);
    return bl_broadcast(solver->pool.ctx, x, solver->matrix.n * (int64_t)sizeof *x, 0);
}

bool bl_solver_solve_once(bl_solver *solver, const double *right, double *x)
{
    bool regular;
    if (!bl_solver_factor(solver, &regular))
        return false;
    return regular ? bl_solver_solve(solver, right, x) : fail_ill_conditioned(solver);
}
