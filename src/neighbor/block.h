/* Searching one block: the integer filter, then exact distances for what passes. Each function
 * improves the lists at the queries' places. All local. */
#ifndef BL_NEIGHBOR_BLOCK_H
#define BL_NEIGHBOR_BLOCK_H

#include "neighbor/tree.h"

/** Visits the leaves that each query reaches. With fresh, the lists are empty and the queries are
 * at home here: the rows round the nearest leaf give each a first bound. */
void bl_block_search(bl_engine *engine, const bl_node *block, bl_rows queries, bl_lists lists,
                     bool fresh);

/** Only gives the queries their first bounds, and takes more trouble over them. */
void bl_block_seed(bl_engine *engine, const bl_node *block, bl_rows queries, bl_lists lists);

/** Makes one block of all rows, in pool, for a search for the farthest. Reorders rows. */
bool bl_block_outermost_first(bl_engine *engine, bl_pool *pool, bl_rows rows, bl_node *block);

void bl_block_search_farthest(bl_engine *engine, const bl_node *block, bl_rows queries,
                              bl_lists lists);

#endif
