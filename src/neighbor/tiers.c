#include "neighbor/tiers.h"

#include <string.h>

#include "comm/collective.h"
#include "comm/groups.h"

/* A team's rows are spread evenly over its ranks, in the order of the ranks that send them. */
static int *destinations_of(bl_context *ctx, bl_pool *pool, int teams, bl_located sent)
{
    BL_SCRATCH(scratch, ctx);
    int *destination = BL_NEW(pool, int, sent.rows.count);
    int64_t *before = BL_NEW(scratch, int64_t, teams);
    int64_t *total = bl_copy(scratch, sent.in_team, teams, sizeof *total);
    if (!bl_ok(ctx))
        return NULL;
    if (teams < ctx->ranks) {
        memcpy(before, sent.in_team, (size_t)teams * sizeof *before);
        if (!bl_total_before(ctx, before, teams) || !bl_total(ctx, total, teams))
            return NULL;
    }
    for (int64_t team = 0, at = 0; team < teams; team++) {
        const int first = bl_group_first(ctx->ranks, teams, (int)team);
        const int size = bl_group_first(ctx->ranks, teams, (int)team + 1) - first;
        for (int64_t i = 0; i < sent.in_team[team]; i++)
            destination[at++] =
                first + (size > 1 ? (int)((before[team] + i) * size / total[team]) : 0);
    }
    return destination;
}

/* What arrives is put in pool, and the route in route_pool. */
static bool move_rows(const bl_engine *engine, bl_pool *pool, bl_pool *route_pool, int teams,
                      bl_located sent, bl_stored_rows *held, bl_route *route)
{
    bl_context *ctx = engine->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_rows rows = sent.rows;
    const int *destination = destinations_of(ctx, scratch, teams, sent);
    if (!destination || !bl_route_plan(ctx, route_pool, destination, rows.count, route))
        return false;
    const size_t bytes = bl_space_row_bytes(&engine->space, rows.single);
    int64_t *ids = BL_NEW(scratch, int64_t, rows.count);
    int64_t *arrived_ids = BL_NEW(scratch, int64_t, route->received);
    char *values = bl_alloc(pool, route->received, bytes);
    bl_row *arrived = BL_NEW(pool, bl_row, route->received);
    if (!bl_ok(ctx))
        return false;

    /* The rows are in the order of their destinations already. */
    for (int64_t i = 0; i < rows.count; i++)
        ids[i] = rows.row[i].id;
    if (!bl_route_send(ctx, route, ids, sizeof *ids, arrived_ids))
        return false;
    for (int64_t i = 0; i < rows.count; i++)
        route->order[i] =
            ((const char *)rows.row[i].values - (const char *)held->values) / (int64_t)bytes;
    if (!bl_route_send(ctx, route, held->values, bytes, values))
        return false;
    for (int64_t i = 0; i < rows.count; i++)
        route->order[i] = rows.row[i].place;

    for (int64_t i = 0; i < route->received; i++)
        arrived[i] = (bl_row){values + i * bytes, arrived_ids[i], i};
    *held = (bl_stored_rows){{arrived, route->received, rows.single}, values};
    return true;
}

bool bl_settle_rows(bl_engine *engine, bl_pool *pool, bl_stored_rows *base, bl_stored_rows queries,
                    bool returns, bl_tier **outermost)
{
    bl_context *ctx = engine->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_tier *tier = BL_NEW(pool, bl_tier, 1);
    bl_located members = {base->rows}, sample = {queries.rows};
    *outermost = NULL;
    if (!tier || !bl_regions_draw(engine, pool, &members, &sample, &tier->regions))
        return false;
    if (!tier->regions.tree.root)
        return true;
    *outermost = tier;
    const int teams = tier->regions.teams;
    tier->shared = teams < ctx->ranks;
    if (!move_rows(engine, tier->shared ? scratch : pool, returns ? pool : scratch, teams, members,
                   base, &tier->route))
        return false;
    if (!tier->shared)
        return true;
    if (!returns && !move_rows(engine, scratch, scratch, teams, sample, &queries, &(bl_route){0}))
        return false;
    BL_IN_GROUP(team, ctx, teams);
    return bl_ok(ctx) && bl_settle_rows(engine, pool, base, queries, returns, &tier->inner);
}

static bool return_within_team(bl_context *ctx, const bl_tier *tier, const void *records,
                               size_t size, void *returned)
{
    BL_IN_GROUP(team, ctx, tier->regions.teams);
    return bl_ok(ctx) &&
           (!tier->inner || bl_return_records(ctx, tier->inner, records, size, returned));
}

bool bl_return_records(bl_context *ctx, const bl_tier *tier, const void *records, size_t size,
                       void *returned)
{
    BL_SCRATCH(scratch, ctx);
    if (!tier->shared)
        return bl_route_reply(ctx, &tier->route, records, size, returned);
    void *halfway = bl_alloc(scratch, tier->route.received, size);
    return halfway && return_within_team(ctx, tier, records, size, halfway) &&
           bl_route_reply(ctx, &tier->route, halfway, size, returned);
}

bool bl_copy_rows_to_all(const bl_engine *engine, bl_pool *pool, bl_rows *base)
{
    BL_SCRATCH(scratch, engine->ctx);
    const size_t bytes = bl_space_row_bytes(&engine->space, base->single);
    const int64_t words = 1 + bl_divide_up((int64_t)bytes, sizeof(int64_t));
    int64_t *own = BL_NEW(scratch, int64_t, base->count * words);
    if (!own)
        return false;
    for (int64_t i = 0; i < base->count; i++) {
        own[i * words] = base->row[i].id;
        memcpy(&own[i * words + 1], base->row[i].values, bytes);
    }
    const int64_t *all =
        bl_allgather(engine->ctx, pool, own, base->count, words * sizeof *own, &base->count);
    base->row = all ? BL_NEW(pool, bl_row, base->count) : NULL;
    for (int64_t i = 0; base->row && i < base->count; i++)
        base->row[i] = (bl_row){&all[i * words + 1], all[i * words], i};
    return base->row != NULL;
}
