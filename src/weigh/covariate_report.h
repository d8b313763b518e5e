/* What a covariate job found, and what it tells the user about that. All local. */
#ifndef BL_WEIGH_COVARIATE_REPORT_H
#define BL_WEIGH_COVARIATE_REPORT_H

#include "table/result.h"
#include "weigh/overlap.h"
#include "weigh/ratios.h"

/* The same on every rank. A figure that could not be measured is NaN. */
typedef struct bl_covariate_findings {
    const bl_table *source; /* for its columns and its size */
    bool flexible;          /* the method could have followed any shape of shift */
    double clip;
    bool found; /* the ratios, or a classifier beside them, show a shift beyond chance */
    double auc, auc_after, auc_after_se;
    bl_score_gap gap_after;
    double auc_unweighted; /* as auc_after without the weights; measured only if that exceeds auc */
    double clipped, clipped_mass;
    bl_overlap overlap;
    bl_divergence divergence;
    bl_tail tail;
    const bl_mean_gap *mean_gaps;
    const bl_column_gap *gaps_before, *gaps_after;
} bl_covariate_findings;

/** Fails with BALLAST_ERR_UNCORRECTABLE if the overlap, or the mean ratio once it is known, rules
 * weighting out. */
bool bl_require_overlap(bl_context *ctx, const bl_covariate_findings *findings);

/** Fails likewise if the weighted source is clearly farther from the target than it was. */
bool bl_require_better_match(bl_context *ctx, const bl_covariate_findings *findings);

/** Fills the summary and gives the warnings. */
void bl_report_covariate(bl_context *ctx, const bl_covariate_findings *findings, bl_result *result);

#endif
