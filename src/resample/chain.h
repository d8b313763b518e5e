/* A chain of methods as users write it, "smote:k=5,enn:k=3:kind=mode", and each step's settings. */
#ifndef BL_RESAMPLE_CHAIN_H
#define BL_RESAMPLE_CHAIN_H

#include "base/options.h"
#include "learn/crossfit.h"
#include "resample/samplers.h"
#include "stats/missing.h"

typedef enum bl_transform {
    BL_TRANSFORM_FLIP = 1,
    BL_TRANSFORM_CROP = 2,
    BL_TRANSFORM_ROTATE = 4,
    BL_TRANSFORM_LIGHT = 8
} bl_transform;

/* Only the members that the sampler takes have a meaning. */
typedef struct bl_settings {
    const bl_sampler *sampler;
    const char *text; /* the step written out, with its defaults */
    const char *strategy;
    int k, danger_k, pool_k;
    int kind; /* a position in the sampler's kinds */
    int passes, clusters;
    int64_t seed_rows;
    int64_t rows;     /* negative for "auto" */
    double threshold; /* negative for "auto" */
    double shrinkage, out_step;
    bool replace, allow_minority, soft_voting;
    unsigned transforms; /* a set of bl_transform */
    bl_training training;
    const struct bl_energy_settings *energy;
} bl_settings;

typedef struct bl_chain {
    bl_settings *steps;
    int count;
    uint64_t seed;
    bool standardize, shuffle;
    bl_missing missing;
    bool reads_features, needs_labels; /* what the table must have */
} bl_chain;

/** Local. Parses methods, and reads the options "seed", "scale", "missing" and "shuffle" and any
 * settings of the first step. The chain lives in pool. */
bool bl_chain_parse(bl_context *ctx, bl_pool *pool, const char *methods, bl_options *options,
                    bl_chain *chain);

#endif
