/* Covariate-shift weights. A method estimates the ratio p/q of the target's density to the
 * source's; the job prepares the tables, clips, normalises and judges the result. */
#ifndef BL_WEIGH_COVARIATE_H
#define BL_WEIGH_COVARIATE_H

#include "learn/learner.h"
#include "neighbor/search.h"
#include "table/result.h"

/* What a method is given. Each side has rows, and prior weights with a positive sum. */
typedef struct bl_shift {
    const bl_table *source, *target;
    bl_metric metric;                         /* pooled; for BL_SHIFT_METRIC only */
    const uint8_t *source_fold, *target_fold; /* per row */
    int folds;
    uint64_t seed;
    double clip;       /* INFINITY for none */
    double dependence; /* the factor on an error that takes the rows to be independent */
} bl_shift;

/* What it returns: p/q, which may be 0. */
typedef struct bl_ratios {
    double *source; /* per row, not normalised */
    double *target; /* per row, held out if possible; stays NULL if the method has none */
    json_t *fit;    /* borrowed: an object for what the method chose, "fit" in the summary */
} bl_ratios;

typedef enum bl_shift_form {
    BL_SHIFT_RAW,    /* the tables as they were read */
    BL_SHIFT_METRIC, /* the same, with the metric */
    /* Float64 copies whose plain Euclidean distance is that metric: centred, scaled, without
     * constant columns (but with one column at least), and with indicators for categories. */
    BL_SHIFT_STANDARDIZED
} bl_shift_form;

typedef struct bl_covariate_method {
    const char *name, *summary;
    bl_shift_form form;
    /** Local; may be NULL. Reads the method's own options, and returns its settings in pool. */
    const void *(*read_options)(bl_pool *pool, bl_options *options);
    /** Collective. The arrays go in pool. A ratio at or above shift->clip counts as clipped, so a
     * method may take the clip as its own bound. */
    bool (*estimate)(bl_context *ctx, bl_pool *pool, const bl_shift *shift, const void *settings,
                     bl_ratios *ratios);
} bl_covariate_method;

extern const bl_covariate_method bl_ulsif_method, bl_kliep_method, bl_kmm_method, bl_knn_method,
    bl_energy_method;

/** Local. The methods that are not learners; NULL just past the end. */
const bl_covariate_method *bl_covariate_method_at(int index);

/** Collective. The job: arrays "weight" and "log_ratio". */
bool bl_weigh_covariate(bl_context *ctx, const bl_table *source, const bl_table *target,
                        bl_options *options, bl_result *result);

#endif
