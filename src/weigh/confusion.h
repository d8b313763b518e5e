/* How a classifier's output depends on the true class, and what that says about class shares. */
#ifndef BL_WEIGH_CONFUSION_H
#define BL_WEIGH_CONFUSION_H

#include "linalg/inverse.h"
#include "table/table.h"

enum { BL_MAX_SHIFT_CLASSES = 1000 };

/* A classifier's output for each of this rank's rows of a table. */
typedef struct bl_predictions {
    const bl_table *table; /* gives the rows' prior weights, and the source's labels */
    const int32_t *choice; /* the position of a class; NULL if there are scores */
    double *scores;        /* logits or probabilities, as each function says */
} bl_predictions;

typedef struct bl_confusion {
    int classes;
    double *matrix;      /* [predicted][true]; columns add up to 1 */
    double *predicted;   /* the target's mean prediction */
    double *class_total; /* the prior weight of each class of the source */
    double target_total;
    int64_t source_rows;
    bl_inverse inverse;
} bl_confusion;

/** Collective. Scores are probabilities, and every class has a positive weight. Arrays in pool. */
bool bl_confusion_of(bl_context *ctx, bl_pool *pool, const bl_predictions *source,
                     const bl_predictions *target, bl_confusion *confusion);

/** Collective. The shares that give the target's mean prediction exactly; some may be negative. */
bool bl_confusion_solve(bl_context *ctx, const bl_confusion *confusion, double *solution);

/** Collective. The standard errors of that solution, from the sampling of both tables' units;
 * and those of its difference from the source's shares, were there none. */
bool bl_confusion_errors(bl_context *ctx, const bl_predictions *source,
                         const bl_predictions *target, const bl_confusion *confusion,
                         const double *solution, double *errors, double *change_errors);

#endif
