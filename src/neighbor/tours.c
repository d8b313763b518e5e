/* A visit to a team reaches one of its ranks, which takes it on a tour of the team. */
#include "neighbor/tours.h"

#include "comm/groups.h"

enum { LISTED_AT_ONCE = 4096, MOST_VISITS_AT_ONCE = 1 << 18 };

typedef enum query_state {
    ANYWHERE, /* its list is empty, here and in the next state */
    AT_HOME,
    BOUNDED /* it has searched its own region, which is none of these ranks' */
} query_state;

typedef struct tour {
    bl_visit_plan plan; /* first, so that it leads to the rest */
    bl_engine *engine;
    const bl_index *index;
    const bl_tier *tier;
    int but;     /* the team that has been searched already, or -1 */
    bool counts; /* as work done */
    bool in_pairs;
} tour;

static bool tour_tier(tour way, bl_rows queries, query_state state, bl_lists lists);

static bool tour_own_team(tour way, bl_rows queries, query_state state, bl_lists lists)
{
    bl_context *ctx = way.engine->ctx;
    BL_IN_GROUP(team, ctx, way.tier->shared ? way.tier->regions.teams : 1);
    way.tier = way.tier->inner;
    way.counts = false;
    return bl_ok(ctx) && tour_tier(way, queries, state, lists);
}

static bool list_reached(const bl_visit_plan *plan, int64_t first, int64_t count, bl_visits *visits)
{
    const tour *way = (const tour *)plan;
    return bl_regions_reached(way->engine, &way->tier->regions, way->but, plan->queries, first,
                              count, plan->lists, visits) &&
           bl_engine_advance(way->engine, way->counts ? count : 0);
}

static bool serve_bounded(const bl_visit_plan *plan, bl_rows visitors, bl_lists lists)
{
    return tour_own_team(*(const tour *)plan, visitors, BOUNDED, lists);
}

static bool visit_reached(tour way, int but, bl_rows queries, bl_lists lists)
{
    way.plan = (bl_visit_plan){queries, lists, LISTED_AT_ONCE, list_reached, serve_bounded};
    way.but = but;
    return bl_run_visits(way.engine, &way.plan);
}

static bool tour_from_own_team(tour way, bl_rows queries, query_state state, bl_lists lists)
{
    return tour_own_team(way, queries, state, lists) &&
           visit_reached(way, way.tier->regions.own_team, queries, lists);
}

/* All queries at once, so that each round brings a host many for the same few regions. */
static bool list_homes(const bl_visit_plan *plan, int64_t first, int64_t count, bl_visits *visits)
{
    (void)first, (void)count;
    const tour *way = (const tour *)plan;
    return bl_regions_homes(way->engine, &way->tier->regions, plan->queries, visits);
}

static bool serve_at_home(const bl_visit_plan *plan, bl_rows visitors, bl_lists lists)
{
    return tour_from_own_team(*(const tour *)plan, visitors, ANYWHERE, lists);
}

static bool tour_tier(tour way, bl_rows queries, query_state state, bl_lists lists)
{
    if (!way.tier)
        return bl_index_search(way.engine, way.index, queries, lists, state != BOUNDED);
    if (state == BOUNDED)
        return visit_reached(way, -1, queries, lists);
    if (state == AT_HOME)
        return tour_from_own_team(way, queries, AT_HOME, lists);
    way.plan = (bl_visit_plan){queries, lists, queries.count, list_homes, serve_at_home};
    return bl_run_visits(way.engine, &way.plan);
}

/* In pairs, the higher of two ranks takes unlike halves, and the lower like ones. */
static bool list_all_others(const bl_visit_plan *plan, int64_t first, int64_t count,
                            bl_visits *visits)
{
    const tour *way = (const tour *)plan;
    const bl_context *ctx = way->engine->ctx;
    const int64_t half = bl_first_half(plan->queries);
    if (!bl_reserve_visits(visits, count * (ctx->ranks - 1)))
        return false;
    for (int host = 0; host < ctx->ranks; host++)
        for (int64_t query = first; host != ctx->rank && query < first + count; query++)
            visits->entries[visits->count++] =
                (bl_visit){query, host, way->in_pairs && (query >= half) != (host > ctx->rank)};
    return true;
}

static bool visit_all_others(tour way)
{
    const int ranks = way.engine->ctx->ranks;
    way.plan.list = list_all_others;
    way.plan.listed_at_once = BL_MAX(1, BL_MIN(LISTED_AT_ONCE, MOST_VISITS_AT_ONCE / ranks));
    return ranks == 1 || bl_run_visits(way.engine, &way.plan);
}

static bool serve_from_index(const bl_visit_plan *plan, bl_rows visitors, bl_lists lists)
{
    const tour *way = (const tour *)plan;
    return bl_index_search(way->engine, way->index, visitors, lists, false);
}

bool bl_tour_base(bl_engine *engine, const bl_base *base, bl_rows queries, bool at_home,
                  bl_lists lists)
{
    const tour way = {{queries, lists, .serve = serve_from_index},
                      engine,
                      &base->index,
                      base->tier,
                      .counts = true};
    return tour_tier(way, queries, at_home ? AT_HOME : ANYWHERE, lists) &&
           (!base->partial || visit_all_others(way));
}

static bool serve_pairs(const bl_visit_plan *plan, bl_rows visitors, bl_lists lists)
{
    const tour *way = (const tour *)plan;
    BL_SCRATCH(scratch, way->engine->ctx);
    bl_rows halves[2] = {bl_rows_part(visitors, 0, 0),
                         {BL_NEW(scratch, bl_row, visitors.count), 0, visitors.single}};
    if (!halves[1].row)
        return false;
    for (int64_t i = 0; i < visitors.count; i++) {
        bl_row row = visitors.row[i];
        bl_rows *half = &halves[row.id < 0];
        row.id = row.id < 0 ? ~row.id : row.id;
        half->row[half->count++] = row;
    }
    return bl_index_pair_up(way->engine, way->index, plan->lists, plan->queries, halves, lists);
}

bool bl_tour_in_pairs(bl_engine *engine, const bl_index *index, bl_rows run, bl_lists lists)
{
    return visit_all_others(
        (tour){{run, lists, .serve = serve_pairs}, engine, index, .in_pairs = true});
}

double bl_ranks_toured(bl_engine *engine, const bl_base *base, bl_rows queries, bl_lists lists)
{
    BL_SCRATCH(scratch, engine->ctx);
    double ranks = 1;
    for (const bl_tier *tier = base->tier; tier; tier = tier->inner) {
        bl_visits visits = {.pool = scratch};
        bl_regions_reached(engine, &tier->regions, tier->regions.own_team, queries, 0,
                           queries.count, lists, &visits);
        ranks *= 1 + (double)visits.count / (double)queries.count;
    }
    return ranks;
}
