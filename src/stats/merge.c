#include "stats/merge.h"

#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"

/* Many keys are merged a slice at a time, since that takes over 100 bytes for each. */
enum { SLICE_KEYS = 1 << 17, MOST_SLICES = 32 };

/* One record for each distinct key of a list. */
typedef struct merged {
    int64_t count;
    uint64_t *keys;
    char *records;
    int64_t *place; /* per entry of the list */
} merged;

int64_t *bl_number_keys(bl_pool *pool, const uint64_t *keys, int64_t count, int64_t most,
                        int64_t *distinct)
{
    BL_SCRATCH(scratch, pool->ctx);
    int bits = 1;
    while ((int64_t)1 << bits < 2 * BL_MIN(count, most))
        bits++;
    int64_t *slots = BL_NEW(scratch, int64_t, (int64_t)1 << bits); /* a first entry plus 1, or 0 */
    int64_t *number = slots ? BL_NEW(pool, int64_t, count) : NULL;
    *distinct = 0;
    for (int64_t i = 0; number && i < count; i++) {
        uint64_t at = bl_mix_key(keys[i]) >> (64 - bits);
        while (slots[at] && keys[slots[at] - 1] != keys[i])
            at = (at + 1) & (((uint64_t)1 << bits) - 1);
        number[i] = slots[at] ? number[slots[at] - 1] : (*distinct)++;
        if (!slots[at])
            slots[at] = i + 1;
    }
    return number;
}

static bool merge_locally(bl_pool *pool, const uint64_t *keys, const char *records, int64_t count,
                          size_t size, bl_merge_fn *merge, merged *out)
{
    out->place = bl_number_keys(pool, keys, count, count, &out->count);
    out->keys = BL_NEW(pool, uint64_t, out->count);
    out->records = bl_alloc(pool, out->count, size);
    if (!out->place || !out->keys || !out->records)
        return false;
    for (int64_t i = 0, seen = 0; i < count; i++) {
        char *into = out->records + (size_t)out->place[i] * size;
        if (out->place[i] < seen) {
            merge(into, records + (size_t)i * size);
        } else {
            memcpy(into, records + (size_t)i * size, size);
            out->keys[seen++] = keys[i];
        }
    }
    return true;
}

static void hand_back(const merged *all, char *records, int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(records + (size_t)i * size, all->records + (size_t)all->place[i] * size, size);
}

/* In place: this rank's merged records meet those of the others on the ranks that own the keys. */
static bool merge_across_ranks(bl_context *ctx, const merged *own, size_t size, bl_merge_fn *merge)
{
    BL_SCRATCH(scratch, ctx);
    int *owner = BL_NEW(scratch, int, own->count);
    for (int64_t i = 0; owner && i < own->count; i++)
        owner[i] = (int)((uint64_t)(uint32_t)bl_mix_key(own->keys[i]) * (uint64_t)ctx->ranks >> 32);
    bl_route route;
    if (!owner || !bl_route_plan(ctx, scratch, owner, own->count, &route))
        return false;
    uint64_t *keys = BL_NEW(scratch, uint64_t, route.received);
    char *records = bl_alloc(scratch, route.received, size);
    merged all;
    if (!keys || !records || !bl_route_send(ctx, &route, own->keys, sizeof *keys, keys) ||
        !bl_route_send(ctx, &route, own->records, size, records) ||
        !merge_locally(scratch, keys, records, route.received, size, merge, &all))
        return false;
    hand_back(&all, records, route.received, size);
    return bl_route_reply(ctx, &route, records, size, own->records);
}

static bool merge_at_once(bl_context *ctx, const uint64_t *keys, void *records, int64_t count,
                          size_t size, bl_merge_fn *merge)
{
    BL_SCRATCH(scratch, ctx);
    merged own;
    if (!merge_locally(scratch, keys, records, count, size, merge, &own) ||
        (ctx->ranks > 1 && !merge_across_ranks(ctx, &own, size, merge)))
        return false;
    hand_back(&own, records, count, size);
    return true;
}

bool bl_merge_by_key(bl_context *ctx, const uint64_t *keys, void *records, int64_t count,
                     size_t size, bl_merge_fn *merge)
{
    BL_SCRATCH(scratch, ctx);
    int64_t slices = BL_MIN(bl_divide_up(count, SLICE_KEYS), MOST_SLICES),
            start[MOST_SLICES + 1] = {0}, next[MOST_SLICES];
    if (!bl_allreduce(ctx, &slices, 1, BL_MAX_INT64))
        return false;
    if (slices <= 1)
        return merge_at_once(ctx, keys, records, count, size, merge);
    int64_t *order = BL_NEW(scratch, int64_t, count), largest = 0;
    for (int64_t i = 0; i < count; i++)
        start[bl_mix_key(~keys[i]) % (uint64_t)slices + 1]++;
    for (int64_t s = 0; s < slices; s++) {
        largest = BL_MAX(largest, start[s + 1]);
        start[s + 1] += next[s] = start[s];
    }
    uint64_t *own_keys = BL_NEW(scratch, uint64_t, largest);
    char *own = bl_alloc(scratch, largest, size);
    if (!order || !own_keys || !own)
        return false;
    for (int64_t i = 0; i < count; i++)
        order[next[bl_mix_key(~keys[i]) % (uint64_t)slices]++] = i;
    for (int64_t s = 0; s < slices; s++) {
        const int64_t *places = order + start[s], held = start[s + 1] - start[s];
        for (int64_t i = 0; i < held; i++) {
            own_keys[i] = keys[places[i]];
            memcpy(own + (size_t)i * size, (char *)records + (size_t)places[i] * size, size);
        }
        if (!merge_at_once(ctx, own_keys, own, held, size, merge))
            return false;
        for (int64_t i = 0; i < held; i++)
            memcpy((char *)records + (size_t)places[i] * size, own + (size_t)i * size, size);
    }
    return true;
}

void bl_merge_lowest(void *into, const void *from)
{
    *(int64_t *)into = BL_MIN(*(int64_t *)into, *(const int64_t *)from);
}

void bl_merge_total(void *into, const void *from)
{
    *(int64_t *)into += *(const int64_t *)from;
}

int64_t *bl_count_by_key(bl_pool *pool, const uint64_t *keys, int64_t count, int64_t *most)
{
    int64_t *equal = BL_NEW(pool, int64_t, count);
    for (int64_t i = 0; equal && i < count; i++)
        equal[i] = 1;
    if (!equal || !bl_merge_by_key(pool->ctx, keys, equal, count, sizeof *equal, bl_merge_total))
        return NULL;
    *most = 0;
    for (int64_t i = 0; i < count; i++)
        *most = BL_MAX(*most, equal[i]);
    return bl_allreduce(pool->ctx, most, 1, BL_MAX_INT64) ? equal : NULL;
}
