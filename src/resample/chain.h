/* A chain of methods as users write it: "smote:k=5,enn:k=3:kind=mode". All local. */
#ifndef BL_RESAMPLE_CHAIN_H
#define BL_RESAMPLE_CHAIN_H

#include "neighbor/goal.h"
#include "resample/sampler.h"
#include "stats/missing.h"

typedef struct bl_chain_step {
    const bl_sampler *sampler;
    bl_options *options;  /* where it reads its own */
    const char *strategy; /* NULL if it takes none */
    const char *columns;  /* the features that it is to use, of those in its table; NULL for all */
    const char *text;     /* the step written out, with its defaults */
} bl_chain_step;

typedef struct bl_chain {
    bl_chain_step *steps;
    int count;
    uint64_t seed;
    bool standardize, shuffle;
    bl_missing missing;
    bl_goal *goal;
    bool reads_features, needs_labels, needs_response; /* what the table must have */
    bool needs_target;
    bool needs_floats;      /* a table of bytes is widened, once for all the searches */
    const bl_table *target; /* for the caller to set; its rows must be complete */
    /* Set if one step alone reads features, and lists them: the steps then see only those. */
    const ballast_option *columns_option;
    const char *columns;
    json_t *figures; /* borrowed; may be NULL. Steps add what they have to say to it. */
} bl_chain;

extern const ballast_option bl_methods_option, bl_strategy_option, bl_shuffle_option;

/** From the options of `resample`, where those of a method go to the first step. The chain lives
 * in their pool. */
bool bl_chain_parse(bl_options *options, bl_chain *chain);

/** Whether a step's text ends in a list, so that a comma after it may part the list's items. */
bool bl_step_ends_in_list(bl_pool *pool, const char *text);

/** As bl_option_number, for the step's option of that name; 0 if its method has none. */
double bl_step_setting(const bl_chain_step *step, const char *name);

static inline bool bl_step_makes_values(const bl_chain_step *step)
{
    return step->sampler->makes_values && step->sampler->makes_values(step->options);
}

#endif
