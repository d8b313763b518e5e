/* The energy of the point u of a frame: f(u) = tilt(z) - |u|^2 / 2, where z is its place in the
 * space, and the tilt is a network. That grows at most linearly, so exp(f) is integrable, and with
 * a tilt of 0 the model is the base mixture. All local. Points are row-major without padding, and
 * at most BL_BLOCK_ROWS at a time. */
#ifndef BL_ENERGY_FIELD_H
#define BL_ENERGY_FIELD_H

#include "energy/frames.h"
#include "learn/network.h"

typedef struct bl_energy_field {
    int dimensions;
    bl_pass pass; /* bl_pass_use gives it parameters */
    bl_frames frames;
    float *shifted, *spare;
} bl_energy_field;

/** The network that the tilt is, and seeded parameters for it that give a tilt of 0. */
bl_network bl_tilt_network(int dimensions);
void bl_tilt_initialize(int dimensions, bl_stream stream, float *parameters);

/** The arrays are in pool. parameters is borrowed, and may be NULL for now. */
bool bl_field_for(bl_pool *pool, int dimensions, bl_base_mixture base, const float *parameters,
                  bl_energy_field *field);

/** The tilt at each point and its gradient there. Either may be NULL. Without `frame`, the
 * points are places in the space, and slope must be NULL. */
void bl_field_tilt(const bl_context *ctx, bl_energy_field *field, const float *points,
                   const uint8_t *frame, int count, float *tilt, float *slope);

/** f at each point, and unless force is NULL its gradient there. */
void bl_field_energy(const bl_context *ctx, bl_energy_field *field, const float *points,
                     const uint8_t *frame, int count, float *energy, float *force);

/** After either of those without slopes or forces: adds the gradient by the parameters of the sum
 * of the tilts times their factors. */
void bl_field_add_gradient(const bl_context *ctx, bl_energy_field *field, const float *factors,
                           int count, float *gradient);

/** Adds to sums the Hessian of f at each point times that point's direction. force is the
 * gradient of f at the points. */
void bl_field_add_curvature(const bl_context *ctx, bl_energy_field *field, const float *points,
                            const uint8_t *frame, const float *force, const float *directions,
                            int count, float *sums);

#endif
