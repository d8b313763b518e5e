/* Sampling strategies: which classes a step changes, and to what counts. */
#ifndef BL_RESAMPLE_STRATEGY_H
#define BL_RESAMPLE_STRATEGY_H

#include "resample/sampler.h"
#include "table/table.h"

/* Arrays are per class. A class without rows is never the minority, and never targeted. */
typedef struct bl_targets {
    int minority, majority; /* ties go to the smallest label */
    bool *targeted;
    int64_t *count; /* after the step; unchanged where it is not targeted, and for cleaners */
} bl_targets;

/** Local. What strategy asks of the sampler, for classes of these counts; arrays in pool. */
bool bl_resolve_strategy(bl_context *ctx, bl_pool *pool, const bl_sampler *sampler,
                         const char *strategy, const bl_classes *classes, const int64_t *count,
                         bl_targets *targets);

#endif
