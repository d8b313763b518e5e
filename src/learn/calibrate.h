/* Calibration of held-out logits by weighted log loss. */
#ifndef BL_LEARN_CALIBRATE_H
#define BL_LEARN_CALIBRATE_H

#include "learn/learner.h"

enum { BL_MAX_BLENDED = 5 };

/* The sum of several models' logits, each times its coefficient, plus a bias. */
typedef struct bl_blend {
    int count;
    const double *logits[BL_MAX_BLENDED][BL_MAX_PARTS];
    double coefficient[BL_MAX_BLENDED]; /* not negative */
    double *bias;                       /* the caller's, one per output */
    bool foreign;                       /* the logits are no learner's, so may be of any size */
    bool bias_only;                     /* the coefficients stay */
    double first_loss, loss;            /* before and after fitting, per unit of weight */
} bl_blend;

/** Collective. Fits the coefficients and the bias, starting from the values given. A count of 0
 * fits the bias alone. A logit far beyond all others counts as if it were not so far. */
bool bl_fit_blend(bl_context *ctx, const bl_task *task, bl_blend *blend);

typedef struct bl_affine {
    double slope, offset;
    double loss; /* that they reach, per unit of weight */
} bl_affine;

/** Collective. slope * logit + offset, slope >= 0, for the held-out logits of a two-class task. */
bool bl_calibrate_affine(bl_context *ctx, const bl_task *task, double *const logits[BL_MAX_PARTS],
                         bl_affine *affine);

/* Bias-corrected temperature scaling: logit * inverse + bias. Logits are bl_outputs(classes) per
 * row, so for two classes there is one, the log-odds of the second class. */
typedef struct bl_temperature {
    int classes;
    double inverse; /* 1 / T, not negative */
    double *bias;   /* the caller's, one per output; with several, the first stays as it is */
} bl_temperature;

/** Collective. Fits inverse and bias to the labels and weights of table (its features are not
 * read), starting from the values given: 1 and zeros, or an earlier fit. */
bool bl_calibrate_temperature(bl_context *ctx, const bl_table *table, const double *logits,
                              bl_temperature *temperature);

/** Local, in place. bl_probabilities then gives the calibrated probabilities. */
void bl_apply_temperature(const bl_temperature *temperature, double *logits, int64_t rows);

#endif
