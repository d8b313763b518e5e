/* The target's mean of a column that only the source has. */
#ifndef BL_DIAGNOSE_EXPECTATION_H
#define BL_DIAGNOSE_EXPECTATION_H

#include "diagnose/diagnosis.h"

/** Local. Per row of the source's sample, the factor that corrects the shift that was found: its
 * class's weight under label shift, and else its clipped ratio. In pool; NULL on failure. */
double *bl_correcting_factors(bl_pool *pool, const bl_diagnosis *diagnosis);

/** Collective. Sets "expectation" and the like in the summary. quantity has one column and the
 * rows of the input; those that are not finite are left out. */
bool bl_summarize_expectation(bl_context *ctx, uint64_t seed, const bl_diagnosis *diagnosis,
                              const bl_table *quantity, bl_result *result);

#endif
