#include "stats/repeats.h"

#include <string.h>

#include "base/stretches.h"
#include "comm/exchange.h"
#include "stats/sort.h"

/* The table that finds repeats stays in the cache, and is emptied when it is half full. */
enum { TABLE_BITS = 15, TABLE_SLOTS = 1 << TABLE_BITS };

/* Keys in the order in which they first come. One may come again, but only after many others. */
typedef struct merged {
    int64_t *keys, count;
    int64_t *position; /* among them, of each key given */
} merged;

static inline bool merge_repeats(bl_pool *pool, const int64_t *keys, int words, int64_t count,
                                 merged *out)
{
    BL_SCRATCH(scratch, pool->ctx);
    const size_t bytes = (size_t)words * sizeof *keys;
    int64_t *after = BL_NEW(scratch, int64_t, TABLE_SLOTS); /* a position plus one */
    *out = (merged){bl_alloc(pool, count, bytes), 0, BL_NEW(pool, int64_t, count)};
    if (!after || !out->keys || !out->position)
        return false;
    for (int64_t i = 0, oldest = 0; i < count; i++) {
        const int64_t *key = keys + i * words;
        uint64_t slot = (uint64_t)*key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS);
        while (after[slot] > oldest &&
               memcmp(out->keys + (after[slot] - 1) * words, key, bytes) != 0)
            slot = (slot + 1) % TABLE_SLOTS;
        if (after[slot] <= oldest) {
            memcpy(out->keys + out->count * words, key, bytes);
            after[slot] = ++out->count;
        }
        out->position[i] = after[slot] - 1;
        oldest = out->count - oldest < TABLE_SLOTS / 2 ? oldest : out->count;
    }
    return true;
}

bool bl_fetch_repeated(bl_context *ctx, bl_layout layout, const int64_t *values, const int64_t *ids,
                       int64_t count, int64_t *out)
{
    BL_SCRATCH(scratch, ctx);
    merged asked;
    const int64_t *answers =
        merge_repeats(scratch, ids, 1, count, &asked)
            ? bl_fetch_optional(scratch, layout, values, sizeof *values, asked.keys, asked.count)
            : NULL;
    for (int64_t i = 0; answers && i < count; i++)
        out[i] = answers[asked.position[i]];
    return answers != NULL;
}

static bool combine_at(bl_context *ctx, bl_layout layout, int64_t *values, const int64_t *ids,
                       const int64_t *terms, int64_t count, bool adding)
{
    BL_SCRATCH(scratch, ctx);
    merged named;
    int64_t *sent = merge_repeats(scratch, ids, 1, count, &named)
                        ? BL_NEW(scratch, int64_t, named.count)
                        : NULL;
    if (!sent)
        return false;
    for (int64_t i = 0; !adding && i < named.count; i++)
        sent[i] = INT64_MAX;
    for (int64_t i = 0; i < count; i++) {
        int64_t *value = &sent[named.position[i]], term = terms ? terms[i] : 1;
        *value = adding ? *value + term : BL_MIN(*value, term);
    }
    bl_route route;
    const int64_t *row = bl_route_to_owners(ctx, scratch, layout, named.keys, named.count, &route);
    int64_t *heard = row ? BL_NEW(scratch, int64_t, route.received) : NULL;
    bl_stage stage = {0};
    if (!heard || !bl_route_send(ctx, &route, sent, sizeof *sent, heard))
        return false;
    if (bl_needs_stage(ctx, row, route.received, sizeof *values)) {
        if (!bl_stage_for(scratch, row, route.received, sizeof *values, &stage))
            return false;
        for (int64_t i = 0; i < route.received; i++)
            ((int64_t *)stage.records)[stage.slot[i]] = heard[i];
        row = stage.position;
        heard = (int64_t *)stage.records;
    }
    for (int64_t i = 0; i < route.received; i++)
        values[row[i]] = adding ? values[row[i]] + heard[i] : BL_MIN(values[row[i]], heard[i]);
    return true;
}

bool bl_add_at(bl_context *ctx, bl_layout layout, int64_t *values, const int64_t *ids,
               const int64_t *terms, int64_t count)
{
    return combine_at(ctx, layout, values, ids, terms, count, true);
}

bool bl_lower_at(bl_context *ctx, bl_layout layout, int64_t *values, const int64_t *ids,
                 const int64_t *terms, int64_t count)
{
    return combine_at(ctx, layout, values, ids, terms, count, false);
}

typedef struct hashed_row {
    int64_t hash[2], id;
} hashed_row;

/* Local. For rows in ascending order, the id of the first with each one's hash. */
static int64_t *first_among(bl_pool *pool, const hashed_row *rows, int64_t count)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_keyed *order = BL_NEW(scratch, bl_keyed, count);
    int64_t *place = BL_NEW(scratch, int64_t, count), *first = BL_NEW(pool, int64_t, count);
    for (int64_t i = 0; order && i < count; i++)
        order[i] = (bl_keyed){(uint64_t)rows[i].hash[0], i};
    if (!bl_ok(ctx) || !bl_sort_local(ctx, order, count))
        return NULL;
    /* A row whose hash is its own is not looked up, and names no other. */
    for (int64_t i = 0, start = 0; i < count; i++) {
        start = order[i].key == order[start].key ? start : i;
        int64_t like = start;
        while (like < i && rows[order[like].id].hash[1] != rows[order[i].id].hash[1])
            like++;
        first[i] = like < i ? rows[order[like].id].id : -1;
        place[i] = order[i].id;
    }
    if (!bl_move_records(ctx, first, sizeof *first, place, count))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        first[i] = first[i] < 0 ? rows[i].id : first[i];
    return first;
}

int64_t *bl_first_with_hash(bl_pool *pool, bl_layout rows, const int64_t (*hashes)[2])
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    merged own;
    if (!merge_repeats(scratch, *hashes, 2, rows.count, &own))
        return NULL;
    hashed_row *sent = BL_NEW(scratch, hashed_row, own.count);
    int *judge = BL_NEW(scratch, int, own.count);
    int64_t *answers = BL_NEW(scratch, int64_t, own.count);
    if (!bl_ok(ctx))
        return NULL;
    for (int64_t row = 0, next = 0; row < rows.count; row++) {
        if (own.position[row] < next)
            continue;
        sent[next] = (hashed_row){{hashes[row][0], hashes[row][1]}, rows.first + row};
        judge[next++] = (int)((uint64_t)hashes[row][1] % (uint64_t)ctx->ranks);
    }
    bl_release(scratch, own.keys);
    bl_route route;
    hashed_row *heard = bl_route_plan(ctx, scratch, judge, own.count, &route)
                            ? BL_NEW(scratch, hashed_row, route.received)
                            : NULL;
    if (!heard || !bl_route_send(ctx, &route, sent, sizeof *sent, heard))
        return NULL;
    bl_release(scratch, sent);
    const int64_t *first = first_among(scratch, heard, route.received);
    if (!first || !bl_route_reply(ctx, &route, first, sizeof *first, answers))
        return NULL;
    for (int64_t row = 0; row < rows.count; row++)
        own.position[row] = answers[own.position[row]];
    bl_adopt(pool, scratch, own.position);
    return own.position;
}
