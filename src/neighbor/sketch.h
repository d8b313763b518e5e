/* A sketch of a wide row is its int16 code along a few principal axes. Sketches lie no farther
 * apart than their codes, and for most real rows not much nearer. All local. */
#ifndef BL_NEIGHBOR_SKETCH_H
#define BL_NEIGHBOR_SKETCH_H

#include "neighbor/level.h"

/* Orthonormal, and roughly in descending order of variance. */
typedef struct bl_axes {
    float *values; /* one row of `width` for each */
    int width;
} bl_axes;

typedef struct bl_sketch {
    bl_tile_panel axes;
    bl_space space;
    bl_frame frame; /* it need not enclose anything */
    double gain;    /* at most so many of its steps lie between sketches, per step between codes */

    /* For one batch: */
    bl_codes codes;
    bl_row *rows;
    float *values;
    int32_t *scores;
} bl_sketch;

/** The leading axes of a sample of the rows, in an int16 frame; in pool. count is a multiple of
 * BL_PANEL_GROUP, here and below. */
bool bl_principal_axes(bl_engine *engine, bl_pool *pool, const bl_frame *frame, bl_rows rows,
                       int count, bl_axes *axes);

/** About how many cycles that takes. */
double bl_axes_cycles(int width, int count);

/** Along the first axes, in pool, with a frame that suits the sample. NULL on failure. */
bl_sketch *bl_new_sketch(bl_engine *engine, bl_pool *pool, bl_axes axes, int count,
                         bl_picks sample);

/** Sketches a batch of codes into sketch->codes, and picks all of it. */
bl_picks bl_sketch_batch(bl_engine *engine, const bl_sketch *sketch, bl_picks batch);

#endif
