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

/* A search for the index's own rows without pruning takes each pair of blocks once. It goes through
 * the rows in runs of whole blocks, and a run is done with once it has met all later rows. */

/** Searches each block for its own rows. Afterwards the index serves only the calls below. */
bool bl_index_seed_itself(bl_engine *engine, bl_index *index, bl_lists lists);

/** The blocks that begin in a run of the index's rows. */
bl_rows bl_index_blocks_from(const bl_index *index, bl_rows run);

/** Takes every pair of a row in the run and a row in a later block. */
bool bl_index_pair_itself(bl_engine *engine, const bl_index *index, bl_rows run, bl_lists lists);

/** Divides a run's blocks into two halves of about equal rows; 0 or 1 for each row, in pool. */
uint8_t *bl_index_halves(bl_pool *pool, const bl_index *index, bl_rows run);

/** Pairs visitors[h] with half h of the run and with all later rows, improving the lists of both.
 */
bool bl_index_pair_up(bl_engine *engine, const bl_index *index, bl_lists member_lists, bl_rows run,
                      const uint8_t *half, const bl_rows visitors[2], bl_lists lists);

#endif
