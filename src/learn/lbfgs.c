#include "learn/lbfgs.h"

#include <math.h>
#include <string.h>

#include "linalg/vector.h"
#include "table/checkpoint.h"

static const double SUFFICIENT_GAIN = 1e-4; /* of what the slope promises */
static const double VALUE_NOISE = 1e-6;     /* relative: objectives may compute in float32 */
static const double SHORTEST_STEP = 1e-8;

static double dot(const double *a, const double *b, int64_t size)
{
    double sum = 0;
    for (int64_t i = 0; i < size; i++)
        sum += a[i] * b[i];
    return sum;
}

bool bl_lbfgs_start(bl_pool *pool, const bl_minimization *problem, const double *start,
                    bl_lbfgs *search)
{
    const int64_t size = problem->size;
    *search = (bl_lbfgs){.problem = *problem,
                         .trial = bl_copy(pool, start, size, sizeof *start),
                         .point = bl_copy(pool, start, size, sizeof *start),
                         .gradient = BL_NEW(pool, double, size),
                         .direction = BL_NEW(pool, double, size),
                         .moves = BL_NEW(pool, double, size *BL_LBFGS_MEMORY),
                         .changes = BL_NEW(pool, double, size *BL_LBFGS_MEMORY)};
    return bl_ok(pool->ctx);
}

/* The two-loop recursion. */
static void choose_direction(bl_lbfgs *search)
{
    const int64_t size = search->problem.size;
    const int newest = search->pairs - 1, oldest = BL_MAX(search->pairs - BL_LBFGS_MEMORY, 0);
    double *direction = search->direction, along[BL_LBFGS_MEMORY];
    for (int64_t i = 0; i < size; i++)
        direction[i] = -search->gradient[i];
    for (int pair = newest; pair >= oldest; pair--) {
        const int k = pair % BL_LBFGS_MEMORY;
        along[k] = dot(search->moves + k * size, direction, size) / search->curvature[k];
        bl_add_multiple(direction, -along[k], search->changes + k * size, size);
    }

    double scale = 1 / BL_MAX(sqrt(dot(direction, direction, size)), 1);
    if (newest >= 0) {
        const double *change = search->changes + newest % BL_LBFGS_MEMORY * size;
        scale = search->curvature[newest % BL_LBFGS_MEMORY] / dot(change, change, size);
    }
    for (int64_t i = 0; i < size; i++)
        direction[i] *= scale;

    for (int pair = oldest; pair <= newest; pair++) {
        const int k = pair % BL_LBFGS_MEMORY;
        double back = dot(search->changes + k * size, direction, size) / search->curvature[k];
        bl_add_multiple(direction, along[k] - back, search->moves + k * size, size);
    }
}

static void remember_step(bl_lbfgs *search, const double *gradient, double curvature)
{
    const int64_t size = search->problem.size;
    const int k = search->pairs++ % BL_LBFGS_MEMORY;
    search->curvature[k] = curvature;
    for (int64_t i = 0; i < size; i++) {
        search->moves[k * size + i] = search->step * search->direction[i];
        search->changes[k * size + i] = gradient[i] - search->gradient[i];
    }
}

static void accept_trial(bl_lbfgs *search, double value, const double *gradient)
{
    const int64_t size = search->problem.size;
    memcpy(search->point, search->trial, (size_t)size * sizeof *gradient);
    memcpy(search->gradient, gradient, (size_t)size * sizeof *gradient);
    search->value = value;
    search->done = true;
    for (int64_t i = 0; i < size; i++)
        search->done &= !(fabs(gradient[i]) > search->problem.tolerance);
    choose_direction(search);
}

/* Backtracking. Near the minimum the gain drowns in the value's rounding, so there the slopes at
 * both ends judge the step, as they would on a parabola. */
static void judge_trial(bl_lbfgs *search, double value, const double *gradient)
{
    const int64_t size = search->problem.size;
    const double before = search->step * dot(search->gradient, search->direction, size);
    const double after = search->step * dot(gradient, search->direction, size);
    const double change = value - search->value;
    const bool in_noise = fabs(change) <= VALUE_NOISE * fabs(search->value);

    if (isfinite(value) && (in_noise ? (before + after) / 2 : change) <= SUFFICIENT_GAIN * before) {
        const bool bends = after - before > -1e-10 * before;
        if (bends)
            remember_step(search, gradient, after - before);
        /* Without curvature there is nothing to learn a length from, so grow it. */
        search->step = bends ? 1 : 2 * search->step;
        accept_trial(search, value, gradient);
        return;
    }
    const double vertex = -before / (2 * (change - before));
    search->step *= vertex > 0.1 ? BL_MIN(vertex, 0.5) : 0.1;
    search->done = search->step < SHORTEST_STEP;
}

void bl_lbfgs_advance(bl_lbfgs *search, double value, const double *gradient)
{
    if (search->done)
        return;
    if (search->evaluations++ == 0) {
        search->step = 1;
        accept_trial(search, value, gradient);
    } else {
        judge_trial(search, value, gradient);
    }
    search->done |= search->evaluations >= search->problem.max_evaluations;

    const int64_t size = search->problem.size;
    memcpy(search->trial, search->point, (size_t)size * sizeof *gradient);
    if (!search->done)
        bl_add_multiple(search->trial, search->step, search->direction, size);
}

void bl_lbfgs_resume(bl_lbfgs *search, double tolerance)
{
    search->problem.tolerance = tolerance;
    search->evaluations = 0;
    search->done = false;
}

void bl_lbfgs_describe(bl_state *state, void *user)
{
    bl_lbfgs *search = user;
    const int64_t size = search->problem.size;
    double *const vectors[] = {search->trial, search->point, search->gradient, search->direction};
    BL_STATE(state, search->problem.tolerance);
    BL_STATE(state, search->done);
    BL_STATE(state, search->evaluations);
    BL_STATE(state, search->pairs);
    BL_STATE(state, search->value);
    BL_STATE(state, search->step);
    BL_STATE(state, search->curvature);
    for (int i = 0; i < BL_COUNT(vectors); i++)
        bl_state_shared(state, vectors[i], size, sizeof(double));
    bl_state_shared(state, search->moves, size * BL_LBFGS_MEMORY, sizeof(double));
    bl_state_shared(state, search->changes, size * BL_LBFGS_MEMORY, sizeof(double));
}

bool bl_minimize(bl_context *ctx, const bl_minimization *problem, bl_objective *objective,
                 void *user, double *point)
{
    BL_SCRATCH(scratch, ctx);
    BL_LOOP(loop);
    bl_lbfgs search;
    double *gradient = BL_NEW(scratch, double, problem->size);
    if (!gradient || !bl_lbfgs_start(scratch, problem, point, &search) ||
        (problem->resumable && !bl_loop_open(ctx, &loop, "lbfgs", bl_lbfgs_describe, &search)))
        return false;
    while (!search.done) {
        double value = 0;
        if (!objective(user, search.trial, &value, gradient))
            return false;
        bl_lbfgs_advance(&search, value, gradient);
        if (!bl_loop_pause(&loop))
            return false;
    }
    memcpy(point, search.trial, (size_t)problem->size * sizeof *point);
    return bl_loop_finish(&loop);
}
