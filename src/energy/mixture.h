/* The learned sampler's first density: a mixture of Gaussians with diagonal covariances.
 * The last few are fixed, centred and wide, so that the sampler visits every place where the energy
 * could grow a peak. All local. */
#ifndef BL_ENERGY_MIXTURE_H
#define BL_ENERGY_MIXTURE_H

#include "base/pool.h"

enum { BL_COMPONENTS = 32, BL_LEARNED_COMPONENTS = 28 };

typedef struct bl_gaussians {
    int dimensions;
    int slots; /* one for each component; any more go to the first fixed one, a standard Gaussian */
    float *mean, *sd; /* components x dimensions */

    /* A component's log density is linear in a point's coordinates and their squares. */
    float *coefficients, *transposed, *constants;
    float *features, *shares, *moments, *probes, *bends;
} bl_gaussians;

/** The arrays are in pool. */
bool bl_gaussians_for(bl_pool *pool, int dimensions, int slots, bl_gaussians *mixture);

/** The point that standard normal noise makes under the component that holds this slot. */
void bl_gaussians_place(const bl_gaussians *mixture, int slot, const float *noise, float *point);

/** The parameters are a row of means for each learned component, and then as many rows of the logs
 * of standard deviations. They are copied. */
void bl_gaussians_set(const bl_context *ctx, bl_gaussians *mixture, const float *parameters);

/** For up to BL_BLOCK_ROWS points: the log density, plus dimensions / 2 log(2 pi), and its
 * gradient unless slope is NULL. */
void bl_gaussians_density(const bl_context *ctx, bl_gaussians *mixture, const float *points,
                          int count, float *log_density, float *slope);

/** Adds the gradient of minus the mean log density of the points, by the parameters. */
void bl_gaussians_add_misfit(const bl_context *ctx, bl_gaussians *mixture, const float *points,
                             int count, float *by_parameters);

/** Adds the gradients of the sum over the points of direction . slope. */
void bl_gaussians_add_curvature(const bl_context *ctx, bl_gaussians *mixture, const float *points,
                                const float *directions, int count, float *by_points,
                                float *by_parameters);

/** In place, from logs to shares that sum to 1. Returns the log of the sum that they had. */
float bl_shares_of_logs(const bl_context *ctx, float *values, int count);

#endif
