/* The rows that one rank answers for, ready to be searched. All local. */
#ifndef BL_NEIGHBOR_INDEX_H
#define BL_NEIGHBOR_INDEX_H

#include "neighbor/sweep.h"
#include "neighbor/tree.h"

typedef struct bl_index {
    bl_rows rows; /* in the tree's order */
    bl_tree tree;
    bl_sweep sweep;    /* if it has rows, the tree only gives first bounds */
    bl_node outermost; /* instead of the tree, in a search for the farthest */
} bl_index;

/** In pool. Reorders rows and borrows them. */
bool bl_index_build(bl_engine *engine, bl_pool *pool, bl_rows rows, bl_index *index);

/** Improves the lists at the queries' places. fresh says that they are still empty; such queries
 * count as work done. */
bool bl_index_search(bl_engine *engine, const bl_index *index, bl_rows queries, bl_lists lists,
                     bool fresh);

typedef struct bl_tree_trial {
    bl_rows queries;
    bl_lists lists;  /* complete, as far as this rank's rows go */
    double filtered; /* rows, for each query */
} bl_tree_trial;

/** Searches a tree that has rows for a sample of the queries, of which there are some. In pool. */
bool bl_try_pruning(const bl_engine *engine, bl_pool *pool, const bl_index *index, bl_rows queries,
                    bl_tree_trial *trial);

/* A search in pairs sweeps each pair of the index's rows once, for both. It goes through the rows
 * in runs of whole batches, and a run is done with once it has met all later rows. */

/** Packs the sweep that is planned, in pool, and takes the pairs that lie near each other in the
 * tree's order. Afterwards the index serves only the calls below. */
bool bl_index_start_pairs(bl_engine *engine, bl_pool *pool, bl_index *index, bl_lists lists);

/** The batches that begin in a run of the index's rows. */
bl_rows bl_index_batches_from(const bl_engine *engine, const bl_index *index, bl_rows run);

/** Takes the other pairs of a row in the run and a later one. */
bool bl_index_pair_itself(bl_engine *engine, const bl_index *index, bl_rows run, bl_lists lists);

/** The rows in the first half of a run. */
static inline int64_t bl_first_half(bl_rows run)
{
    return run.count / 2 / BL_PANEL_GROUP * BL_PANEL_GROUP;
}

/** Pairs visitors[h] with half h of the run and with all later rows, improving the lists of both.
 */
bool bl_index_pair_up(bl_engine *engine, const bl_index *index, bl_lists member_lists, bl_rows run,
                      const bl_rows visitors[2], bl_lists lists);

#endif
