/* Regression trees, grown level by level on integer histograms. The totals of a node go to one
 * rank, which finds its split, so only the splits reach all ranks. */
#ifndef BL_LEARN_TREE_H
#define BL_LEARN_TREE_H

#include "kernel/branches.h"
#include "learn/tree_rows.h"
#include "learn/tree_split.h"

enum { BL_MAX_TREE_DEPTH = 12 };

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

/** Local. Describes node n for the kernels, once those after it are. */
void bl_set_branch(bl_branch *branches, int32_t n, int32_t child, const uint8_t *right);

typedef struct bl_tree_plan {
    const bl_tree_rows *rows;
    int32_t most_rows; /* of a sample */
    int trees;         /* the most that grow at once */
    bl_split_rule rule;
    int depth;   /* 1 gives stumps */
    double rate; /* multiplies the Newton step of each leaf */
} bl_tree_plan;

typedef struct bl_grower bl_grower;

/** Local. Room to grow trees one after another, in pool; NULL on failure. plan is copied, and what
 * it points to is borrowed. */
bl_grower *bl_grower_for(bl_pool *pool, const bl_tree_plan *plan);

/* The rows that a tree is to be fitted to, ascending. */
typedef struct bl_tree_sample {
    bl_row_list list;
    const uint8_t *by_row; /* NULL, or the list is of these rows instead of the plan's */
} bl_tree_sample;

/** Local. The caller sets the sample anew for each tree, and for each plane of the rule the pairs
 * of its rows. */
bl_tree_sample *bl_sample_of_tree(const bl_grower *grower, int tree);
bl_pair *bl_tree_pairs(const bl_grower *grower, int tree, int plane);

/** Collective. Finds the splits of so many trees. */
bool bl_grow_trees(bl_context *ctx, bl_grower *grower, int trees);

typedef struct bl_grown_tree {
    const bl_tree_node *nodes;
    int32_t count;
    bl_branches branches; /* for by_column */
    bl_pair *sums; /* per node, which the caller may replace; those of later trees lie later in one
                      array */
} bl_grown_tree;

bl_grown_tree bl_tree_grown(const bl_grower *grower, int tree);

/** Local. Gives its leaves their values, from their sums, and adds it to the forest. */
bool bl_finish_tree(const bl_grower *grower, int tree, bl_forest *forest);

#endif
