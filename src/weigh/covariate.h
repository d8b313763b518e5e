/* Covariate-shift weights. A method estimates the ratio p/q of the target's density to the
 * source's; the job prepares the tables, clips, normalises and judges the result. */
#ifndef BL_WEIGH_COVARIATE_H
#define BL_WEIGH_COVARIATE_H

#include "learn/crossfit.h"
#include "neighbor/search.h"
#include "table/job.h"

/* What a method is given. Each side has rows, and prior weights with a positive sum. */
typedef struct bl_shift {
    const bl_table *source, *target;
    bl_metric metric;                         /* pooled; for BL_SHIFT_METRIC only */
    bl_goal *goal;                            /* of searches in that metric */
    const uint8_t *source_fold, *target_fold; /* per row */
    int folds;
    uint64_t seed;
    bl_options *options; /* where the method reads its own */
    double clip;         /* INFINITY for none */
    double dependence;   /* the factor on an error that takes the rows to be independent */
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
    ballast_method about;
    bl_fit_cost cost;
    /** Local; may be NULL. In place of that cost, for a method that fits nothing. */
    bl_need (*need)(const bl_sizing *sizing, double target_rows);
    bl_shift_form form;
    /** Collective. The arrays go in pool. A ratio at or above shift->clip counts as clipped, so a
     * method may take the clip as its own bound. */
    bool (*estimate)(bl_context *ctx, bl_pool *pool, const bl_shift *shift, bl_ratios *ratios);
} bl_covariate_method;

/* The methods that are not learners. */
extern const ballast_method *const bl_covariate_methods[];

/** Local. A cross-fit that tells so many source rows from so many target rows. */
bl_fit_size bl_size_of_sides(bl_rows_spread source, double target_rows, int folds);

/** Local. What the ratios from such a fit take, with the report on them. */
bl_need bl_need_of_ratios(bl_rows_spread both, bl_need fitting);

#endif
