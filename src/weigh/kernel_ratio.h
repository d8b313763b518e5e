/* What the kernel methods share: each models p/q as a sum over a basis of bumps, cut off at 0, and
 * leaves the choice of basis, and of ridge, to held-out scores. */
#ifndef BL_WEIGH_KERNEL_RATIO_H
#define BL_WEIGH_KERNEL_RATIO_H

#include "weigh/basis.h"
#include "weigh/covariate.h"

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

/** For bl_covariate_method: the option "centres". */
const void *bl_kernel_options(bl_pool *pool, bl_options *options);

/** Collective. For bl_covariate_method, on standardised tables. */
bool bl_kernel_ratios(bl_context *ctx, bl_pool *pool, const bl_kernel_method *method,
                      const bl_shift *shift, const void *settings, bl_ratios *ratios);

#endif
