#include "neighbor/tree.h"

#include <string.h>

#include "base/stretches.h"

enum {
    MAX_DEPTH = 48,
    BLOCK_LEAVES = 48, /* aimed at; a block may have twice the rows before it is split */
    LOPSIDED = 8,      /* a leaf this many times too large is split again, in a frame of its own */
    /* Bytes halve the products, which pays only between these widths: narrower rows have few
     * products, and the distances of wider ones crowd within the margin. */
    NARROWEST_FOR_BYTES = 13,
    WIDEST_FOR_BYTES = 512
};

typedef struct builder {
    bl_engine *engine;
    bl_pool *pool;
    bl_tree *tree;
    int leaf_rows;
    bool packs;
    int group_rows;
    bl_row *spare; /* room for all rows */
    uint8_t *cell;
    bool copied; /* the rows' values are the tree's own */
    int64_t leaves, node_capacity;
} builder;

bool bl_new_panel(const bl_engine *engine, bl_pool *pool, bl_node *block)
{
    int cells = block->level.cells,
        words = bl_code_words(block->level.frame.code, engine->space.width);
    for (int c = 0; c < cells; c++)
        block->first_slot[c + 1] =
            block->first_slot[c] + bl_panel_slots(block->first[c + 1] - block->first[c]);
    int64_t slots = block->first_slot[cells];
    block->panel = (bl_tile_panel){BL_NEW(pool, int32_t, slots * (words + 1)), slots, words,
                                   block->level.frame.code};
    return block->panel.data != NULL;
}

void bl_pack_rows(bl_engine *engine, bl_node *block, bl_rows rows, int64_t first_slot)
{
    for (int64_t first = 0; first < rows.count; first += engine->batch) {
        bl_picks all =
            bl_engine_encode(engine, &block->level.frame, bl_engine_batch(engine, rows, first));
        engine->tile->pack(
            all, engine->farthest,
            bl_panel_part(block->panel, first_slot + first, bl_panel_slots(all.count)));
        for (int i = 0; i < all.count; i++)
            block->level.spread.error = BL_MAX(block->level.spread.error, engine->codes.error[i]);
    }
}

/* Streamed rows that lie far apart are copied, so that those of each cell lie together. Later
 * levels sort those copies where they are. */
static bool bring_together(builder *build, const bl_node *node)
{
    bl_context *ctx = build->engine->ctx;
    const bl_rows rows = node->rows;
    const size_t bytes = bl_space_row_bytes(&build->engine->space, rows.single);
    if (!build->packs || !bl_streams(ctx) || (node != build->tree->root && !build->copied))
        return true;
    const intptr_t span = (intptr_t)rows.row[rows.count - 1].values - (intptr_t)rows.row[0].values;
    if (span <= bl_stretch_length(ctx, 1))
        return true;
    BL_SCRATCH(scratch, ctx);
    char *copies = bl_alloc(build->copied ? scratch : build->pool, rows.count, bytes);
    if (!copies)
        return false;
    char *home = build->copied ? (char *)rows.row[0].values : copies;
    int64_t next[BL_MAX_CELLS];
    memcpy(next, node->first, sizeof next);
    for (int64_t i = 0; i < rows.count; i++) {
        const int64_t at = next[build->cell[i]]++;
        memcpy(copies + at * bytes, rows.row[i].values, bytes);
        build->spare[at].values = home + at * bytes;
    }
    if (build->copied)
        memcpy(home, copies, (size_t)rows.count * bytes);
    build->copied = true;
    return true;
}

static bool take_order(builder *build, bl_node *node)
{
    if (!bring_together(build, node))
        return false;
    memcpy(node->rows.row, build->spare, (size_t)node->rows.count * sizeof(bl_row));
    return true;
}

static bool divide(builder *build, bl_pool *pool, bl_node *node, bl_code code, int64_t cells)
{
    bl_level *level = &node->level;
    if (!bl_level_fit(build->engine, pool, node->rows, code, (int)BL_MIN(cells, BL_MAX_CELLS),
                      level))
        return false;
    level->frame.shared = node->shared;
    bl_level_group(build->engine, level, node->rows, &level->spread, build->cell, build->spare,
                   node->first);
    return take_order(build, node);
}

/* A large leaf that is nearly as wide as its block would gain nothing by being split. */
static bool lopsided(const builder *build, const bl_node *node)
{
    for (int c = 0; c < node->level.cells; c++)
        if (node->first[c + 1] - node->first[c] > LOPSIDED * build->leaf_rows &&
            node->level.spread.radius[c] < 0.75 * node->level.length)
            return true;
    return false;
}

/* Whether rounding is small against the leaves of most rows. The more coordinates, the closer
 * together distances lie, and the smaller it must be. */
static bool resolves(const builder *build, const bl_node *node)
{
    double needed = 3 * sqrt(build->engine->space.width) * node->level.spread.error;
    int64_t blurred = 0;
    for (int c = 0; c < node->level.cells; c++)
        if (node->level.spread.radius[c] < needed)
            blurred += node->first[c + 1] - node->first[c];
    return blurred <= node->rows.count / 8 && !lopsided(build, node);
}

static bool divide_into_leaves(builder *build, bl_node *node)
{
    const bl_engine *engine = build->engine;
    int64_t leaves = bl_divide_up(node->rows.count, build->leaf_rows);
    if (build->packs && bl_code_is_bytes(engine->tile->fastest_code) &&
        engine->space.width >= NARROWEST_FOR_BYTES && engine->space.width <= WIDEST_FOR_BYTES) {
        if (!divide(build, build->pool, node, engine->tile->fastest_code, leaves))
            return false;
        if (resolves(build, node))
            return true;
        bl_release(build->pool, node->level.frame.origin);
        bl_release(build->pool, node->level.centres.data);
        bl_release(build->pool, node->level.gap);
    }
    return divide(build, build->pool, node, BL_CODE_INT16, leaves);
}

static bl_rows rows_of_cell(const bl_node *node, int cell)
{
    return bl_rows_part(node->rows, node->first[cell], node->first[cell + 1] - node->first[cell]);
}

static bool finish_block(builder *build, bl_node *block)
{
    build->leaves += block->leaves = block->level.cells;
    if (!build->packs)
        return true;
    if (!bl_new_panel(build->engine, build->pool, block))
        return false;
    for (int c = 0; c < block->level.cells; c++)
        bl_pack_rows(build->engine, block, rows_of_cell(block, c), block->first_slot[c]);
    return true;
}

static bool grow(builder *build, bl_node *node, bl_rows rows, int depth);

static bool grow_children(builder *build, bl_node *node, int depth)
{
    node->child = BL_NEW(build->pool, bl_node, node->level.cells);
    for (int c = 0; node->child && c < node->level.cells; c++) {
        node->child[c].shared = node->shared;
        if (!grow(build, &node->child[c], rows_of_cell(node, c), depth + 1))
            return false;
    }
    node->leaves = build->leaves - node->first_leaf;
    return node->child != NULL;
}

static bool grow(builder *build, bl_node *node, bl_rows rows, int depth)
{
    bl_tree *tree = build->tree;
    if (!BL_APPEND(build->pool, tree->nodes, tree->node_count, build->node_capacity, node) ||
        !bl_go_on(build->engine->ctx))
        return false;
    node->rows = rows;
    node->first_leaf = build->leaves;
    if (build->group_rows > 0 && depth < MAX_DEPTH) {
        const bl_space *space = &build->engine->space;
        node->shared = bl_shared_categories(space, rows, node->shared);
        node->split = bl_split_by_category(space, rows, build->group_rows, build->cell,
                                           build->spare, node->first);
        node->level.cells = node->split.cells;
        if (node->split.cells > 0)
            return take_order(build, node) && grow_children(build, node, depth);
    }
    int64_t block_rows = (int64_t)BLOCK_LEAVES * build->leaf_rows;
    bool small = rows.count <= 2 * block_rows || depth == MAX_DEPTH;
    if (small ? !divide_into_leaves(build, node)
              : !divide(build, build->pool, node, BL_CODE_INT16,
                        bl_divide_up(rows.count, block_rows)))
        return false;
    if (node->level.cells == 1 || depth == MAX_DEPTH || (small && !lopsided(build, node)))
        return finish_block(build, node);
    return grow_children(build, node, depth);
}

static bool build_tree(builder build, bl_rows rows)
{
    BL_SCRATCH(scratch, build.engine->ctx);
    *build.tree = (bl_tree){0};
    if (rows.count == 0)
        return true;
    build.spare = BL_NEW(scratch, bl_row, rows.count);
    build.cell = BL_NEW(scratch, uint8_t, rows.count);
    build.tree->root = BL_NEW(build.pool, bl_node, 1);
    return bl_ok(build.engine->ctx) && grow(&build, build.tree->root, rows, 0);
}

bool bl_tree_build(bl_engine *engine, bl_pool *pool, bl_rows rows, int group_rows, bl_tree *tree)
{
    /* Small leaves prune best in few dimensions; in many they only cost. */
    int leaf_rows = BL_MAX(engine->space.width <= 16 ? 64 : 96, engine->k / 2);
    return build_tree((builder){engine, pool, tree, leaf_rows, true, group_rows}, rows);
}

bool bl_tree_outline(bl_engine *engine, bl_pool *pool, bl_rows rows, int leaf_rows, bl_tree *tree)
{
    return build_tree((builder){engine, pool, tree, leaf_rows, false}, rows);
}
