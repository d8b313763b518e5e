#include "base/stretches.h"

#include <string.h>

#include "base/spill.h"

/* So many ascending runs are no dearer than a stage. */
enum { FEW_RUNS = 8 };

int64_t bl_stretch_length(const bl_context *ctx, size_t size)
{
    const int64_t bytes = bl_spill_stretch(ctx->ledger ? ctx->ledger->spill : NULL);
    return BL_MAX(bytes / (int64_t)BL_MAX(size, 1), 1);
}

bool bl_needs_stage(const bl_context *ctx, const int64_t *positions, int64_t count, size_t size)
{
    if (!positions || !bl_streams(ctx))
        return false;
    const int64_t length = bl_stretch_length(ctx, size);
    int64_t lowest = INT64_MAX, highest = 0, runs = 0;
    for (int64_t i = 0; i < count; i++) {
        lowest = BL_MIN(lowest, positions[i]);
        highest = BL_MAX(highest, positions[i]);
        runs += i > 0 && positions[i - 1] - positions[i] > length;
    }
    return runs > FEW_RUNS && highest - lowest > 2 * length;
}

bool bl_stage_for(bl_pool *pool, const int64_t *positions, int64_t count, size_t size,
                  bl_stage *stage)
{
    BL_SCRATCH(scratch, pool->ctx);
    const int shift = 63 - __builtin_clzll((uint64_t)bl_stretch_length(pool->ctx, size));
    int64_t last = 0;
    for (int64_t i = 0; i < count; i++)
        last = BL_MAX(last, positions[i] >> shift);
    int64_t *next = BL_NEW(scratch, int64_t, last + 2);
    *stage = (bl_stage){bl_alloc(pool, count, size), count, size, BL_NEW(pool, int64_t, count),
                        BL_NEW(pool, int64_t, count)};
    if (!bl_ok(pool->ctx))
        return false;
    for (int64_t i = 0; i < count; i++)
        next[(positions[i] >> shift) + 1]++;
    for (int64_t stretch = 0; stretch < last; stretch++)
        next[stretch + 1] += next[stretch];
    for (int64_t i = 0; i < count; i++) {
        stage->slot[i] = next[positions[i] >> shift]++;
        stage->position[stage->slot[i]] = positions[i];
    }
    return true;
}

void bl_stage_load(const bl_stage *stage, const void *array)
{
    const size_t size = stage->size;
    for (int64_t i = 0; i < stage->count; i++)
        memcpy(stage->records + i * size, (const char *)array + stage->position[i] * size, size);
}

void bl_stage_store(const bl_stage *stage, void *array)
{
    const size_t size = stage->size;
    for (int64_t i = 0; i < stage->count; i++)
        memcpy((char *)array + stage->position[i] * size, stage->records + i * size, size);
}

bool bl_move_records(bl_context *ctx, void *array, size_t size, const int64_t *positions,
                     int64_t count)
{
    BL_SCRATCH(scratch, ctx);
    bl_stage stage;
    if (!bl_stage_for(scratch, positions, count, size, &stage))
        return false;
    for (int64_t i = 0; i < count; i++)
        memcpy(stage.records + stage.slot[i] * size, (const char *)array + i * size, size);
    bl_stage_store(&stage, array);
    return true;
}
