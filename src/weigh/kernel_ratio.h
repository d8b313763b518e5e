/* What the kernel methods share: each models p/q as a sum over a basis of bumps, cut off at 0, and
 * leaves the choice of basis, and of ridge, to held-out scores. */
#ifndef BL_WEIGH_KERNEL_RATIO_H
#define BL_WEIGH_KERNEL_RATIO_H

#include "weigh/kernel_score.h"

extern const ballast_option bl_centres_option;

/** Collective. For bl_covariate_method, on standardised tables. */
bool bl_kernel_ratios(bl_context *ctx, bl_pool *pool, const bl_kernel_method *method,
                      const bl_shift *shift, bl_ratios *ratios);

#endif
