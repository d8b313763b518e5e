/* A tree of levels over some rows. Each bottom node is a block: its cells are leaves, whose rows
 * are packed for the filter in the block's own frame. All local. */
#ifndef BL_NEIGHBOR_TREE_H
#define BL_NEIGHBOR_TREE_H

#include "neighbor/categories.h"
#include "neighbor/level.h"

typedef struct bl_node {
    bl_level level;
    bl_category_split split;         /* if it has cells, the level has only their count */
    uint64_t shared;                 /* categories, as in a frame */
    bl_rows rows;                    /* cell by cell */
    int64_t first[BL_MAX_CELLS + 1]; /* where each cell's rows begin */
    struct bl_node *child;           /* one per cell; NULL in a block */

    int64_t first_leaf, leaves; /* leaves are numbered through the tree, in order */
    bl_tile_panel panel;        /* of a block; each leaf begins a new group of slots */
    int64_t first_slot[BL_MAX_CELLS + 1];
} bl_node;

typedef struct bl_tree {
    bl_node *root;   /* NULL without rows */
    bl_node **nodes; /* all of them, in the order of their rows */
    int64_t node_count;
} bl_tree;

/** A tree to search, in pool. It reorders rows and borrows them. Unless group_rows is 0, categories
 * first divide them into groups of about that size. */
bool bl_tree_build(bl_engine *engine, bl_pool *pool, bl_rows rows, int group_rows, bl_tree *tree);

/** The same with leaves of about leaf_rows rows and nothing packed, equal on every CPU. */
bool bl_tree_outline(bl_engine *engine, bl_pool *pool, bl_rows rows, int leaf_rows, bl_tree *tree);

/** Encode rows in the block's frame and pack them from a slot on. Widens the level's error. */
void bl_pack_rows(bl_engine *engine, bl_node *block, bl_rows rows, int64_t first_slot);

/** Room in pool for the panel of a block whose cells are known. */
bool bl_new_panel(const bl_engine *engine, bl_pool *pool, bl_node *block);

#endif
