#include "neighbor/index.h"

#include "base/stretches.h"
#include "neighbor/block.h"

/* Queries go down the tree together, so that each leaf meets many at once. */
enum { SHORTEST_DESCENT = 1 << 17, MOST_DESCENTS = 16 };

/* Pairs this few batches apart are taken first, since they tighten the bounds most. */
enum { NEAR_BATCHES = 4 };

/* A tree that filters few rows for each query of a trial is good enough. */
enum { TRIAL_QUERIES = 64, FEW_FILTERED = 2048 };

bool bl_try_pruning(const bl_engine *engine, bl_pool *pool, const bl_index *index, bl_rows queries,
                    bl_tree_trial *trial)
{
    const int64_t count = BL_MIN(TRIAL_QUERIES, queries.count / TRIAL_QUERIES + 1);
    const int64_t pairs_before = engine->ctx->pairs_compared;
    bl_engine quiet = *engine;
    quiet.silent = true;
    quiet.k = BL_MAX(quiet.k, 2); /* a row that stands in for a query finds itself */
    *trial = (bl_tree_trial){bl_sample_rows(pool, queries, count, 0),
                             bl_engine_lists(&quiet, pool, count)};
    if (!bl_ok(engine->ctx) || !bl_index_search(&quiet, index, trial->queries, trial->lists, true))
        return false;
    trial->filtered = (double)(engine->ctx->pairs_compared - pairs_before) / (double)count;
    return true;
}

/* Which tree prunes better depends on how many mismatches lie between neighbours. */
static bool choose_groups(const bl_engine *engine, const bl_index *index, int *group_rows)
{
    BL_SCRATCH(scratch, engine->ctx);
    bl_tree_trial trial;
    if (!bl_try_pruning(engine, scratch, index, index->rows, &trial))
        return false;
    /* A search in pairs filters each only once. */
    const double filtered = BL_MIN(trial.filtered, (double)index->rows.count / 2);
    if (filtered > FEW_FILTERED)
        *group_rows = bl_best_group_rows(engine, index->rows, trial.queries, trial.lists,
                                         (int64_t)(0.8 * filtered * (double)trial.queries.count));
    return bl_ok(engine->ctx);
}

bool bl_index_build(bl_engine *engine, bl_pool *pool, bl_rows rows, bl_index *index)
{
    *index = (bl_index){.rows = rows};
    if (engine->farthest)
        return bl_block_outermost_first(engine, pool, rows, &index->outermost);
    int group_rows = 0;
    if (!bl_tree_build(engine, pool, rows, 0, &index->tree) ||
        (engine->space.category_count > 0 && rows.count > 2 * FEW_FILTERED &&
         !choose_groups(engine, index, &group_rows)))
        return false;
    for (int64_t n = 0; group_rows > 0 && n < index->tree.node_count; n++)
        bl_release(pool, index->tree.nodes[n]->panel.data);
    return group_rows == 0 || bl_tree_build(engine, pool, rows, group_rows, &index->tree);
}

static bool search_node(bl_engine *engine, const bl_node *node, bl_rows queries, bl_lists lists,
                        bool fresh);

/* Searches each query's own cell, whose bounds then rule out most of the others. */
static bool search_homes(bl_engine *engine, const bl_node *node, bl_rows queries, bl_lists lists,
                         uint8_t *home, bl_row *grouped)
{
    int64_t first[BL_MAX_CELLS + 1];
    bl_level_group(engine, &node->level, queries, NULL, home, grouped, first);
    for (int c = 0; c < node->level.cells; c++) {
        bl_rows some = {grouped + first[c], first[c + 1] - first[c], queries.single};
        if (!search_node(engine, &node->child[c], some, lists, true))
            return false;
    }
    return true;
}

/* A fresh query starts in the cell of its own category, or else in the first. It reaches the cells
 * of other categories if its bound has room for one more mismatch. */
static bool search_categories(bl_engine *engine, const bl_node *node, bl_rows queries,
                              bl_lists lists, bool fresh)
{
    BL_SCRATCH(scratch, engine->ctx);
    const bl_space *space = &engine->space;
    const int cells = node->split.cells;
    bl_row *some = BL_NEW(scratch, bl_row, queries.count);
    uint64_t *own = BL_NEW(scratch, uint64_t, queries.count);
    uint64_t *others = BL_NEW(scratch, uint64_t, queries.count);
    uint8_t *mismatches = BL_NEW(scratch, uint8_t, queries.count);
    if (!bl_ok(engine->ctx))
        return false;
    bl_locate_categories(space, &node->split, node->rows, node->shared, queries, own, mismatches);
    for (int64_t i = 0; fresh && i < queries.count; i++)
        own[i] += own[i] == 0;
    for (int c = 0; c < cells; c++)
        if (!search_node(engine, &node->child[c], bl_rows_reaching(queries, own, c, some), lists,
                         fresh))
            return false;
    for (int64_t i = 0; i < queries.count; i++) {
        const double bound = bl_list_at(lists, queries.row[i].place)->key;
        others[i] = space->mismatch * (mismatches[i] + 1) <= bound ? ~own[i] : 0;
    }
    for (int c = 0; c < cells; c++)
        if (!search_node(engine, &node->child[c], bl_rows_reaching(queries, others, c, some), lists,
                         false))
            return false;
    return true;
}

static bool search_node(bl_engine *engine, const bl_node *node, bl_rows queries, bl_lists lists,
                        bool fresh)
{
    if (queries.count == 0)
        return true;
    BL_SCRATCH(scratch, engine->ctx);
    if (engine->linking) {
        const int64_t given = queries.count;
        queries = bl_rows_seeking(queries, lists, node->rows, BL_NEW(scratch, bl_row, given));
        if (!bl_engine_advance(engine, fresh ? given - queries.count : 0) || queries.count == 0)
            return bl_ok(engine->ctx);
    }
    if (!node->child) {
        bl_block_search(engine, node, queries, lists, fresh);
        return bl_engine_advance(engine, fresh ? queries.count : 0);
    }
    if (node->split.cells > 0)
        return search_categories(engine, node, queries, lists, fresh);
    bl_row *some = BL_NEW(scratch, bl_row, queries.count);
    uint64_t *reached = BL_NEW(scratch, uint64_t, queries.count), any = 0;
    uint8_t *home = BL_NEW(scratch, uint8_t, queries.count);
    if (!bl_ok(engine->ctx) || (fresh && !search_homes(engine, node, queries, lists, home, some)))
        return false;
    bl_level_reach_all(engine, &node->level, queries, lists, reached);
    for (int64_t i = 0; i < queries.count; i++)
        any |= reached[i] &= ~((uint64_t)fresh << home[i]);
    for (; any; any &= any - 1) {
        int cell = __builtin_ctzll(any);
        if (!search_node(engine, &node->child[cell], bl_rows_reaching(queries, reached, cell, some),
                         lists, false))
            return false;
    }
    return true;
}

/* Among categories the tree's first cell may be far from a query, which only loosens its bound. */
static bool seed_in_node(bl_engine *engine, const bl_node *node, bl_rows queries, bl_lists lists)
{
    BL_SCRATCH(scratch, engine->ctx);
    if (queries.count == 0)
        return true;
    if (!node->child) {
        bl_block_seed(engine, node, queries, lists);
        return bl_ok(engine->ctx);
    }
    if (node->split.cells > 0)
        return seed_in_node(engine, &node->child[0], queries, lists);
    bl_row *grouped = BL_NEW(scratch, bl_row, queries.count);
    uint8_t *home = BL_NEW(scratch, uint8_t, queries.count);
    int64_t first[BL_MAX_CELLS + 1];
    if (!grouped || !home)
        return false;
    bl_level_group(engine, &node->level, queries, NULL, home, grouped, first);
    for (int c = 0; c < node->level.cells; c++) {
        const bl_rows some = {grouped + first[c], first[c + 1] - first[c], queries.single};
        if (!seed_in_node(engine, &node->child[c], some, lists))
            return false;
    }
    return true;
}

static bool search_nearest(bl_engine *engine, const bl_index *index, bl_rows queries,
                           bl_lists lists, bool fresh)
{
    if (index->sweep.rows.count == 0)
        return search_node(engine, index->tree.root, queries, lists, fresh);
    return (!fresh || seed_in_node(engine, index->tree.root, queries, lists)) &&
           bl_sweep_meet(engine, &index->sweep, (bl_meeting){queries, lists, 0, index->rows.count},
                         fresh / (double)index->rows.count);
}

bool bl_index_search(bl_engine *engine, const bl_index *index, bl_rows queries, bl_lists lists,
                     bool fresh)
{
    int64_t descent = BL_MAX(SHORTEST_DESCENT, bl_divide_up(queries.count, MOST_DESCENTS));
    const size_t query_bytes =
        bl_space_row_bytes(&engine->space, queries.single) + (size_t)lists.k * sizeof(bl_candidate);
    descent = BL_MIN(descent, bl_stretch_length(engine->ctx, query_bytes));
    for (int64_t first = 0; first < queries.count; first += descent) {
        bl_rows some = bl_rows_part(queries, first, BL_MIN(descent, queries.count - first));
        if (engine->farthest)
            bl_block_search_farthest(engine, &index->outermost, some, lists);
        else if (index->tree.root && !search_nearest(engine, index, some, lists, fresh))
            return false;
    }
    return bl_ok(engine->ctx);
}

/* Where the rows that are near a batch end. */
static int64_t near_end(const bl_engine *engine, const bl_index *index, int64_t first)
{
    return BL_MIN(first + NEAR_BATCHES * engine->batch, index->rows.count);
}

bool bl_index_start_pairs(bl_engine *engine, bl_pool *pool, bl_index *index, bl_lists lists)
{
    const bl_rows rows = index->rows;
    for (int64_t n = 0; n < index->tree.node_count; n++) {
        const bl_node *block = index->tree.nodes[n];
        if (!block->child)
            bl_block_seed(engine, block, block->rows, lists);
        bl_release(pool, block->panel.data);
    }
    bool ok = rows.count == 0 || bl_sweep_pack(engine, pool, rows, &index->sweep);
    for (int64_t first = 0; ok && first < rows.count; first += engine->batch)
        ok = bl_sweep_meet(engine, &index->sweep,
                           (bl_meeting){bl_engine_batch(engine, rows, first), lists, first,
                                        near_end(engine, index, first), lists, .own = true},
                           1);
    return ok;
}

bl_rows bl_index_batches_from(const bl_engine *engine, const bl_index *index, bl_rows run)
{
    const int64_t wanted = run.row - index->rows.row, rows = index->rows.count;
    const int64_t first = BL_MIN(bl_divide_up(wanted, engine->batch) * engine->batch, rows);
    const int64_t end = bl_divide_up(wanted + run.count, engine->batch) * engine->batch;
    return bl_rows_part(index->rows, first, BL_MIN(end, rows) - first);
}

bool bl_index_pair_itself(bl_engine *engine, const bl_index *index, bl_rows run, bl_lists lists)
{
    for (int64_t done = 0; done < run.count; done += engine->batch) {
        const int64_t from = near_end(engine, index, run.row - index->rows.row + done);
        const bl_meeting far = {bl_engine_batch(engine, run, done), lists, from, index->rows.count,
                                lists};
        if (!bl_sweep_meet(engine, &index->sweep, far, 1))
            return false;
    }
    return true;
}

bool bl_index_pair_up(bl_engine *engine, const bl_index *index, bl_lists member_lists, bl_rows run,
                      const bl_rows visitors[2], bl_lists lists)
{
    const int64_t first = run.row - index->rows.row, middle = first + bl_first_half(run);
    const bl_meeting meetings[] = {
        {visitors[0], lists, first, middle, member_lists},
        {visitors[0], lists, first + run.count, index->rows.count, member_lists},
        {visitors[1], lists, middle, index->rows.count, member_lists}};
    for (int i = 0; i < BL_COUNT(meetings); i++)
        if (!bl_sweep_meet(engine, &index->sweep, meetings[i], 1))
            return false;
    return true;
}
