/* A smooth, increasing map that brings one standardised column nearer to a Gaussian:
 * y + strength asinh((y - centre) / width). It spreads out a peak, and so takes up skew and heavy
 * tails. All local. */
#ifndef BL_ENERGY_WARP_H
#define BL_ENERGY_WARP_H

#include "base/context.h"

typedef struct bl_warp {
    double centre, width, strength;
} bl_warp;

/** The warp, from a grid, under which a Gaussian fits the weighted values best. It has strength 0
 * unless it gains clearly. */
bool bl_warp_fit(bl_context *ctx, const double *values, const double *weight, int count,
                 bl_warp *warp);

/** In place, on up to BL_BLOCK_ROWS values. Adds the log of the slope at each to log_slope. */
void bl_warp_apply(const bl_context *ctx, bl_warp warp, double *values, int count,
                   double *log_slope);

double bl_warp_invert(bl_warp warp, double warped);

#endif
