#include "weigh/twins.h"

#include <stdlib.h>
#include <xxhash.h>

#include "comm/exchange.h"
#include "stats/sum.h"

typedef struct hashed {
    XXH128_hash_t hash;
    int64_t position;
} hashed;

/* What one rank holds of a group. */
typedef struct part {
    XXH128_hash_t hash;
    int64_t first, rows;
    bl_sum weight;
} part;

static int by_hash(const void *a, const void *b)
{
    const hashed *left = a, *right = b;
    int order = XXH128_cmp(&left->hash, &right->hash);
    return order ? order : (left->position > right->position) - (left->position < right->position);
}

/* Sorts entries, numbers the distinct hashes and returns their count. */
static int64_t number_groups(hashed *entries, int64_t count, int64_t *group_of)
{
    qsort(entries, (size_t)count, sizeof *entries, by_hash);
    int64_t groups = 0;
    for (int64_t i = 0; i < count; i++) {
        groups += i == 0 || !XXH128_isEqual(entries[i].hash, entries[i - 1].hash);
        group_of[entries[i].position] = groups - 1;
    }
    return groups;
}

static part *local_parts(bl_pool *pool, const bl_table *table, bl_twins *twins)
{
    BL_SCRATCH(scratch, pool->ctx);
    int64_t rows = table->rows.count;
    hashed *entries = BL_NEW(scratch, hashed, rows);
    double *values = BL_NEW(scratch, double, table->columns);
    if (!entries || !values)
        return NULL;
    for (int64_t row = 0; row < rows; row++) {
        for (int c = 0; c < table->columns; c++)
            values[c] = bl_value(table, row, c) + 0.0; /* -0 becomes 0 */
        entries[row] = (hashed){XXH3_128bits(values, (size_t)table->columns * sizeof *values), row};
    }
    twins->count = number_groups(entries, rows, twins->group_of);
    part *parts = BL_NEW(pool, part, twins->count);
    for (int64_t i = rows - 1; parts && i >= 0; i--) {
        int64_t row = entries[i].position;
        part *own = &parts[twins->group_of[row]];
        own->hash = entries[i].hash;
        own->first = table->rows.first + row;
        own->rows += bl_row_weight(table, row) != 0;
        bl_sum_add(&own->weight, bl_row_weight(table, row));
    }
    return parts;
}

/* Parts arrive in rank order, so the first of a group has its lowest id. */
static bl_twin_group *join_parts(bl_pool *pool, part *parts, int64_t count)
{
    hashed *entries = BL_NEW(pool, hashed, count);
    int64_t *group_of = BL_NEW(pool, int64_t, count);
    part **leader = BL_NEW(pool, part *, count);
    bl_twin_group *replies = BL_NEW(pool, bl_twin_group, count);
    if (!bl_ok(pool->ctx))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        entries[i] = (hashed){parts[i].hash, i};
    number_groups(entries, count, group_of);
    for (int64_t i = 0; i < count; i++) {
        part *whole = leader[group_of[i]];
        if (!whole) {
            leader[group_of[i]] = &parts[i];
            continue;
        }
        whole->rows += parts[i].rows;
        bl_sum_merge(&whole->weight, &parts[i].weight);
    }
    for (int64_t i = 0; i < count; i++) {
        const part *whole = leader[group_of[i]];
        replies[i] = (bl_twin_group){whole->first, whole->rows, bl_sum_value(&whole->weight)};
    }
    return replies;
}

bool bl_find_twins(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_twins *twins)
{
    BL_SCRATCH(scratch, ctx);
    *twins = (bl_twins){.group_of = BL_NEW(pool, int64_t, table->rows.count)};
    const part *parts = twins->group_of ? local_parts(scratch, table, twins) : NULL;
    int *destination = BL_NEW(scratch, int, twins->count);
    twins->groups = BL_NEW(pool, bl_twin_group, twins->count);
    if (!parts || !destination || !twins->groups)
        return false;
    for (int64_t i = 0; i < twins->count; i++)
        destination[i] = (int)(parts[i].hash.low64 % (uint64_t)ctx->ranks);

    bl_route route;
    if (!bl_route_plan(ctx, scratch, destination, twins->count, &route))
        return false;
    part *received = BL_NEW(scratch, part, route.received);
    if (!received || !bl_route_send(ctx, &route, parts, sizeof *parts, received))
        return false;
    const bl_twin_group *replies = join_parts(scratch, received, route.received);
    return replies && bl_route_reply(ctx, &route, replies, sizeof *replies, twins->groups);
}
