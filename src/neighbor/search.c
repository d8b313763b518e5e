#include "neighbor/search.h"

#include <math.h>
#include <string.h>

#include "core/collective.h"
#include "core/exchange.h"
#include "neighbor/space.h"

static void offer(bl_neighbors *found, int64_t query, double key, int64_t id)
{
    double *keys = found->squared_distance + query * found->k;
    int64_t *ids = found->id + query * found->k;
    int at = found->k - 1;
    if (key >= keys[at])
        return;
    for (; at > 0 && key < keys[at - 1]; at--) {
        keys[at] = keys[at - 1];
        ids[at] = ids[at - 1];
    }
    keys[at] = key;
    ids[at] = id;
}

static bool search_rank(bl_context *ctx, const bl_search *search, const bl_space *space,
                        bl_rows own, bl_rows queries, int root, bl_neighbors *found)
{
    BL_SCRATCH(scratch, ctx);
    bl_rows base = own;
    size_t bytes = bl_space_row_bytes(space, base.single);
    if (!bl_broadcast(ctx, &base.count, sizeof base.count, root))
        return false;
    base.row = BL_NEW(scratch, bl_row, base.count);
    char *values = bl_alloc(scratch, base.count, bytes);
    bl_row_pair *pairs = BL_NEW(scratch, bl_row_pair, base.count);
    double *squared = BL_NEW(scratch, double, base.count);
    for (int64_t i = 0; bl_ok(ctx) && root == ctx->rank && i < base.count; i++) {
        base.row[i] = own.row[i];
        memcpy(values + i * bytes, own.row[i].values, bytes);
    }
    if (!bl_broadcast(ctx, base.row, base.count * sizeof(bl_row), root) ||
        !bl_broadcast(ctx, values, base.count * bytes, root))
        return false;
    for (int64_t i = 0; i < base.count; i++) {
        base.row[i].values = values + i * bytes;
        pairs[i].base = (int32_t)i;
    }
    for (int64_t q = 0; q < queries.count; q++) {
        ctx->kernels->distance->squared(space, bl_rows_part(queries, q, 1), base, pairs,
                                        (int)base.count, squared);
        for (int64_t i = 0; i < base.count; i++)
            if (search->base.table != search->queries.table || base.row[i].id != queries.row[q].id)
                offer(found, q, search->farthest ? -squared[i] : squared[i], base.row[i].id);
    }
    return true;
}

bool bl_find_neighbors(bl_context *ctx, bl_pool *pool, const bl_search *search, bl_neighbors *found)
{
    BL_SCRATCH(scratch, ctx);
    bl_space space;
    bl_rows base, queries;
    if (!bl_space_of(scratch, search->base.table, search->metric, &space) ||
        !bl_rows_of(scratch, search->base, &base) ||
        !bl_rows_of(scratch, search->queries, &queries))
        return false;
    int64_t entries = queries.count * search->k;
    *found = (bl_neighbors){queries.count, search->k, BL_NEW(pool, int64_t, entries),
                            BL_NEW(pool, double, entries)};
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < entries; i++)
        found->squared_distance[i] = INFINITY;
    for (int root = 0; root < ctx->ranks; root++)
        if (!search_rank(ctx, search, &space, base, queries, root, found))
            return false;
    for (int64_t i = 0; i < entries; i++)
        found->squared_distance[i] = fabs(found->squared_distance[i]);
    return true;
}

int32_t *bl_neighbor_labels(bl_context *ctx, bl_pool *pool, const bl_table *table,
                            const bl_neighbors *found)
{
    int64_t entries = found->count * found->k;
    int32_t *labels = BL_NEW(pool, int32_t, entries);
    return labels && bl_fetch(ctx, table->rows, table->label, sizeof *labels, found->id, entries,
                              labels)
               ? labels
               : NULL;
}
