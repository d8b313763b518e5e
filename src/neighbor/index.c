#include "neighbor/index.h"

#include <string.h>

#include "base/stretches.h"
#include "neighbor/block.h"

/* Queries go down the tree together, so that each leaf meets many at once. */
enum { SHORTEST_DESCENT = 1 << 17, MOST_DESCENTS = 16 };

/* A tree is tried with so many of its rows. One that filters few rows for each is good enough. */
enum { TRIAL_ROWS = 32, FEW_FILTERED = 2048 };

/* Which tree prunes better depends on how many mismatches lie between neighbours. */
static bool choose_groups(const bl_engine *engine, const bl_index *index, int *group_rows)
{
    bl_context *ctx = engine->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_rows rows = index->rows;
    bl_row few[TRIAL_ROWS];
    const bl_rows trial = {few, TRIAL_ROWS, rows.single};
    for (int64_t i = 0; i < TRIAL_ROWS; i++)
        few[i] = (bl_row){.values = rows.row[i * rows.count / TRIAL_ROWS].values, .place = i};
    bl_engine quiet = *engine;
    quiet.silent = true;
    quiet.k = BL_MAX(quiet.k, 2); /* each finds itself */
    const int64_t before = ctx->pairs_compared;
    const bl_lists lists = bl_engine_lists(&quiet, scratch, TRIAL_ROWS);
    if (!lists.entries || !bl_index_search(&quiet, index, trial, lists, true))
        return false;
    /* A search without pruning filters each pair only once. */
    const int64_t filtered = BL_MIN(ctx->pairs_compared - before, TRIAL_ROWS * rows.count / 2);
    if (filtered > TRIAL_ROWS * FEW_FILTERED)
        *group_rows = bl_best_group_rows(engine, rows, trial, lists, filtered * 4 / 5);
    return bl_ok(ctx);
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
    if (!node->child) {
        bl_block_search(engine, node, queries, lists, fresh);
        return bl_engine_advance(engine, fresh ? queries.count : 0);
    }
    if (node->split.cells > 0)
        return search_categories(engine, node, queries, lists, fresh);
    BL_SCRATCH(scratch, engine->ctx);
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
        else if (index->tree.root && !search_node(engine, index->tree.root, some, lists, fresh))
            return false;
    }
    return bl_ok(engine->ctx);
}

static int64_t first_row_of(const bl_index *index, const bl_node *node)
{
    return node->rows.row - index->rows.row;
}

bool bl_index_seed_itself(bl_engine *engine, bl_index *index, bl_lists lists)
{
    for (int64_t n = 0; n < index->tree.node_count; n++) {
        bl_node *block = index->tree.nodes[n];
        if (block->child)
            continue;
        bl_block_search(engine, block, block->rows, lists, true);
        bl_merge_leaves(engine, block);
        if (!bl_engine_advance(engine, block->rows.count * block->rows.count / 2))
            return false;
    }
    return true;
}

/* The first row of the first block that begins at `row` or later. */
static int64_t next_block_start(const bl_index *index, int64_t row)
{
    for (int64_t n = 0; n < index->tree.node_count; n++)
        if (first_row_of(index, index->tree.nodes[n]) >= row)
            return first_row_of(index, index->tree.nodes[n]);
    return index->rows.count;
}

bl_rows bl_index_blocks_from(const bl_index *index, bl_rows run)
{
    int64_t wanted = run.row - index->rows.row, first = next_block_start(index, wanted);
    return bl_rows_part(index->rows, first, next_block_start(index, wanted + run.count) - first);
}

/* Where a block begins, counted from the start of a run; negative for a node that is no block. */
static int64_t offset_in(bl_rows run, const bl_node *node)
{
    return node->child || node->rows.count == 0 ? -1 : node->rows.row - run.row;
}

bool bl_index_pair_itself(bl_engine *engine, const bl_index *index, bl_rows run, bl_lists lists)
{
    for (int64_t n = 0; run.count > 0 && n < index->tree.node_count; n++) {
        const bl_node *block = index->tree.nodes[n];
        int64_t earlier = BL_MIN(offset_in(run, block), run.count);
        if (earlier > 0 &&
            !bl_block_pair_up(engine, block, lists, bl_rows_part(run, 0, earlier), lists))
            return false;
    }
    return true;
}

uint8_t *bl_index_halves(bl_pool *pool, const bl_index *index, bl_rows run)
{
    uint8_t *half = BL_NEW(pool, uint8_t, run.count);
    int64_t rows[2] = {0, 0};
    for (int64_t n = 0; half && n < index->tree.node_count; n++) {
        const bl_node *block = index->tree.nodes[n];
        int64_t offset = offset_in(run, block);
        if (offset < 0 || offset >= run.count)
            continue;
        int smaller = rows[1] < rows[0];
        memset(half + offset, smaller, (size_t)block->rows.count);
        rows[smaller] += block->rows.count;
    }
    return half;
}

bool bl_index_pair_up(bl_engine *engine, const bl_index *index, bl_lists member_lists, bl_rows run,
                      const uint8_t *half, const bl_rows visitors[2], bl_lists lists)
{
    for (int64_t n = 0; n < index->tree.node_count; n++) {
        const bl_node *block = index->tree.nodes[n];
        int64_t offset = offset_in(run, block);
        for (int h = 0; offset >= 0 && h < 2; h++)
            if ((offset >= run.count || half[offset] == h) &&
                !bl_block_pair_up(engine, block, member_lists, visitors[h], lists))
                return false;
    }
    return true;
}
