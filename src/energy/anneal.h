/* The normalising constant by annealed importance sampling (Neal 2001), from the Gaussian that the
 * tilt multiplies. Z is the mean of exp(tilt) under that Gaussian. */
#ifndef BL_ENERGY_ANNEAL_H
#define BL_ENERGY_ANNEAL_H

#include "energy/field.h"

typedef struct bl_annealing {
    int blocks; /* of chains, BL_BLOCK_ROWS in each, dealt to the ranks */
    int levels; /* at which the tilt is raised, with one move each */
    bl_stream stream;
} bl_annealing;

typedef struct bl_normalizer {
    double log_z;
    double error; /* its standard error, which cannot know of a peak that no chain found */
    double step;  /* that the moves were tuned to at the end */
    int levels;
} bl_normalizer;

/** Collective. The estimate errs low, and is NaN if the tilt is not finite. */
bool bl_anneal(bl_context *ctx, bl_field *field, bl_annealing annealing, bl_normalizer *found);

/** Collective. Doubles the levels until the estimate settles, and warns if it does not. */
bool bl_anneal_until_settled(bl_context *ctx, bl_field *field, bl_stream stream,
                             bl_normalizer *found);

#endif
