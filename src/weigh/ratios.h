/* What held-out, unclipped ratios p/q say about the shift and about themselves. All collective. */
#ifndef BL_WEIGH_RATIOS_H
#define BL_WEIGH_RATIOS_H

#include "stats/figure.h"

enum { BL_SOURCE, BL_TARGET, BL_SIDES };

/* The largest ratio that is kept, unless --clip says otherwise. */
#define BL_DEFAULT_CLIP 20

/** Local. The ratios of these logs, in pool; NULL on failure. They stop at e^+-300, so that none is
 * 0 and sums of their squares are finite. */
double *bl_ratios_of_logs(bl_context *ctx, bl_pool *pool, const double *logs, int64_t count);

/** Local, in place. Tempers ratios: a power of 1 leaves them, and one near 0 levels them. */
void bl_raise_ratios(const bl_context *ctx, double *ratio, int64_t count, double power);

/** In place. A model may give a source row full of junk a huge ratio, though no target row is like
 * it. Where the highest ratios claim far more of the target than scores so high, they fall to 1. */
bool bl_reset_stray_ratios(bl_context *ctx, const bl_table sides[BL_SIDES],
                           double *const log_ratio[BL_SIDES]);

/** Local. Near log(a / b) where that is small, and within +-2, so that no single row decides a
 * mean. */
static inline double bl_bounded_log_ratio(double a, double b)
{
    return 2 * (a - b) / (a + b);
}

/* The target's mean of a held-out score, less the source's. It is 0 if the sides are alike. For a
 * bounded log ratio it is otherwise near their symmetric KL divergence. */
typedef struct bl_score_gap {
    bl_figure figure;
    double rows[BL_SIDES]; /* so many independent, even rows would give each mean its error */
} bl_score_gap;

/** factor multiplies a side's weights, and may be NULL, as may its entries. NaN on failure. */
bl_score_gap bl_compare_scores(bl_context *ctx, const bl_table sides[BL_SIDES],
                               double *const factor[BL_SIDES], double *const score[BL_SIDES]);

/** The gap in the bounded log ratio. */
bl_score_gap bl_measure_score_gap(bl_context *ctx, const bl_table sides[BL_SIDES],
                                  double *const log_ratio[BL_SIDES]);

/** Local. Whether it is above 0 by so many errors. */
static inline bool bl_gap_exceeds(bl_score_gap gap, double errors)
{
    return gap.figure.value > errors * gap.figure.se;
}

typedef struct bl_divergence {
    double kl, kl_se;  /* KL(p || q), in nats */
    double mean_ratio; /* over the source: 1 if the target lies within it */
} bl_divergence;

/** Local. Where no shift was found, and one of up to `hidden` nats might not have been. */
static inline bl_divergence bl_no_divergence(double hidden)
{
    return (bl_divergence){.kl_se = hidden / BL_NORMAL_975, .mean_ratio = 1};
}

/** From the ratios of the source's rows and the log ratios of the target's. fitting_loss is what
 * those may miss, in nats, and counts in the error. */
bool bl_measure_divergence(bl_context *ctx, const bl_table sides[BL_SIDES], const double *ratio,
                           const double *target_log_ratio, double fitting_loss,
                           bl_divergence *divergence);

typedef struct bl_tail {
    /* The shape of a generalised Pareto fit to the largest ratios, by Zhang and Stephens's method:
     * above 0.5 their variance is infinite. NaN if they are too few, or tied. */
    double index;
    double largest;
} bl_tail;

bool bl_measure_tail(bl_context *ctx, bl_layout rows, const double *ratio, bl_tail *tail);

#endif
