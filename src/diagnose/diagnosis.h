/* What a diagnosis measured and concluded. It is the same on every rank. */
#ifndef BL_DIAGNOSE_DIAGNOSIS_H
#define BL_DIAGNOSE_DIAGNOSIS_H

#include "diagnose/loss_split.h"
#include "diagnose/shift_tests.h"
#include "table/result.h"
#include "weigh/overlap.h"
#include "weigh/ratios.h"

typedef enum bl_finding {
    BL_FINDING_COVARIATE,
    BL_FINDING_LABEL,
    BL_FINDING_CONCEPT,
    BL_FINDING_IMBALANCE,
    BL_FINDING_VOLUME,
    BL_FINDING_NO_OVERLAP,
    BL_FINDINGS
} bl_finding;

typedef enum bl_finding_status {
    BL_STATUS_UNKNOWN, /* these data cannot tell */
    BL_STATUS_ABSENT,
    BL_STATUS_EXPLAINED, /* its sign is there, but another finding accounts for that */
    BL_STATUS_FOUND
} bl_finding_status;

/* How unequal the classes, or the sources, are. With fewer than two, ratio is NaN. */
typedef struct bl_imbalance {
    bl_classes groups;
    const int64_t *rows;
    double *shares; /* of the prior weight; NULL if there are no groups */
    int largest, smallest;
    bl_figure ratio;
} bl_imbalance;

/* What takes a target. */
typedef struct bl_shift_diagnosis {
    bl_shift_sides sides;
    bl_shift_models models;
    bl_shift_tests tests;
    bl_divergence divergence;
    bl_overlap overlap;
    bl_figure outside; /* the target's share beyond the source's support, or in new classes */
    bool apart;        /* the sides barely overlap, so weights are of no use */
    double kept_share; /* the effective sample size after weighting, over that before */
    const bl_mean_gap *mean_gaps;
    const bl_column_gap *gaps;
    bl_loss_split loss; /* with target labels only */
} bl_shift_diagnosis;

enum { BL_TAIL_SDS = 3 };

typedef struct bl_diagnosis {
    bl_finding_status status[BL_FINDINGS];
    bl_imbalance classes, sources;
    bool continuous; /* the source's label is */
    bl_figure
        tails; /* the share of its variance from rows beyond BL_TAIL_SDS; NaN if it has none */
    const bl_shift_diagnosis *shift; /* NULL without a target */
} bl_diagnosis;

static inline bool bl_found(const bl_diagnosis *diagnosis, bl_finding finding)
{
    return diagnosis->status[finding] == BL_STATUS_FOUND;
}

static inline bool bl_has_target_labels(const bl_diagnosis *diagnosis)
{
    const bl_table *target = diagnosis->shift ? &diagnosis->shift->sides.labelled[BL_TARGET] : NULL;
    return target && (target->label || target->response);
}

/** Local. Sets the status of the findings that take a target, and shift->apart. */
void bl_account_for_shift(bl_shift_diagnosis *shift, bl_finding_status status[BL_FINDINGS]);

/** Local. Each fills its part of the summary: the figures; "findings" and "evidence"; "verdict",
 * "advice" and "remedies". */
bool bl_summarize_figures(bl_context *ctx, const bl_diagnosis *diagnosis, bl_result *result);
bool bl_summarize_evidence(bl_context *ctx, const bl_diagnosis *diagnosis, bl_result *result);
bool bl_summarize_advice(bl_context *ctx, const bl_diagnosis *diagnosis, bl_result *result);

/** Local. Per row of the source's sample, the factor that corrects the shift that was found: its
 * class's weight under label shift, and else its clipped ratio. In pool; NULL on failure. */
double *bl_correcting_factors(bl_pool *pool, const bl_diagnosis *diagnosis);

/** Collective. Sets "expectation" and the like in the summary. quantity has one column and the
 * rows of the input; those that are not finite are left out. */
bool bl_summarize_expectation(bl_context *ctx, uint64_t seed, const bl_diagnosis *diagnosis,
                              const bl_table *quantity, bl_result *result);

#endif
