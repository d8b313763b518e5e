/* What all weighing jobs share. A method gives each row a factor w; the row's final weight is its
 * prior weight a times w. Collective unless marked local. */
#ifndef BL_WEIGH_WEIGHTS_H
#define BL_WEIGH_WEIGHTS_H

#include "stats/missing.h"
#include "table/job.h"
#include "table/result.h"
#include "table/table.h"

typedef struct bl_weight_sums {
    double prior;   /* of a */
    double final;   /* of a w */
    double squares; /* of (a w)^2 */
} bl_weight_sums;

/** factor has one entry per row; NULL means all 1. The sums are 0 on failure. */
bl_weight_sums bl_weight_sums_of(bl_context *ctx, const bl_table *table, const double *factor);

/** Local. Kish's effective sample size, in rows. */
static inline double bl_effective_size(bl_weight_sums sums)
{
    return sums.squares > 0 ? sums.final / sums.squares * sums.final : 0;
}

/** The sum of the prior weights' absolute values, which bounds fixed-point sums of them; 0 on
 * failure. */
double bl_absolute_weight(bl_context *ctx, const bl_table *table);

/** Fails unless the table has rows, and prior weights that add up to more than 0. side is
 * "source" or "target". */
bool bl_require_weight(bl_context *ctx, const bl_table *table, const char *side);

/** bl_require_weight for a source and a target, and then bl_prepare_units. Fails if that leaves
 * a side fewer rows than folds. */
bool bl_prepare_sides(bl_context *ctx, bl_pool *pool, int folds, bl_table sides[2]);

/** In place: divide the factors by their mean under the prior weights. */
bool bl_scale_to_mean_one(bl_context *ctx, const bl_table *table, double *factor);

/** Multiply the factors of the rows of `used` by their prior weights, and add the products to the
 * result as "weight", aligned with `input` (see bl_align_with_input; the two may be one table).
 * Sets "rows" and "ess" in the summary, and warns if the weights leave under a tenth of the rows.
 */
bool bl_publish_weights(bl_context *ctx, const bl_table *input, const bl_table *used,
                        const double *factor, bl_result *result);

/** bl_publish_weights with one factor per class. */
bool bl_publish_class_weights(bl_context *ctx, const bl_table *input, const bl_table *used,
                              const double *class_factor, bl_result *result);

/** Local. What any job takes to give a weight for each row. */
void bl_size_weights(bl_sizing *sizing);

#endif
