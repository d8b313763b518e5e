/* Whether a job must stream to stay within its memory, and the budget that makes it. */
#ifndef BL_SIZING_STREAMING_H
#define BL_SIZING_STREAMING_H

#include "sizing/estimate.h"

typedef struct bl_streaming {
    bool possible, expected;
    const char *folder;
    /* Why it is not possible: a whole refusal, or else words to add to that of a job which cannot
     * fit. Either may be NULL. */
    const char *refusal, *hindrance;
} bl_streaming;

/** Collective. Sets estimate->capacity, with the memory that the options give. `beside_caller`
 * leaves out of that what the process holds already. */
bool bl_measure_memory(bl_estimate *estimate, bool beside_caller);

/** Local. For a job of this cost; texts in pool. */
bl_streaming bl_plan_streaming(bl_pool *pool, const bl_estimate *estimate, const bl_cost *cost);

/** Local. Holds the rank's arrays to its memory until the call ends, if the job can stream. */
bool bl_keep_within_memory(const bl_estimate *estimate);

/** Local. Adds to a dry run's summary what the job streams: on so many ranks if it was given its
 * memory, and else as it was launched. */
void bl_forecast_streaming(const bl_estimate *estimate, int ranks, json_t *summary);

#endif
