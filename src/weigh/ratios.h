/* What held-out, unclipped ratios p/q say about the shift and about themselves. All collective. */
#ifndef BL_WEIGH_RATIOS_H
#define BL_WEIGH_RATIOS_H

#include "weigh/domain.h"

/* The largest ratio that is kept, unless --clip says otherwise. */
enum { BL_DEFAULT_CLIP = 20 };

/** Local. The ratios of these logs, in pool; NULL on failure. They stop at e^+-300, so that none is
 * 0 and sums of their squares are finite. */
double *bl_ratios_of_logs(bl_context *ctx, bl_pool *pool, const double *logs, int64_t count);

typedef struct bl_divergence {
    double kl, kl_se;  /* KL(p || q), in nats; the error leaves out that of the ratios themselves */
    double mean_ratio; /* over the source: 1 if the target lies within it */
} bl_divergence;

/** From the ratios of the source's rows and the log ratios of the target's. */
bool bl_measure_divergence(bl_context *ctx, const bl_table sides[BL_SIDES], const double *ratio,
                           const double *target_log_ratio, bl_divergence *divergence);

typedef struct bl_tail {
    /* The shape of a generalised Pareto fit to the largest ratios, by Zhang and Stephens's method:
     * above 0.5 their variance is infinite. NaN if they are too few, or tied. */
    double index;
    double largest;
} bl_tail;

bool bl_measure_tail(bl_context *ctx, bl_layout rows, const double *ratio, bl_tail *tail);

#endif
