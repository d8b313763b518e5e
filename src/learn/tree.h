/* Regression trees, grown level by level on integer histograms. The totals of a node go to one
 * rank, which finds its split, so only the splits reach all ranks. */
#ifndef BL_LEARN_TREE_H
#define BL_LEARN_TREE_H

#include "learn/holdout.h"
#include "learn/tree_split.h"

enum { BL_MAX_TREE_DEPTH = 10 };

/* A row moves on to node child + (bit `bin` of right), bin being that of its value in column.
 * Children come after their parents. A leaf is its own child, with no bit set. */
typedef struct bl_tree_node {
    int32_t column, child;
    float value; /* of a leaf */
    uint8_t right[BL_MAX_BINS / 8];
} bl_tree_node;

/* Trees in one array of nodes, the same on every rank. Start from all zeros but the pool. */
typedef struct bl_forest {
    bl_pool *pool;
    bl_tree_node *nodes;
    int32_t *roots;
    int64_t node_count, node_capacity, tree_count, tree_capacity;
} bl_forest;

/** Local. Fails unless 32 bits can number so many nodes. */
bool bl_require_few_nodes(bl_context *ctx, int64_t nodes);

/** Local. Keep the first trees only. */
void bl_forest_truncate(bl_forest *forest, int64_t trees);

/** Local. Name it as part of a saved state. */
void bl_forest_describe(bl_state *state, bl_forest *forest);

/* This rank's rows as bins, in both orders: histograms read rows, and splits read columns. */
typedef struct bl_tree_rows {
    bl_binned by_row;
    const uint8_t *by_column;
    int32_t count;
} bl_tree_rows;

/** Local. The rows of all parts, in the order of bl_examples_of and in pool. */
bool bl_tree_rows_of(bl_pool *pool, const bl_task *task, const bl_bins *bins, int32_t count,
                     bl_tree_rows *rows);

typedef struct bl_tree_plan {
    const bl_tree_rows *rows;
    bl_row_list train;
    bl_row_list watch; /* only scored */
    int trees;         /* the most that grow at once */
    bl_split_rule rule;
    int depth;   /* 1 gives stumps */
    double rate; /* multiplies the Newton step of each leaf */
} bl_tree_plan;

typedef struct bl_grower bl_grower;

/** Local. Room to grow trees one after another, in pool; NULL on failure. plan is copied, and what
 * it points to is borrowed. */
bl_grower *bl_grower_for(bl_pool *pool, const bl_tree_plan *plan);

/** Local. One pair per row for a plane of the rule, which the caller sets for the rows to train on.
 */
bl_pair *bl_tree_pairs(const bl_grower *grower, int tree, int plane);

/** Collective. Add so many trees, fitted to their pairs as they now are, to the forest, and the
 * value of tree t for each listed row to scores[row * stride + t]. */
bool bl_grow_trees(bl_context *ctx, bl_grower *grower, int trees, bl_forest *forest, float *scores,
                   int stride);

#endif
