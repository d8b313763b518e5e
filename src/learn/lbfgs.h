/* L-BFGS on parameters that are the same on every rank. It does not communicate: given equal values
 * and gradients, all ranks take equal steps. */
#ifndef BL_LEARN_LBFGS_H
#define BL_LEARN_LBFGS_H

#include "table/state.h"

/** The value and the gradient at point, usually collective. A value that is not finite makes the
 * search step back; false ends it. */
typedef bool bl_objective(void *user, const double *point, double *value, double *gradient);

/* Scale the problem so that its curvature is near 1: the first step is minus the gradient, cut to
 * a length of 1. */
typedef struct bl_minimization {
    int64_t size;
    double tolerance; /* stop when no entry of the gradient is larger, or no step gains */
    int max_evaluations;
    bool resumable; /* the objective is collective and remembers nothing, so progress is saved */
} bl_minimization;

/** As collective as objective. Moves point from the start to the best one found. */
bool bl_minimize(bl_context *ctx, const bl_minimization *problem, bl_objective *objective,
                 void *user, double *point);

/* The same search a step at a time, so that several can share each pass over the data. */
enum { BL_LBFGS_MEMORY = 10 };

typedef struct bl_lbfgs {
    bl_minimization problem;
    double *trial; /* where to evaluate next; once done, the best point */
    bool done;

    int evaluations, pairs;
    double value, step;
    double *point, *gradient, *direction;
    double *moves, *changes; /* rings of the last steps, and of the gradient's changes over them */
    double curvature[BL_LBFGS_MEMORY];
} bl_lbfgs;

/** Local. The state lives in pool; start is copied. */
bool bl_lbfgs_start(bl_pool *pool, const bl_minimization *problem, const double *start,
                    bl_lbfgs *search);

/** Local. Take in the value and the gradient at search->trial, and move that on. */
void bl_lbfgs_advance(bl_lbfgs *search, double value, const double *gradient);

/** Local. Go on from the best point with an objective like the last one, such as the same loss on
 * more rows, keeping what was learned of its curvature. */
void bl_lbfgs_resume(bl_lbfgs *search, double tolerance);

/** Local. Name a bl_lbfgs as part of a saved state. */
bl_describe_fn bl_lbfgs_describe;

#endif
