/* The metrics that remedies can be ranked by, and what guessing scores on each. All local. */
#ifndef BL_DIAGNOSE_COMPARE_METRIC_H
#define BL_DIAGNOSE_COMPARE_METRIC_H

#include "base/options.h"

typedef enum bl_judged {
    BL_JUDGES_DECISIONS,
    BL_JUDGES_RANKING,
    BL_JUDGES_PROBABILITIES /* these are losses, so lower is better */
} bl_judged;

/* The rows that a metric is taken on. */
typedef struct bl_class_mix {
    int classes, present;
    const double *share; /* of the weight, per class; positive for those present */
    double rows;         /* effective */
} bl_class_mix;

typedef struct bl_objective {
    const char *name; /* a key of bl_measure_predictions */
    bl_judged judges;
    /** The best expected score of predictions that ignore the features. */
    double (*chance)(const bl_class_mix *mix);
    bool tunes_threshold; /* its best threshold has no closed form */
    bool of_last_class;   /* when there are two */
} bl_objective;

extern const ballast_option bl_metric_option;
const bl_objective *bl_option_objective(bl_options *options);

/** How much better the score a is than b. */
static inline double bl_objective_gain(const bl_objective *objective, double a, double b)
{
    return objective->judges == BL_JUDGES_PROBABILITIES ? b - a : a - b;
}

#endif
