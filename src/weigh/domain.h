/* The domain classifier: a cross-fitted, calibrated model that tells target rows from source rows.
 * Its log-odds estimate log(p/q). The sides have passed bl_prepare_units together. */
#ifndef BL_WEIGH_DOMAIN_H
#define BL_WEIGH_DOMAIN_H

#include "learn/calibrate.h"
#include "learn/crossfit.h"
#include "learn/ranking.h"
#include "weigh/ratios.h"

typedef struct bl_domain {
    bl_model model;
    bl_affine calibration;       /* from the model's logits to log ratios */
    double *log_ratio[BL_SIDES]; /* per row, out of fold */
    bl_score_gap gap;            /* what they say of whether the sides differ */
    double auc;                  /* of them, on a seeded sample if a side is large */
    double auc_se;               /* its standard error if the sides do not differ */
    bl_ranking ranking;          /* the curves behind it */
} bl_domain;

/** Collective. Uses the prior weights of both sides. Everything is in pool. */
bool bl_fit_domain(bl_context *ctx, bl_pool *pool, const bl_training *training,
                   const bl_table sides[BL_SIDES], bl_domain *domain);

/** Collective, in place. The step of that which turns held-out logits into log ratios. */
bool bl_calibrate_ratios(bl_context *ctx, const bl_task *task, double *const held_out[BL_SIDES],
                         bl_affine *line);

/** Local. Adds that line to a summary's "fit". */
void bl_report_calibration(json_t *fit, bl_affine line);

/** Collective. bl_fit_domain with a quick, flexible learner, to see whether the sides differ. Meant
 * for what bl_sample_sides gives. If a side has no positive net weight, auc is NaN and there are no
 * ratios. */
bool bl_probe_domain(bl_context *ctx, bl_pool *pool, uint64_t seed, const bl_table sides[BL_SIDES],
                     bl_domain *domain);

/** Local. auc_se, or more if the columns have more noise (balance.h): scores that are all alike do
 * not show how the rows depend on each other. */
double bl_auc_error(const bl_domain *domain, double column_noise);

/** Collective. About how much of the KL divergence the ratios miss through the noise of their own
 * fit, judged by how the folds' models disagree on the target; in nats, and 0 on failure. */
double bl_fitting_loss(bl_context *ctx, const bl_domain *domain, const bl_table *target);

/** Collective. About `rows` rows of each side at most, drawn by weight; in pool or borrowed. */
bool bl_sample_sides(bl_context *ctx, bl_pool *pool, uint64_t seed, int64_t rows,
                     const bl_table sides[BL_SIDES], bl_table sample[BL_SIDES]);

#endif
