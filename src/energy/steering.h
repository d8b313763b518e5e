/* A small network that steers one update of a generalised layer. From what the update leaves alone,
 * it gives a scale and a shift for what the update changes, so the Jacobian is the product of the
 * scales. It starts with scales of 1 and shifts of 0. All local. */
#ifndef BL_ENERGY_STEERING_H
#define BL_ENERGY_STEERING_H

#include "learn/network.h"

typedef struct bl_steering {
    int dimensions;
    bl_pass pass; /* bl_pass_use gives it parameters */
    float *spare;
} bl_steering;

/* What the network sees of `count` paths. */
typedef struct bl_bearings {
    int count;
    float progress;      /* through the layers, from 0 to 1 */
    const float *vector; /* a force, or a momentum */
    const float *point;  /* NULL beside a momentum */
} bl_bearings;

bl_network bl_steering_network(int dimensions);

/** The arrays are in pool. */
bool bl_steering_for(bl_pool *pool, int dimensions, bl_steering *steering);

/** Writes the scales, adds the shifts to `shifted`, and adds the logs of each path's scales, times
 * `uses`, to its log_volume. */
void bl_steer(const bl_context *ctx, bl_steering *steering, bl_bearings bearings, float *scale,
              float *shifted, float uses, float *log_volume);

/** From a loss's derivatives by the logs of the scales and by the shifts, adds those by the
 * parameters, the vectors and the points. by_vector may be by_shift. */
void bl_steer_back(const bl_context *ctx, bl_steering *steering, bl_bearings bearings,
                   const float *by_log_scale, const float *by_shift, float *by_parameters,
                   float *by_vector, float *by_point);

#endif
