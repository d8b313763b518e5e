/* The metrics that remedies can be ranked by, and what guessing scores on each. All local. */
#ifndef BL_DIAGNOSE_COMPARE_METRIC_H
#define BL_DIAGNOSE_COMPARE_METRIC_H

#include "base/options.h"

typedef enum bl_judged {
    BL_JUDGES_DECISIONS,
    BL_JUDGES_RANKING,
    BL_JUDGES_PROBABILITIES, /* these are losses, so lower is better */
    BL_JUDGES_VALUES         /* of a continuous label; losses too, unless they rise */
} bl_judged;

/* The rows that a metric is taken on. */
typedef struct bl_class_mix {
    int classes, present;
    const double *share; /* of the weight, per class; positive for those present */
    double rows;         /* effective */
} bl_class_mix;

typedef struct bl_objective {
    const char *name; /* a key of bl_measure_predictions or bl_measure_errors */
    bl_judged judges;
    /** The best expected score of predictions that ignore the features; for classes. */
    double (*chance)(const bl_class_mix *mix);
    bool tunes_threshold; /* its best threshold has no closed form */
    bool of_last_class;   /* when there are two */
    bool rises;
    bool balanced; /* over the range of a continuous label */
} bl_objective;

extern const ballast_option bl_metric_option;

/** Fails, giving NULL, if the metric is for the other kind of label. */
const bl_objective *bl_option_objective(bl_options *options, bool continuous);

static inline bool bl_is_loss(const bl_objective *objective)
{
    return objective->judges >= BL_JUDGES_PROBABILITIES && !objective->rises;
}

/** The names of the two metrics that are shown beside it. */
enum { BL_ASIDES = 2 };
const char *bl_aside_metric(const bl_objective *objective, int aside);

/** How much better the score a is than b. */
static inline double bl_objective_gain(const bl_objective *objective, double a, double b)
{
    return bl_is_loss(objective) ? b - a : a - b;
}

#endif
