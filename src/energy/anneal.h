/* The normalising constant by annealed importance sampling (Neal 2001), which is the mean of
 * exp(tilt) under the standard Gaussian. Half of the chains start from that Gaussian, and half from
 * the sampler's mixture, which knows of narrow peaks at the data that the others would not find. */
#ifndef BL_ENERGY_ANNEAL_H
#define BL_ENERGY_ANNEAL_H

#include "energy/density.h"

typedef struct bl_annealing {
    int blocks; /* of chains, BL_BLOCK_ROWS in each, dealt to the ranks */
    int levels; /* at which f takes over from the start, with one move each */
    bl_stream stream;
} bl_annealing;

typedef struct bl_normalizer {
    double log_z;
    double error; /* its standard error, which cannot know of a peak that no chain found */
    double step;  /* that the moves were tuned to at the end */
    int levels;
} bl_normalizer;

/** Collective. The estimate errs low, and is NaN if the tilt is not finite. */
bool bl_anneal(bl_context *ctx, const bl_density *density, bl_annealing annealing,
               bl_normalizer *found);

/** Collective. Doubles the levels until the estimate settles, and warns if it does not. */
bool bl_anneal_until_settled(bl_context *ctx, const bl_density *density, bl_stream stream,
                             bl_normalizer *found);

#endif
