/* The filter's margin is that of block.c. A sketch adds a step: codes within a radius have sketches
 * within the gain times that, and moving those into a frame brings them no farther apart. */
#include "neighbor/sweep.h"

#include <string.h>

enum { MOST_PAIRS = 512, HIT_BITS = 32, PARTS_PER_REPORT = 32 };

/* In steps of the whole code. Covers a sketch's conversion to float32, and a radius's. */
static const double FLOAT_SLACK = 0.05;

typedef struct pass {
    bl_engine *engine;
    const bl_sweep *sweep;
    bl_meeting batch;
    bl_picks picks;            /* of the batch, as the filter takes it */
    float error, sketch_error; /* the batch's largest */
    bl_survivors *tally;       /* if only counting */

    int64_t first; /* of the members at hand */
    bl_rows members;
    int32_t slot_least[BL_SCAN_SLOTS];

    /* Whole codes farther apart than these, squared, are of no use to the row. */
    float query_reach[BL_LONGEST_BATCH], member_reach[BL_SCAN_SLOTS];
} pass;

static float largest_error(bl_picks picks)
{
    float error = 0;
    for (int i = 0; i < picks.count; i++)
        error = BL_MAX(error, picks.codes->error[i]);
    return error;
}

bool bl_sweep_pack(bl_engine *engine, bl_pool *pool, bl_rows rows, bl_sweep *sweep)
{
    const bl_sketch *sketch = sweep->sketch;
    const bl_code code = sketch ? sketch->frame.code : sweep->level.frame.code;
    const int words = bl_code_words(code, sketch ? sketch->space.width : engine->space.width);
    const int64_t slots = bl_panel_slots(rows.count), stride = engine->codes.stride;
    sweep->rows = rows;
    sweep->panel = (bl_tile_panel){BL_NEW(pool, int32_t, slots * (words + 1)), slots, words, code};
    if (sketch)
        sweep->whole = (bl_codes){BL_NEW(pool, uint32_t, rows.count * stride), stride,
                                  BL_NEW(pool, int32_t, rows.count)};
    for (int64_t first = 0; bl_go_on(engine->ctx) && first < rows.count; first += engine->batch) {
        bl_picks all =
            bl_engine_encode(engine, &sweep->level.frame, bl_engine_batch(engine, rows, first));
        sweep->level.spread.error = BL_MAX(sweep->level.spread.error, largest_error(all));
        if (sketch) {
            memcpy(sweep->whole.words + first * stride, all.codes->words,
                   (size_t)(all.count * stride) * sizeof(uint32_t));
            memcpy(sweep->whole.norm + first, all.codes->norm, (size_t)all.count * sizeof(int32_t));
            all = bl_sketch_batch(engine, sketch, all);
            sweep->sketch_error = BL_MAX(sweep->sketch_error, largest_error(all));
        }
        engine->tile->pack(all, false,
                           bl_panel_part(sweep->panel, first, bl_panel_slots(all.count)));
    }
    return bl_ok(engine->ctx);
}

/* The filter's threshold for a radius of whole codes. error is that of the query's sketch. */
static inline int32_t least_for(const bl_sweep *sweep, double radius, float error, float *reach)
{
    if (!sweep->sketch)
        return bl_least_within(radius);
    radius += FLOAT_SLACK;
    *reach = (float)(radius * radius);
    return bl_least_within(radius * sweep->sketch->gain + error + sweep->sketch_error);
}

static inline bl_candidate *list_of_query(const pass *state, int query)
{
    return bl_list_at(state->batch.lists, state->batch.queries.row[query].place);
}

static inline bl_candidate *list_of_member(const pass *state, int member)
{
    return bl_list_at(state->batch.member_lists, state->members.row[member].place);
}

static void refresh_query(pass *state, int query)
{
    const bl_codes *codes = state->picks.codes;
    const double radius = bl_level_radius(state->engine, &state->sweep->level, query,
                                          list_of_query(state, query)->key);
    const int32_t least =
        least_for(state->sweep, radius, codes->error[query], &state->query_reach[query]);
    state->engine->least[query] = radius < 0 ? BL_NO_SCORE : codes->norm[query] / 2 + least;
}

static inline void refresh_member(pass *state, int member)
{
    const bl_level *level = &state->sweep->level;
    const double bound = list_of_member(state, member)->key;
    const double distance = sqrt(bl_safely_above(BL_MAX(bound, 0)));
    const double radius = distance / level->frame.step + state->error + level->spread.error;
    state->slot_least[member] = least_for(state->sweep, BL_MIN(radius, 4.0 * BL_INT16_RADIUS),
                                          state->sketch_error, &state->member_reach[member]);
    if (bound == BL_LINKED)
        state->slot_least[member] = BL_NO_SCORE;
}

/* Keeps the pairs whose whole codes are near enough for either row. */
static int sift(const pass *state, bl_row_pair *pairs, int count)
{
    const bl_codes *queries = &state->engine->codes, *whole = &state->sweep->whole;
    const int32_t *norm = whole->norm + state->first;
    int32_t products[MOST_PAIRS];
    state->engine->tile->products(queries->words, whole->words + state->first * whole->stride,
                                  whole->stride, pairs, count, products);
    int kept = 0;
    for (int i = 0; i < count; i++) {
        const bl_row_pair pair = pairs[kept] = pairs[i];
        const int64_t squared =
            (int64_t)queries->norm[pair.query] + norm[pair.base] - 2 * (int64_t)products[i];
        kept += (float)squared <=
                BL_MAX(state->query_reach[pair.query], state->member_reach[pair.base]);
    }
    return kept;
}

static int keep_possible_links(const pass *state, bl_row_pair *pairs, int count)
{
    const bl_meeting *batch = &state->batch;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        const bl_row_pair pair = pairs[kept] = pairs[i];
        const bl_row *query = &batch->queries.row[pair.query],
                     *member = &state->members.row[pair.base];
        kept +=
            bl_seeks_link(batch->lists, query, member->id) ||
            (batch->member_lists.entries && bl_seeks_link(batch->member_lists, member, query->id));
    }
    return kept;
}

static inline bool offer(const bl_engine *engine, bl_candidate *list, double squared, int64_t id)
{
    return squared <= list->key &&
           bl_list_offer(list, engine->k,
                         (bl_candidate){engine->linking ? BL_LINKED : squared, id});
}

static void decide(pass *state, bl_row_pair *pairs, int count)
{
    const bl_engine *engine = state->engine;
    const bl_rows queries = state->batch.queries, members = state->members;
    if (engine->linking && !state->tally)
        count = keep_possible_links(state, pairs, count);
    const int kept = state->sweep->sketch ? sift(state, pairs, count) : count;
    if (state->tally) {
        state->tally->sifted += state->sweep->sketch ? count : 0;
        state->tally->measured += kept;
        return;
    }
    double squared[MOST_PAIRS];
    engine->distance->squared(&engine->space, queries, members, pairs, kept, squared);
    for (int i = 0; i < kept; i++) {
        const bl_row *query = &queries.row[pairs[i].query], *member = &members.row[pairs[i].base];
        if (offer(engine, list_of_query(state, pairs[i].query), squared[i], member->id))
            refresh_query(state, pairs[i].query);
        if (state->batch.member_lists.entries && query != member &&
            offer(engine, list_of_member(state, pairs[i].base), squared[i], query->id))
            refresh_member(state, pairs[i].base);
    }
}

static void take_members(pass *state, int64_t first)
{
    const bl_meeting *batch = &state->batch;
    const bl_rows rows = state->sweep->rows;
    state->first = first;
    state->members = bl_rows_part(rows, first, BL_MIN(BL_SCAN_SLOTS, batch->to - first));
    if (!batch->member_lists.entries)
        return;
    const int count = (int)state->members.count;
    for (int i = 0; i < count; i++) {
        refresh_member(state, i);
        if (first + count + i < batch->to)
            __builtin_prefetch(list_of_member(state, count + i), 0, 2);
    }
    for (int i = count; i < bl_panel_slots(count); i++)
        state->slot_least[i] = BL_NO_SCORE;
}

static void scan_members(pass *state)
{
    bl_engine *engine = state->engine;
    const bl_meeting *batch = &state->batch;
    /* Among its own rows, a query meets the members from its number less this on. */
    const int64_t ahead = batch->own ? state->first - batch->from : BL_LONGEST_BATCH;
    bl_picks queries = state->picks;
    queries.count = (int)BL_MIN(queries.count, ahead + state->members.count);
    const int hits = engine->tile->filter(
        bl_panel_part(state->sweep->panel, state->first, bl_panel_slots(state->members.count)),
        queries, engine->least, batch->member_lists.entries ? state->slot_least : NULL,
        engine->hits);
    engine->ctx->pairs_compared += state->tally ? 0 : queries.count * state->members.count;
    bl_row_pair pairs[MOST_PAIRS];
    for (int h = 0; h < hits;) {
        int count = 0;
        for (; h < hits && count <= MOST_PAIRS - HIT_BITS; h++) {
            const bl_hit hit = engine->hits[h];
            for (uint32_t mask = hit.mask; mask; mask &= mask - 1) {
                pairs[count] = (bl_row_pair){hit.query, hit.slot + __builtin_ctz(mask)};
                count += pairs[count].base + ahead >= hit.query;
            }
        }
        decide(state, pairs, count);
    }
}

static bool meet_batch(pass *state, double work)
{
    bl_engine *engine = state->engine;
    const bl_meeting *batch = &state->batch;
    state->picks = bl_engine_encode(engine, &state->sweep->level.frame, batch->queries);
    state->error = largest_error(state->picks);
    if (state->sweep->sketch) {
        state->picks = bl_sketch_batch(engine, state->sweep->sketch, state->picks);
        state->sketch_error = largest_error(state->picks);
    }
    for (int i = 0; i < state->picks.count; i++)
        refresh_query(state, i);
    for (int64_t first = batch->from; first < batch->to;) {
        const int64_t end = BL_MIN(first + PARTS_PER_REPORT * BL_SCAN_SLOTS, batch->to);
        const double pairs = (double)(state->picks.count * (end - first));
        for (; first < end; first += BL_SCAN_SLOTS) {
            take_members(state, first);
            scan_members(state);
        }
        if (!bl_engine_advance(engine, (int64_t)(pairs * work)))
            return false;
    }
    return true;
}

bool bl_sweep_meet(bl_engine *engine, const bl_sweep *sweep, bl_meeting meeting, double work)
{
    pass state = {engine, sweep, meeting};
    for (int64_t first = 0; meeting.from < meeting.to && first < meeting.queries.count;
         first += engine->batch) {
        state.batch.queries = bl_engine_batch(engine, meeting.queries, first);
        state.batch.from = meeting.from + (meeting.own ? first : 0);
        if (!meet_batch(&state, work))
            return false;
    }
    return true;
}

bl_survivors bl_sweep_try(bl_engine *engine, const bl_sweep *sweep, bl_rows queries, bl_lists lists)
{
    bl_survivors tally = {0};
    pass state = {engine, sweep, {queries, lists, 0, sweep->rows.count}, .tally = &tally};
    meet_batch(&state, 0);
    return tally;
}
