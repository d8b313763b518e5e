/* Reaching the records of a streamed array out of order. A stretch of an array is as much as stays
 * in memory. Records pass through a stage, where they lie sorted by their stretch. So the array is
 * visited a stretch at a time, and the stage in one ascending run for each stretch. All local. */
#ifndef BL_BASE_STRETCHES_H
#define BL_BASE_STRETCHES_H

#include "base/pool.h"

/** The records of this size in a stretch; more than any array has unless the rank streams. */
int64_t bl_stretch_length(const bl_context *ctx, size_t size);

static inline bool bl_streams(const bl_context *ctx)
{
    return bl_stretch_length(ctx, 1) < INT64_MAX;
}

typedef struct bl_stage {
    char *records;
    int64_t count;
    size_t size;
    int64_t *slot;     /* on the stage, of each record listed */
    int64_t *position; /* in the array, of each record on the stage */
} bl_stage;

/** Whether a walk through these positions would go back over a streamed array many times. */
bool bl_needs_stage(const bl_context *ctx, const int64_t *positions, int64_t count, size_t size);

/** An empty stage for the records at these positions, in pool. */
bool bl_stage_for(bl_pool *pool, const int64_t *positions, int64_t count, size_t size,
                  bl_stage *stage);

void bl_stage_load(const bl_stage *stage, const void *array);
void bl_stage_store(const bl_stage *stage, void *array);

/** Moves record i of the array to positions[i], for the first `count`. */
bool bl_move_records(bl_context *ctx, void *array, size_t size, const int64_t *positions,
                     int64_t count);

#endif
