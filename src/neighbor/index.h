/* The rows that one rank answers for, ready to be searched. All local. */
#ifndef BL_NEIGHBOR_INDEX_H
#define BL_NEIGHBOR_INDEX_H

#include "neighbor/tree.h"

typedef struct bl_index {
    bl_rows rows; /* in the tree's order */
    bl_tree tree;
    bl_node outermost; /* instead of the tree, in a search for the farthest */
} bl_index;

/** In pool. Reorders rows and borrows them. */
bool bl_index_build(bl_engine *engine, bl_pool *pool, bl_rows rows, bl_index *index);

/** Improves the lists at the queries' places. fresh says that they are still empty; such queries
 * count as work done. */
bool bl_index_search(bl_engine *engine, const bl_index *index, bl_rows queries, bl_lists lists,
                     bool fresh);

/** Searches the index for its own rows without pruning, taking each pair of blocks once. Afterwards
 * it serves bl_index_pair_up only. */
bool bl_index_search_itself(bl_engine *engine, bl_index *index, bl_lists lists);

/** Divides the blocks into two halves of about equal rows; 0 or 1 for each row, in pool. */
uint8_t *bl_index_halves(bl_pool *pool, const bl_index *index);

/** Takes every pair of a row in half h and one of visitors[h], and improves the lists of both. */
bool bl_index_pair_up(bl_engine *engine, const bl_index *index, bl_lists member_lists,
                      const uint8_t *half, const bl_rows visitors[2], bl_lists lists);

#endif
