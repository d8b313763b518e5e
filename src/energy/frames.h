/* The density that the tilt corrects: a mixture of Gaussians with full covariances. Each is a frame
 * of coordinates, in which it is the standard Gaussian: the point u of frame k lies at
 * mean_k + factor_k u. A sampler that picks a frame and moves within it therefore meets the same
 * simple energy as if there were one Gaussian. All local; at most BL_BLOCK_ROWS points at a time.
 */
#ifndef BL_ENERGY_FRAMES_H
#define BL_ENERGY_FRAMES_H

#include "base/pool.h"
#include "base/random.h"

enum { BL_MAX_FRAMES = 256 };

/* Without any, the density is the standard Gaussian, and its frame is the space's own. */
typedef struct bl_base_mixture {
    int count;
    /* A row for each: its share, its mean, and the lower Cholesky factor of its covariance. */
    const double *gaussians;
} bl_base_mixture;

static inline int bl_gaussian_values(int dimensions)
{
    return 1 + dimensions + dimensions * dimensions;
}

typedef struct bl_frames {
    int count, dimensions, padded;
    /* Per frame. Rows are padded, and a matrix multiplies a row from the right. */
    double *reach;            /* the shares up to it */
    float *log_height;        /* of its part of the density, at its mean */
    float *outward, *mean;    /* from the frame to the space */
    float *inward, *origin;   /* and back */
    float *slope_inward;      /* the same for a gradient */
    float *moved, *log_terms; /* to work in */
} bl_frames;

/** The arrays are in pool. */
bool bl_frames_for(bl_pool *pool, int dimensions, bl_base_mixture base, bl_frames *frames);

/** Frames by their shares. Stratified ones are spread evenly; others are independent. */
void bl_draw_frames(const bl_frames *frames, bl_stream stream, bool stratified, int count,
                    uint8_t *frame);

/** In place, from the space to frames, each drawn by its share of the density at that place. */
void bl_enter_frames(const bl_context *ctx, bl_frames *frames, bl_stream stream, float *points,
                     int count, uint8_t *frame);

/** From frames to the space. The rows of out, which may be points, are `stride` apart. */
void bl_leave_frames(const bl_context *ctx, bl_frames *frames, const float *points,
                     const uint8_t *frame, int count, float *out, int stride);

/** From gradients in the space, which are `stride` apart, to those in frames. */
void bl_slopes_in_frames(const bl_context *ctx, bl_frames *frames, const float *slopes, int stride,
                         const uint8_t *frame, int count, float *out);

/** At points of the space: the log density, plus dimensions / 2 log(2 pi). */
void bl_frames_density(const bl_context *ctx, bl_frames *frames, const float *points, int count,
                       float *log_density);

/** Only the drawing of bl_enter_frames, for one frame or more. */
void bl_assign_frames(const bl_context *ctx, bl_frames *frames, bl_stream stream,
                      const float *points, int count, uint8_t *frame);

static inline float bl_half_square(const float *point, int dimensions)
{
    float sum = 0;
    for (int j = 0; j < dimensions; j++)
        sum += point[j] * point[j];
    return sum / 2;
}

#endif
