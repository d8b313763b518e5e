/* How well a kernel method's models fit the rows that they did not see. */
#ifndef BL_WEIGH_KERNEL_SCORE_H
#define BL_WEIGH_KERNEL_SCORE_H

#include "weigh/basis.h"
#include "weigh/covariate.h"

enum { BL_MAX_RIDGES = 8 };

/* One model per ridge and fold, each fitted on the other folds' rows. */
typedef struct bl_kernel_fit {
    const bl_basis *basis;
    const bl_table *source, *target;
    int folds;
    double clip;
    const double *ridges;
    int ridge_count;
    /* Per fold, over the other folds: a vector of means, and the weight of the rows. */
    const double *source_mean, *target_mean;
    double source_total[BL_MAX_FOLDS], target_total[BL_MAX_FOLDS];
    double *coefficients; /* [ridge][fold], a vector each; they start as the model r = 1 */
} bl_kernel_fit;

typedef struct bl_kernel_method {
    /** Collective. */
    bool (*fit)(const bl_kernel_fit *fit);
    const double *ridges; /* ascending; NULL if it has none to choose from */
    int ridge_count;
    bool by_likelihood; /* scored by the target's log-likelihood rather than by squared error */
    bool bounded;       /* its ratios stop at the clip */
} bl_kernel_method;

typedef struct bl_kernel_score {
    double gain, error; /* the held-out score's lead over r = 1, and its standard error */
} bl_kernel_score;

/** Collective. One score for each of the fit's ridges. */
bool bl_score_kernel_fit(const bl_kernel_fit *fit, bool by_likelihood, bl_kernel_score *scores);

#endif
