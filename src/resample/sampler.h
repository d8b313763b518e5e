/* A resampling method, as it describes itself. samplers.c lists them. */
#ifndef BL_RESAMPLE_SAMPLER_H
#define BL_RESAMPLE_SAMPLER_H

#include "table/cost.h"

typedef struct bl_step bl_step;

/* The rows that a method searches, or searches for. */
typedef enum bl_searched {
    BL_NO_ROWS,
    BL_ALL_ROWS,
    BL_TARGETED_ROWS,
    BL_ROWS_OF_TARGET,
    BL_SPARED_ROWS
} bl_searched;

typedef struct bl_sampler {
    ballast_method about;
    /** Collective; either may be NULL. `run` comes first, then `each_class` for every targeted
     * class whose count is to change. */
    bool (*run)(bl_step *step);
    bool (*each_class)(bl_step *step, int label);
    /** Local; may be NULL. Whether it makes up the values of new rows, rather than interpolate. */
    bool (*makes_values)(bl_options *options);
    /* May be NULL. The option that lists the only features that it reads. */
    const ballast_option *columns;
    /* It never searches the step's table for neighbours, so a table of bytes need not be widened.
     */
    bool takes_bytes;

    struct {
        bl_searched base, queries;
        double passes;    /* of that search; for k-means, Lloyd steps */
        double row_bytes; /* beyond those of the search */
    } cost;
    /** Local; may be NULL. What it takes to fit a model, of the table or of its targeted rows, and
     * to draw from it. */
    bl_need (*fitting)(bl_options *options, bl_rows_spread table, double targeted_rows,
                       double added_rows);
} bl_sampler;

extern const ballast_method *const bl_samplers[];

/* The traits of a method that looks at features and labels. */
#define BL_FEATURES_AND_LABELS (BALLAST_NEEDS_LABELS | BALLAST_NEEDS_COMPLETE_ROWS)

/* The option that becomes a step's k. */
#define BL_NEIGHBORS(fallback)                                                                     \
    BL_OWN(BL_INTEGER_OPTION("k", fallback, 1, BL_MAX_NEIGHBORS, "neighbours"))

static inline bool bl_takes_strategy(const ballast_method *method)
{
    return method->traits & BALLAST_NEEDS_LABELS && method->kind != BALLAST_MATCHING_SAMPLER;
}

/** For makes_values. */
bool bl_always(bl_options *options);

#endif
