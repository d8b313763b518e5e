#include "neighbor/approximate/lookup.h"

#include "base/stretches.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "stats/merge.h"

enum { BATCH_BYTES = 64 << 20 };

bool bl_look_up(bl_pool *pool, bl_layout layout, const void *records, size_t size,
                const uint32_t *positions, int64_t count, bl_lookup *found)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const uint64_t near = layout.count <= bl_stretch_length(ctx, size) ? layout.count : 0;
    int64_t far = 0;
    for (int64_t i = 0; i < count; i++)
        far += (uint64_t)(positions[i] - layout.first) >= near;
    uint64_t *wanted = BL_NEW(scratch, uint64_t, far + 1);
    int64_t *asker = BL_NEW(scratch, int64_t, far + 1);
    void **record = found->record = BL_NEW(pool, void *, count);
    if (!wanted || !asker || !record)
        return false;
    far = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t at = positions[i] - layout.first;
        record[i] = at < near ? (char *)records + at * size : NULL;
        wanted[far] = positions[i];
        asker[far] = i;
        far += (at >= near) & (positions[i] != BL_NO_POSITION);
    }
    const int64_t *copy = bl_number_keys(scratch, wanted, far, layout.total, &found->copy_count);
    found->copied = BL_NEW(pool, int64_t, found->copy_count);
    found->copies = bl_alloc(pool, found->copy_count, size);
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < far; i++) {
        found->copied[copy[i]] = (int64_t)wanted[i];
        record[asker[i]] = found->copies + copy[i] * size;
    }
    return bl_fetch(ctx, layout, records, size, found->copied, found->copy_count, found->copies);
}

bool bl_look_up_words(bl_context *ctx, bl_layout layout, const uint32_t *entries,
                      uint32_t *positions, int64_t count)
{
    for (bl_batch batch = bl_batches(ctx, count, 256); bl_next_batch(ctx, &batch);) {
        BL_SCRATCH(scratch, ctx);
        uint32_t *part = positions + batch.first;
        bl_lookup found;
        if (!bl_look_up(scratch, layout, entries, sizeof *entries, part, batch.count, &found))
            return false;
        for (int64_t i = 0; i < batch.count; i++)
            part[i] = found.record[i] ? *(const uint32_t *)found.record[i] : BL_NO_POSITION;
    }
    return bl_ok(ctx);
}

bl_batch bl_batches(bl_context *ctx, int64_t items, size_t bytes)
{
    const int64_t most = BL_MIN(BATCH_BYTES / (int64_t)bytes, bl_stretch_length(ctx, bytes));
    int64_t batches = BL_MAX(1, bl_divide_up(items, BL_MAX(most, 1)));
    if (!bl_allreduce(ctx, &batches, 1, BL_MAX_INT64))
        return (bl_batch){0};
    return (bl_batch){.total = items, .length = bl_divide_up(items, batches), .left = batches};
}

bool bl_next_batch(bl_context *ctx, bl_batch *batch)
{
    batch->first += batch->count;
    batch->count = BL_MIN(batch->length, batch->total - batch->first);
    return batch->left-- > 0 && bl_go_on(ctx);
}
