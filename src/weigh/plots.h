/* What a report draws of a shift. Each function gives a new JSON value, the same on every rank, or
 * NULL on failure. The manual's page on reports describes the shapes. */
#ifndef BL_WEIGH_PLOTS_H
#define BL_WEIGH_PLOTS_H

#include "weigh/balance.h"

/** Collective, for what bl_sample_sides gives. Histograms of the columns with the largest gaps, the
 * largest first. `after` is a sample of the source with its final weights. */
json_t *bl_feature_histograms(bl_context *ctx, const bl_table sample[BL_SIDES],
                              const bl_table *after, const bl_column_gap *gaps);

/** Collective. Rows per bin of the ratio, in bins of equal width in its logarithm. */
json_t *bl_ratio_histogram(bl_context *ctx, const double *log_ratio, int64_t count, double clip);

/** Local. The ROC curve behind domain->auc. */
json_t *bl_domain_roc(const bl_domain *domain);

#endif
