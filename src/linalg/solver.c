#include "linalg/solver.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/layout.h"
#include "kernel/dense.h"
#include "linalg/scalapack.h"

enum { BLOCK = 64, DESCRIPTOR_LENGTH = 9, KEPT_BITS = 40, MAX_REFINEMENTS = 30 };

/* Sizes of a correction, relative to the solution. */
static const double SETTLED = 0x1p-70, TRUSTED = 0x1p-52;

static const int ZERO = 0, ONE = 1, BLOCK_SIZE = BLOCK;

/* A macro, so that a build without MPI refers to no ScaLAPACK even when it is not optimised. */
#define USES_SCALAPACK(solver) (BALLAST_HAS_MPI && (solver)->system >= 0)

/* As square as the ranks allow, with a block at least for each. */
static void choose_grid(int ranks, int n, int *rows, int *columns)
{
    int blocks = (int)bl_divide_up(n, BLOCK);
    *rows = BL_MIN((int)sqrt(ranks), blocks);
    *columns = BL_MIN(ranks / *rows, blocks);
}

static void join_grid(const bl_context *ctx, bl_solver *solver)
{
    solver->grid = solver->system = bl_blacs_handle(ctx);
    if (USES_SCALAPACK(solver)) {
        choose_grid(ctx->ranks, solver->n, &solver->grid_rows, &solver->grid_columns);
        Cblacs_gridinit(&solver->grid, "Row", solver->grid_rows, solver->grid_columns);
        if (solver->grid < 0)
            return;
        Cblacs_gridinfo(solver->grid, &solver->grid_rows, &solver->grid_columns, &solver->grid_row,
                        &solver->grid_column);
        solver->local_rows =
            numroc_(&solver->n, &BLOCK_SIZE, &solver->grid_row, &ZERO, &solver->grid_rows);
        solver->local_columns =
            numroc_(&solver->n, &BLOCK_SIZE, &solver->grid_column, &ZERO, &solver->grid_columns);
    } else if (ctx->rank == 0) {
        solver->grid = 0;
        solver->grid_rows = solver->grid_columns = 1;
        solver->local_rows = solver->local_columns = solver->n;
    }
}

bool bl_solver_open(bl_context *ctx, int n, bl_matrix_kind kind, bl_solver *solver)
{
    if (!bl_agree(ctx))
        return false;
    *solver = (bl_solver){.pool = {ctx, NULL}, .n = n, .kind = kind, .open = true};
    join_grid(ctx, solver);
    /* The setting is the whole process's. A solver that finds it at 1 leaves it alone, so that
     * solvers on other threads cannot make it stay there. */
    solver->blas_threads = solver->grid >= 0 ? openblas_get_num_threads() : 1;
    if (solver->blas_threads > 1)
        openblas_set_num_threads(1);

    bl_pool *pool = &solver->pool;
    solver->matrix = BL_NEW(pool, double, (int64_t)n *n);
    solver->factor = BL_NEW(pool, double, (int64_t)solver->local_rows * solver->local_columns);
    solver->column = BL_NEW(pool, double, solver->local_rows);
    solver->pivots = BL_NEW(pool, int, solver->local_rows + BLOCK);
    return bl_ok(ctx);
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

static int64_t global_index(int local, int process, int processes)
{
    return ((int64_t)(local / BLOCK) * processes + process) * BLOCK + local % BLOCK;
}

static void describe(const bl_solver *solver, int columns, int descriptor[DESCRIPTOR_LENGTH])
{
    const int dense[DESCRIPTOR_LENGTH] = {1, solver->grid,      solver->n, columns, BLOCK, BLOCK, 0,
                                          0, solver->local_rows};
    memcpy(descriptor, dense, sizeof dense);
}

/* Rows of the matrix become Fortran's columns, so the grid holds the transpose. */
static int factor_on_grid(bl_solver *solver)
{
    double *local = solver->factor;
    for (int j = 0; j < solver->local_columns; j++) {
        const double *row =
            solver->matrix + global_index(j, solver->grid_column, solver->grid_columns) * solver->n;
        for (int i = 0; i < solver->local_rows; i++)
            *local++ = row[global_index(i, solver->grid_row, solver->grid_rows)];
    }
    int descriptor[DESCRIPTOR_LENGTH], info = 0;
    describe(solver, solver->n, descriptor);
    const int *n = &solver->n;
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
    if (!bl_agree(ctx))
        return false;
    *regular = bl_total_of(ctx, solver->grid >= 0 && factor_on_grid(solver) != 0) == 0;
    return bl_ok(ctx);
}

/* Each entry is held by one rank and is zero bits on the others. */
static bool share(const bl_solver *solver, double *vector)
{
    return bl_allreduce(solver->pool.ctx, vector, solver->n * (int64_t)sizeof *vector, BL_OR_BYTES);
}

/* In place, with the factors' own accuracy. */
static bool solve_roughly(const bl_solver *solver, double *x)
{
    if (!bl_agree(solver->pool.ctx))
        return false;
    int held = solver->grid_column == 0 ? solver->local_rows : 0;
    for (int i = 0; i < held; i++)
        solver->column[i] = x[global_index(i, solver->grid_row, solver->grid_rows)];
    if (solver->grid >= 0) {
        int matrix[DESCRIPTOR_LENGTH], vector[DESCRIPTOR_LENGTH], info = 0;
        describe(solver, solver->n, matrix);
        describe(solver, 1, vector);
        const int *n = &solver->n;
        const bool definite = solver->kind == BL_MATRIX_POSITIVE_DEFINITE;
        if (USES_SCALAPACK(solver) && definite)
            pdpotrs_("L", n, &ONE, solver->factor, &ONE, &ONE, matrix, solver->column, &ONE, &ONE,
                     vector, &info, 1);
        else if (USES_SCALAPACK(solver))
            pdgetrs_("T", n, &ONE, solver->factor, &ONE, &ONE, matrix, solver->pivots,
                     solver->column, &ONE, &ONE, vector, &info, 1);
        else if (definite)
            dpotrs_("L", n, &ONE, solver->factor, n, solver->column, n, &info, 1);
        else
            dgetrs_("T", n, &ONE, solver->factor, n, solver->pivots, solver->column, n, &info, 1);
    }
    memset(x, 0, (size_t)solver->n * sizeof *x);
    for (int i = 0; i < held; i++)
        x[global_index(i, solver->grid_row, solver->grid_rows)] = solver->column[i];
    return share(solver, x);
}

static bool find_residual(const bl_solver *solver, const double *right, const double *high,
                          const double *low, double *residual)
{
    const bl_context *ctx = solver->pool.ctx;
    memset(residual, 0, (size_t)solver->n * sizeof *residual);
    for (int64_t i = ctx->rank; i < solver->n; i += ctx->ranks)
        residual[i] = ctx->kernels->dense->residual(right[i], solver->matrix + i * solver->n, high,
                                                    low, solver->n);
    return share(solver, residual);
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
                   solver->n);
}

bool bl_solver_solve(const bl_solver *solver, const double *right, double *x)
{
    BL_SCRATCH(scratch, solver->pool.ctx);
    int n = solver->n;
    double *high = BL_NEW(scratch, double, n), *low = BL_NEW(scratch, double, n);
    double *correction = bl_copy(scratch, right, n, sizeof *right);
    if (!high || !low || !correction)
        return false;

    double size = INFINITY;
    for (int step = 0; step < MAX_REFINEMENTS; step++) {
        if (!solve_roughly(solver, correction))
            return false;
        add_correction(high, low, correction, n);
        double previous = size;
        size = largest_of(correction, n);
        if (size <= SETTLED * largest_of(high, n) || !(size < previous / 2))
            break;
        if (!find_residual(solver, right, high, low, correction))
            return false;
    }
    if (!isfinite(size) || !(size <= TRUSTED * largest_of(high, n)))
        return fail_ill_conditioned(solver);
    round_solution(high, low, n);
    memcpy(x, high, (size_t)n * sizeof *x);
    return true;
}

bool bl_solver_solve_once(bl_solver *solver, const double *right, double *x)
{
    bool regular;
    if (!bl_solver_factor(solver, &regular))
        return false;
    return regular ? bl_solver_solve(solver, right, x) : fail_ill_conditioned(solver);
}
