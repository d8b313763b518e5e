#include "linalg/nonnegative.h"

#include <math.h>

#include "linalg/vector.h"

enum { PATIENCE = 3, MAX_ROUNDS_PER_ENTRY = 20 };

/* A gradient this small, against the right-hand side, is the rounding of the solution. */
static const double FLAT = 1e-11;

double *bl_normal_matrix(bl_pool *pool, const double *a, int n)
{
    double *normal = BL_NEW(pool, double, (int64_t)n *n);
    if (!normal)
        return NULL;
    for (int64_t i = 0; i < n; i++)
        for (int64_t k = 0; k < n; k++)
            if (a[k * n + i] != 0)
                bl_add_multiple(normal + i * n, a[k * n + i], a + k * n, n);
    return normal;
}

/* Entries held at 0 keep their diagonal alone, so the system's size and scale stay the same. */
static bool solve_free(bl_solver *solver, const double *normal, double ridge, const double *right,
                       const bool *is_free, double *x)
{
    const bl_matrix *matrix = &solver->matrix;
    double *value = matrix->values;
    for (int r = 0; r < matrix->rows.count; r++)
        for (int c = 0; c < matrix->columns.count; c++) {
            const int64_t i = matrix->rows.index[r], j = matrix->columns.index[c];
            const double entry = normal[i * matrix->n + j];
            *value++ = i == j ? entry + ridge : is_free[i] && is_free[j] ? entry : 0;
        }
    for (int i = 0; i < matrix->n; i++)
        x[i] = is_free[i] ? right[i] : 0;
    return bl_solver_solve_once(solver, x, x);
}

/* Free entries that came out negative, and held ones that would gain from rising. */
static int find_misplaced(const double *normal, int n, const double *right, const bool *is_free,
                          const double *x, int *misplaced)
{
    double flat = FLAT * sqrt(bl_dot(right, right, n));
    int count = 0;
    for (int i = 0; i < n; i++)
        if (is_free[i] ? x[i] < 0 : bl_dot(normal + (int64_t)i * n, x, n) - right[i] < -flat)
            misplaced[count++] = i;
    return count;
}

bool bl_solve_nonnegative(bl_solver *solver, const double *normal, double ridge,
                          const double *right, double *x)
{
    bl_context *ctx = solver->pool.ctx;
    BL_SCRATCH(scratch, ctx);
    int n = solver->matrix.n;
    bool *is_free = BL_NEW(scratch, bool, n);
    int *misplaced = BL_NEW(scratch, int, n);
    if (!is_free || !misplaced)
        return false;
    for (int i = 0; i < n; i++)
        is_free[i] = x[i] > 0;

    int fewest = n + 1, stalled = 0;
    for (int round = 0; round < MAX_ROUNDS_PER_ENTRY * n; round++) {
        if (!solve_free(solver, normal, ridge, right, is_free, x))
            return false;
        int count = find_misplaced(normal, n, right, is_free, x, misplaced);
        if (count == 0)
            return true;
        stalled = count < fewest ? 0 : stalled + 1;
        fewest = BL_MIN(fewest, count);
        /* Moving them all is fast but can cycle; moving only the last one cannot. */
        for (int i = stalled > PATIENCE ? count - 1 : 0; i < count; i++)
            is_free[misplaced[i]] = !is_free[misplaced[i]];
    }
    return bl_fail(ctx, BALLAST_ERR_UNCORRECTABLE,
                   "a least-squares fit of %d shares did not settle; try another method", n);
}
