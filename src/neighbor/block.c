/* Why the filter loses no neighbour. Let P move a point to the nearest one in the block's frame,
 * which is convex and holds every member x. Then |q - x|^2 >= |q - Pq|^2 + |Pq - x|^2, and rounding
 * moves Pq and x by their measured errors. So a member within the bound has a code within
 * bl_level_radius of the query's, and the distance between codes is an exact integer. */
#include "neighbor/block.h"

#include <string.h>

#include "stats/sort.h"

enum {
    MOST_PAIRS = 256,
    HIT_BITS = 32,
    SEED_SLOTS = 192,
    SEED_QUERIES = 32,
    MOST_SEED_SLOTS = 4096
};

typedef struct scan {
    bl_engine *engine;
    const bl_node *block;
    bl_rows queries; /* the batch that is encoded */
    bl_lists lists;
} scan;

static double bound_of(const scan *state, int query)
{
    return bl_list_at(state->lists, state->queries.row[query].place)->key;
}

/* How far a query may be from a member beyond the distance of their codes, in steps. */
static double excess_of(const scan *state, int query)
{
    const bl_codes *codes = &state->engine->codes;
    const bl_level *level = &state->block->level;
    const double moves = level->frame.code == BL_CODE_SHORT ? 1.5 : 1 + 1e-8;
    return codes->outside[query] * moves / level->frame.step + codes->error[query] +
           level->spread.error;
}

/* The radius that a code must reach, in a search for the farthest. */
static double farthest_radius(const scan *state, int query)
{
    const bl_space *space = &state->engine->space;
    double unseen = space->mismatch * space->category_count; /* what the embedding may leave out */
    double squared = -bound_of(state, query) * (1 - 1e-9) - unseen;
    double radius =
        sqrt(BL_MAX(squared, 0)) / state->block->level.frame.step - excess_of(state, query);
    return BL_MIN(BL_MAX(radius, 0), 1.55 * BL_INT16_RADIUS);
}

static inline void set_least(const scan *state, int query, double radius)
{
    int32_t half_norm = state->engine->codes.norm[query] / 2;
    state->engine->least[query] = radius < 0 ? BL_NO_SCORE : half_norm + bl_least_within(radius);
}

static inline void refresh_query(const scan *state, int query)
{
    bl_engine *engine = state->engine;
    if (engine->farthest) {
        double radius = farthest_radius(state, query);
        engine->least[query] = (int32_t)(radius * radius / 2) - engine->codes.norm[query] / 2 - 2;
        return;
    }
    set_least(state, query,
              bl_level_radius(engine, &state->block->level, query, bound_of(state, query)));
}

static void offer_to_queries(const scan *state, bl_rows members, const bl_row_pair *pairs,
                             const double *squared, int count)
{
    /* About half will fail, so a loop without branches sorts them out first. */
    int passing[MOST_PAIRS], passed = 0;
    double sign = state->engine->farthest ? -1 : 1;
    for (int i = 0; i < count; i++) {
        passing[passed] = i;
        passed += sign * squared[i] <= bound_of(state, pairs[i].query);
    }
    for (int h = 0; h < passed; h++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): set for h < passed */
        bl_row_pair pair = pairs[passing[h]];
        bl_list_offer(
            bl_list_at(state->lists, state->queries.row[pair.query].place), state->lists.k,
            (bl_candidate){state->engine->linking ? BL_LINKED : sign * squared[passing[h]],
                           members.row[pair.base].id});
        refresh_query(state, pair.query);
    }
}

static int keep_possible_links(const scan *state, bl_rows members, bl_row_pair *pairs, int count)
{
    int kept = 0;
    for (int i = 0; i < count; i++) {
        const bl_row_pair pair = pairs[kept] = pairs[i];
        kept +=
            bl_seeks_link(state->lists, &state->queries.row[pair.query], members.row[pair.base].id);
    }
    return kept;
}

/* Filters up to BL_SCAN_SLOTS rows of a leaf, from its row `offset` on, and ranks what passes. */
static void scan_part(const scan *state, int leaf, int64_t offset, bl_picks queries)
{
    bl_engine *engine = state->engine;
    const bl_node *block = state->block;
    int64_t first = block->first[leaf] + offset, slot = block->first_slot[leaf] + offset;
    bl_rows members =
        bl_rows_part(block->rows, first, BL_MIN(BL_SCAN_SLOTS, block->first[leaf + 1] - first));
    int hits =
        engine->tile->filter(bl_panel_part(block->panel, slot, bl_panel_slots(members.count)),
                             queries, engine->least, NULL, engine->hits);
    engine->ctx->pairs_compared += queries.count * members.count;
    bl_row_pair pairs[MOST_PAIRS];
    double squared[MOST_PAIRS];
    for (int h = 0; h < hits;) {
        int count = 0;
        for (; h < hits && count <= MOST_PAIRS - HIT_BITS; h++) {
            bl_hit hit = engine->hits[h];
            for (uint32_t mask = hit.mask; mask; mask &= mask - 1)
                pairs[count++] = (bl_row_pair){hit.query, hit.slot + __builtin_ctz(mask)};
        }
        count = engine->linking ? keep_possible_links(state, members, pairs, count) : count;
        engine->distance->squared(&engine->space, state->queries, members, pairs, count, squared);
        offer_to_queries(state, members, pairs, squared, count);
    }
}

static void scan_leaf(const scan *state, int leaf, bl_picks queries)
{
    int64_t rows = state->block->first[leaf + 1] - state->block->first[leaf];
    for (int64_t offset = 0; queries.count > 0 && offset < rows; offset += BL_SCAN_SLOTS)
        scan_part(state, leaf, offset, queries);
}

static bl_picks visitors_of(const bl_engine *engine, int leaf, int count)
{
    return (bl_picks){&engine->codes, engine->visitors + leaf * BL_VISITOR_STRIDE, count};
}

/* In a search for links: drops the visitors that the leaf has nothing for, and counts the rest. */
static int keep_seekers(const scan *state, int leaf, int count)
{
    const bl_node *block = state->block;
    const int64_t first = block->first[leaf], rows = count > 0 ? block->first[leaf + 1] - first : 0;
    const int64_t group = bl_common_group(bl_rows_part(block->rows, first, rows));
    uint16_t *visitors = state->engine->visitors + leaf * BL_VISITOR_STRIDE;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        const uint16_t query = visitors[kept] = visitors[i];
        kept += bl_seeks_link(state->lists, &state->queries.row[query], group);
    }
    return kept;
}

/* The embedding understates distances between categories, so this measures k rows exactly. */
static double exact_seed(const scan *state, int query, const int32_t *scores, int64_t first_slot,
                         int32_t least)
{
    const bl_engine *engine = state->engine;
    const bl_node *block = state->block;
    double bound = 0, squared = 0;
    for (int64_t slot = first_slot, leaf = 0, found = 0; found < engine->k; slot++) {
        if (scores[slot - first_slot] < least)
            continue;
        while (block->first_slot[leaf + 1] <= slot)
            leaf++;
        bl_rows member =
            bl_rows_part(block->rows, block->first[leaf] + slot - block->first_slot[leaf], 1);
        engine->distance->squared(&engine->space, state->queries, member, &(bl_row_pair){query, 0},
                                  1, &squared);
        bound = BL_MAX(bound, squared);
        found++;
    }
    return bound;
}

/* A bound on the k-th distance of a query, from its scores with some slots. */
static double seed_of(const scan *state, int query, const int32_t *scores, int64_t first_slot,
                      int slots)
{
    const bl_engine *engine = state->engine;
    int32_t score = engine->tile->kth(scores, slots, engine->k);
    if (score == BL_EMPTY_SCORE)
        return INFINITY;
    if (engine->space.category_count > 0)
        return exact_seed(state, query, scores, first_slot, score);
    double steps =
        sqrt(engine->codes.norm[query] - 2.0 * score + bl_panel_blur(state->block->panel)) +
        excess_of(state, query);
    double distance = steps * state->block->level.frame.step;
    return bl_safely_above(distance * distance);
}

/* Seeds the queries of a leaf from a window of slots round it. */
static void seed_leaf(const scan *state, int leaf, bl_picks queries, int32_t *scores, int64_t slots)
{
    const bl_engine *engine = state->engine;
    const bl_node *block = state->block;
    int64_t middle = (block->first_slot[leaf] + block->first_slot[leaf + 1]) / 2;
    int64_t first =
        BL_MIN(bl_panel_slots(BL_MAX(middle - slots / 2, 0)), block->panel.slots - slots);
    for (int done = 0; done < queries.count; done += SEED_QUERIES) {
        bl_picks some = {queries.codes, queries.row + done,
                         BL_MIN(SEED_QUERIES, queries.count - done)};
        engine->tile->score(bl_panel_part(block->panel, first, slots), some, scores);
        for (int i = 0; i < some.count; i++)
            bl_list_reset(bl_list_at(state->lists, state->queries.row[some.row[i]].place),
                          engine->k,
                          seed_of(state, some.row[i], scores + i * slots, first, (int)slots));
    }
}

static void seed_batch(const scan *state, int32_t *scores, int64_t slots)
{
    const bl_engine *engine = state->engine;
    int count[BL_MAX_CELLS] = {0};
    for (int i = 0; i < state->queries.count; i++)
        engine->visitors[engine->nearest[i] * BL_VISITOR_STRIDE + count[engine->nearest[i]]++] =
            (uint16_t)i;
    for (int leaf = 0; leaf < state->block->level.cells; leaf++)
        seed_leaf(state, leaf, visitors_of(engine, leaf, count[leaf]), scores, slots);
}

static void search_batch(const scan *state)
{
    bl_engine *engine = state->engine;
    const bl_level *level = &state->block->level;
    int count[BL_MAX_CELLS] = {0};
    for (int i = 0; i < state->queries.count; i++) {
        double radius = bl_level_radius(engine, level, i, bound_of(state, i));
        set_least(state, i, radius);
        for (uint64_t left = bl_level_reach(engine, level, i, radius); left; left &= left - 1) {
            int leaf = __builtin_ctzll(left);
            engine->visitors[leaf * BL_VISITOR_STRIDE + count[leaf]++] = (uint16_t)i;
        }
    }
    for (int leaf = 0; leaf < level->cells; leaf++) {
        const int visitors = engine->linking ? keep_seekers(state, leaf, count[leaf]) : count[leaf];
        scan_leaf(state, leaf, visitors_of(engine, leaf, visitors));
    }
}

static void prefetch_lists(const scan *state)
{
    for (int i = 0; i < state->queries.count; i++)
        __builtin_prefetch(bl_list_at(state->lists, state->queries.row[i].place));
}

/* Seeds from at least `seed_rows`, unless that is negative. */
static void visit_block(scan state, bl_rows queries, int64_t seed_rows, bool search)
{
    bl_engine *engine = state.engine;
    BL_SCRATCH(scratch, engine->ctx);
    const int64_t window = BL_MIN(bl_panel_slots(BL_MAX(SEED_SLOTS + 8 * engine->k, seed_rows)),
                                  state.block->panel.slots);
    int32_t *seed_scores = seed_rows >= 0 ? BL_NEW(scratch, int32_t, SEED_QUERIES * window) : NULL;
    for (int64_t first = 0; first < queries.count; first += engine->batch) {
        state.queries = bl_engine_batch(engine, queries, first);
        prefetch_lists(&state);
        bl_level_locate(engine, &state.block->level, state.queries);
        if (seed_scores)
            seed_batch(&state, seed_scores, window);
        if (search)
            search_batch(&state);
        if (!bl_engine_advance(engine, 0))
            return;
    }
}

void bl_block_search(bl_engine *engine, const bl_node *block, bl_rows queries, bl_lists lists,
                     bool fresh)
{
    visit_block((scan){engine, block, .lists = lists}, queries, fresh && !engine->linking ? 0 : -1,
                true);
}

/* Scoring more rows spares measuring some, so the two may cost about the same. */
void bl_block_seed(bl_engine *engine, const bl_node *block, bl_rows queries, bl_lists lists)
{
    if (engine->linking) /* its lists begin with a bound */
        return;
    const double affordable = 2 * engine->k * bl_measuring_cycles(engine) /
                              engine->tile->pair_cycles(block->panel.code, block->panel.words);
    visit_block((scan){engine, block, .lists = lists}, queries,
                (int64_t)BL_MIN(affordable, MOST_SEED_SLOTS), false);
}

bool bl_block_outermost_first(bl_engine *engine, bl_pool *pool, bl_rows rows, bl_node *block)
{
    BL_SCRATCH(scratch, engine->ctx);
    *block = (bl_node){.level = {.cells = 1}, .rows = rows, .first = {0, rows.count}};
    if (rows.count == 0)
        return true;
    bl_keyed *order = BL_NEW(scratch, bl_keyed, rows.count);
    const bl_row *unsorted = bl_copy(scratch, rows.row, rows.count, sizeof(bl_row));
    bl_extent extent;
    if (!order || !unsorted ||
        !bl_fit_frame(engine, pool, rows, BL_CODE_INT16, &block->level.frame, &extent))
        return false;
    for (int64_t first = 0; first < rows.count; first += engine->batch) {
        bl_picks all =
            bl_engine_encode(engine, &block->level.frame, bl_engine_batch(engine, rows, first));
        for (int i = 0; i < all.count; i++)
            order[first + i] = (bl_keyed){INT32_MAX - engine->codes.norm[i], first + i};
    }
    if (!bl_sort_local(engine->ctx, order, rows.count) || !bl_new_panel(engine, pool, block))
        return false;
    for (int64_t i = 0; i < rows.count; i++)
        rows.row[i] = unsorted[order[i].id];
    bl_pack_rows(engine, block, rows, 0);
    return true;
}

/* Drops the queries for which no member from `offset` on can be far enough. A negated panel begins
 * each group with half the squared length of its first, and so longest, code. */
static int keep_open_queries(const scan *state, int64_t offset, int count)
{
    const bl_engine *engine = state->engine;
    double longest = sqrt(2.0 * *bl_panel_part(state->block->panel, offset, 0).data + 1);
    int kept = 0;
    for (int i = 0; i < count; i++) {
        uint16_t query = engine->visitors[i];
        engine->visitors[kept] = query;
        kept += sqrt(engine->codes.norm[query]) + longest >= farthest_radius(state, query);
    }
    return kept;
}

void bl_block_search_farthest(bl_engine *engine, const bl_node *block, bl_rows queries,
                              bl_lists lists)
{
    for (int64_t first = 0; block->rows.count > 0 && first < queries.count;
         first += engine->batch) {
        scan state = {engine, block, bl_engine_batch(engine, queries, first), lists};
        int count = bl_engine_encode(engine, &block->level.frame, state.queries).count;
        memcpy(engine->visitors, engine->identity, (size_t)count * sizeof *engine->visitors);
        for (int i = 0; i < count; i++)
            refresh_query(&state, i);
        for (int64_t offset = 0; count > 0 && offset < block->rows.count; offset += BL_SCAN_SLOTS) {
            count = keep_open_queries(&state, offset, count);
            scan_part(&state, 0, offset, visitors_of(engine, 0, count));
        }
        if (!bl_engine_advance(engine, state.queries.count))
            return;
    }
}
