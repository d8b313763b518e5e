#include "neighbor/tiers.h"

#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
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

/* What arrives is put in pool. */
static bool move_rows(const bl_engine *engine, bl_pool *pool, int teams, bl_located sent,
                      bl_stored_rows *held)
{
    bl_context *ctx = engine->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_rows rows = sent.rows;
    const int *destination = destinations_of(ctx, scratch, teams, sent);
    bl_route route;
    if (!destination || !bl_route_plan(ctx, scratch, destination, rows.count, &route))
        return false;
    const size_t bytes = bl_space_row_bytes(&engine->space, rows.single);
    char *values = bl_alloc(pool, route.received, bytes);
    bl_row *arrived = BL_NEW(pool, bl_row, route.received);
    if (!values || !arrived)
        return false;

    /* The rows are in the order of their destinations already, but their values are not. The
     * pointers to those travel along, which is cheaper than leaving them out. */
    int64_t *order = route.order;
    route.order = NULL;
    if (!bl_route_send(ctx, &route, rows.row, sizeof *arrived, arrived))
        return false;
    for (int64_t i = 0; i < rows.count; i++)
        order[i] = ((const char *)rows.row[i].values - (const char *)held->values) / (int64_t)bytes;
    route.order = order;
    if (!bl_route_send(ctx, &route, held->values, bytes, values))
        return false;
    for (int64_t i = 0; i < route.received; i++)
        arrived[i].values = values + i * bytes;
    *held = (bl_stored_rows){{arrived, route.received, rows.single}, values};
    return true;
}

bool bl_settle_rows(bl_engine *engine, bl_pool *pool, bl_stored_rows *base, bl_stored_rows queries,
                    bl_tier **outermost)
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
    if (!move_rows(engine, tier->shared ? scratch : pool, teams, members, base))
        return false;
    if (!tier->shared)
        return true;
    if (!move_rows(engine, scratch, teams, sample, &queries))
        return false;
    BL_IN_GROUP(team, ctx, teams);
    return bl_ok(ctx) && bl_settle_rows(engine, pool, base, queries, &tier->inner);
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
        base->row[i] = (bl_row){&all[i * words + 1], all[i * words], BL_NO_LIST};
    return base->row != NULL;
}
