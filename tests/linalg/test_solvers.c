#include <math.h>

#include "base/elementary.h"
#include "base/random.h"
#include "comm/collective.h"
#include "linalg/cholesky.h"
#include "linalg/inverse.h"
#include "linalg/moments.h"
#include "linalg/nonnegative.h"
#include "linalg/vector.h"
#include "support/harness.h"

typedef struct example {
    int n;
    bl_matrix_kind kind;
    double condition;
} example;

static double *random_vector(bl_pool *pool, int n, int64_t id)
{
    double *values = BL_NEW(pool, double, n);
    for (int i = 0; i < n; i++)
        values[i] = bl_random_normal(bl_stream_for(1, "test"), id, i);
    return values;
}

/* Multiply by a Householder reflection from the right, and transpose. */
static void reflect(bl_pool *pool, double *a, int n, int64_t id)
{
    const double *v = random_vector(pool, n, id);
    for (int64_t i = 0; i < n; i++)
        bl_add_multiple(a + i * n, -2 * bl_dot(a + i * n, v, n) / bl_dot(v, v, n), v, n);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < i; j++) {
            double kept = a[i * n + j];
            a[i * n + j] = a[j * n + i];
            a[j * n + i] = kept;
        }
}

/* Singular values fall evenly, in the logarithm, from 1 to 1 / condition. */
static double *make_matrix(bl_pool *pool, example e)
{
    int64_t n = e.n;
    double *a = BL_NEW(pool, double, n *n);
    for (int64_t i = 0; i < n; i++)
        a[i * n + i] = bl_pow(e.condition, -(double)i / (double)BL_MAX(1, n - 1));
    for (int step = 0; step < 8; step++)
        reflect(pool, a, e.n, e.kind == BL_MATRIX_GENERAL ? step : step / 2);
    for (int64_t i = 0; i < n && e.kind != BL_MATRIX_GENERAL; i++)
        for (int64_t j = 0; j < i; j++)
            a[i * n + j] = a[j * n + i];
    return a;
}

static uint64_t solve_example(bl_context *ctx, bl_pool *pool, const void *argument)
{
    example e = *(const example *)argument;
    BL_SOLVER(solver);
    assert_ok(ctx, bl_solver_open(ctx, e.n, e.kind, solver));
    const double *a = make_matrix(pool, e);
    bl_matrix_fill(&solver->matrix, a);
    /* A column of the matrix is exact as a right-hand side, so the solution is known exactly. */
    double *x = BL_NEW(pool, double, e.n);
    for (int64_t i = 0; i < e.n; i++)
        x[i] = a[i * e.n + e.n / 2];
    assert_ok(ctx, bl_solver_solve_once(solver, x, x));
    for (int i = 0; i < e.n; i++)
        assert_true(x[i] == (i == e.n / 2));

    assert_ok(ctx, bl_solver_solve(solver, random_vector(pool, e.n, 99), x));
    return digest_bytes(x, (size_t)e.n * sizeof *x);
}

static void ill_conditioned_systems_give_equal_bits(void **state)
{
    (void)state;
    static const example examples[] = {{1, BL_MATRIX_GENERAL, 1},
                                       {65, BL_MATRIX_POSITIVE_DEFINITE, 1e4},
                                       {200, BL_MATRIX_GENERAL, 1e12},
                                       {270, BL_MATRIX_POSITIVE_DEFINITE, 1e12}};
    for (int i = 0; i < BL_COUNT(examples); i++)
        on_every_rank_count(solve_example, &examples[i]);
    on_every_kernel_set(solve_example, &examples[2]);
}

static uint64_t refuse_bad_matrices(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    example e = {130, BL_MATRIX_POSITIVE_DEFINITE, 10};
    BL_SOLVER(definite);
    assert_ok(ctx, bl_solver_open(ctx, e.n, e.kind, definite));
    double *a = make_matrix(pool, e);
    a[e.n * e.n - 1] = -1;
    bl_matrix_fill(&definite->matrix, a);
    bool regular = true;
    assert_ok(ctx, bl_solver_factor(definite, &regular));
    assert_false(regular);
    assert_false(bl_cholesky_factor(a, e.n));

    e = (example){130, BL_MATRIX_GENERAL, 1e30};
    BL_SOLVER(general);
    assert_ok(ctx, bl_solver_open(ctx, e.n, e.kind, general));
    a = make_matrix(pool, e);
    double *x = random_vector(pool, e.n, 5);
    for (int j = 0; j < e.n; j++)
        a[j] = a[e.n * (e.n - 1) + j];
    bl_matrix_fill(&general->matrix, a);
    assert_false(bl_solver_solve_once(general, x, x));
    assert_failure(ctx, BALLAST_ERR_UNCORRECTABLE, "too close to singular");
    return 0;
}

static void singular_and_indefinite_matrices_are_refused(void **state)
{
    (void)state;
    on_every_rank_count(refuse_bad_matrices, NULL);
}

/* Enough for several panels on 3 ranks or more, and no multiple of a tile. */
enum { LONG = 1100, LONG_ROWS = 3 };

/* Small integers, whose sums are exact. */
static double long_entry(int64_t row, int64_t i)
{
    return i < LONG ? (double)((row + 2) * (i + 5) * i % 23 - 11) : 0;
}

typedef struct long_rows {
    int64_t first;
    double *values;
} long_rows;

/* A block has a single row that counts. */
static int fill_long_row(void *user, int64_t block, int length, double *weights)
{
    const long_rows *rows = user;
    weights[0] = (double)(rows->first + block + 1);
    for (int i = 0; i < length; i++)
        rows->values[i] = long_entry(rows->first + block, i);
    return 1;
}

static void assert_long_moments(const bl_matrix *matrix)
{
    int64_t held = 0;
    for (int i = 0; i < matrix->rows.count; i++)
        for (int j = 0; j < matrix->columns.count; j++) {
            double sum = 0;
            for (int row = 0; row < LONG_ROWS; row++)
                sum += (row + 1) * long_entry(row, matrix->rows.index[i]) *
                       long_entry(row, matrix->columns.index[j]);
            if (matrix->values[held++] != sum / 4)
                fail();
        }
    assert_int_equal(bl_total_of(matrix->ctx, held), (int64_t)matrix->n * matrix->n);
}

/* Sums a system over rows and solves it, all within a share of the memory. */
static uint64_t solve_from_moments(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    enum { N = LONG - 13 };
    const bl_layout own = bl_even_share(ctx, LONG_ROWS);
    long_rows rows = {own.first, BL_NEW(pool, double, 2 * (int64_t)LONG)};
    double *x = random_vector(pool, N, 3), *diagonal = BL_NEW(pool, double, N);
    const int64_t before = ctx->ledger->most_held = ctx->ledger->held;
    bl_moments moments;
    BL_SOLVER(solver);
    assert_ok(ctx, bl_moments_create(pool, LONG, 1000, &moments) &&
                       bl_moments_sum(
                           ctx, &(bl_moment_rows){own.count, fill_long_row, rows.values, &rows},
                           &moments) &&
                       bl_solver_open(ctx, N, BL_MATRIX_POSITIVE_DEFINITE, solver) &&
                       bl_moments_unpack(&moments, 4, &solver->matrix) &&
                       bl_matrix_get_diagonal(&solver->matrix, diagonal));
    assert_long_moments(&solver->matrix);
    bl_matrix_set_diagonal(&solver->matrix, diagonal, 1);
    assert_ok(ctx, bl_solver_solve_once(solver, x, x));

    /* Half a matrix of sums, the matrix and its factors; under LAPACK rank 0 has the last two. */
    const double whole = 8.0 * LONG * LONG, buffers = 3e6;
    const bool alone = ctx->rank == 0 && bl_matrix_ranks(&solver->matrix) == 1;
    assert_true((double)(ctx->ledger->most_held - before) <
                (3.0 / ctx->ranks + 2 * alone) * whole + buffers);
    return digest_bytes(x, N * sizeof *x);
}

static void no_rank_holds_more_than_its_share_of_a_system(void **state)
{
    (void)state;
    on_every_rank_count(solve_from_moments, NULL);
}

static uint64_t check_local_factorisations(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    enum { N = 21 };
    double *a = make_matrix(pool, (example){N, BL_MATRIX_GENERAL, 1e6}),
           *truth = random_vector(pool, N, 7);
    double right[N], x[N];
    bl_apply(a, N, truth, right);
    bl_inverse inverse;
    assert_ok(ctx, bl_invert(pool, a, N, &inverse));
    assert_near(inverse.largest, 1, 1e-9);
    assert_near(inverse.smallest, 1e-6, 1e-14);
    bl_apply(inverse.matrix, N, right, x);
    for (int i = 0; i < N; i++)
        assert_near(x[i], truth[i], 1e-8);

    for (int64_t i = 0; i < N; i++)
        a[i * N + 4] = 0.5 * a[i * N + 1] - 0.25 * a[i * N + 2];
    assert_ok(ctx, bl_invert(pool, a, N, &inverse));
    assert_true(inverse.smallest == 0);
    for (int i = 0; i < N; i++)
        assert_near(inverse.weakest[i], (i == 4) - 0.5 * (i == 1) + 0.25 * (i == 2), 1e-9);

    a = make_matrix(pool, (example){N, BL_MATRIX_POSITIVE_DEFINITE, 1e6});
    double *factor = bl_copy(pool, a, (int64_t)N * N, sizeof *a);
    assert_true(bl_cholesky_factor(factor, N));
    for (int64_t i = 0; i < N; i++)
        for (int64_t j = 0; j <= i; j++)
            assert_near(bl_dot(factor + i * N, factor + j * N, (int)j + 1), a[i * N + j],
                        1e-12 * sqrt(a[i * N + i] * a[j * N + j]));
    return 0;
}

static void local_factorisations_recover_known_answers(void **state)
{
    (void)state;
    on_two_ranks(check_local_factorisations, NULL);
}

static uint64_t check_optimality(bl_context *ctx, bl_pool *pool, const void *argument)
{
    (void)argument;
    for (int n = 1; n <= 70; n += 3) {
        BL_SOLVER(solver);
        assert_ok(ctx, bl_solver_open(ctx, n, BL_MATRIX_POSITIVE_DEFINITE, solver));
        const double *normal = bl_normal_matrix(pool, random_vector(pool, n * n, n), n);
        double *right = random_vector(pool, n, 1000 + n), *x = random_vector(pool, n, 2000 + n);
        assert_ok(ctx, bl_solve_nonnegative(solver, normal, 0.01, right, x));
        for (int64_t i = 0; i < n; i++) {
            double gradient = bl_dot(normal + i * n, x, n) + 0.01 * x[i] - right[i];
            assert_true(x[i] >= 0 && gradient > -1e-8);
            assert_near(x[i] * gradient, 0, 1e-7);
        }
    }
    return 0;
}

static void nonnegative_fits_meet_the_optimality_conditions(void **state)
{
    (void)state;
    on_two_ranks(check_optimality, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ill_conditioned_systems_give_equal_bits),
        cmocka_unit_test(singular_and_indefinite_matrices_are_refused),
        cmocka_unit_test(no_rank_holds_more_than_its_share_of_a_system),
        cmocka_unit_test(local_factorisations_recover_known_answers),
        cmocka_unit_test(nonnegative_fits_meet_the_optimality_conditions)};
    return run_distributed_tests(tests, BL_COUNT(tests));
}
