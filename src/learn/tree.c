#include "learn/tree.h"

#include <math.h>
#include <string.h>

#include "base/stretches.h"
#include "comm/collective.h"

/* Newton steps overshoot where a class is rare, so no leaf moves a logit further. */
static const double largest_value = 1;

/* A node that may yet be split. */
typedef struct open_node {
    int tree;
    int32_t node; /* in its tree */
    int slot;     /* of its histogram */
    int holder;   /* the rank on which that has the totals */
    bl_row_list rows;
} open_node;

struct bl_grower {
    bl_tree_plan plan;
    int64_t plane_size, histogram_size, most_nodes;
    /* Nodes take turns with a like part of their rows, so that streamed rows are read once for all.
     */
    int64_t parts;
    bl_pair *pairs, *histograms;
    bl_tree_sample *samples;
    int32_t *spare;
    bl_tree_node *nodes; /* most_nodes for each tree, as for the next three */
    bl_branch *branches;
    int64_t *offsets;
    bl_pair *sums;
    int32_t *node_count;
    open_node *open; /* level by level, and siblings side by side */
    bl_tree_split *splits;
    bl_message *messages;

    /* Of the trees being grown. */
    int open_count, slot_count;
};

bool bl_require_few_nodes(bl_context *ctx, int64_t nodes)
{
    return nodes <= INT32_MAX ||
           bl_fail(ctx, BALLAST_ERR_MEMORY,
                   "the trees have too many nodes; use fewer folds or another learner");
}

void bl_forest_truncate(bl_forest *forest, int64_t trees)
{
    if (trees < forest->tree_count) {
        forest->node_count = forest->roots[trees];
        forest->tree_count = trees;
    }
}

static bool make_room(bl_forest *forest, int64_t nodes, int64_t trees)
{
    forest->nodes =
        bl_grow(forest->pool, forest->nodes, &forest->node_capacity, nodes, sizeof *forest->nodes);
    forest->roots =
        bl_grow(forest->pool, forest->roots, &forest->tree_capacity, trees, sizeof *forest->roots);
    return forest->nodes && forest->roots;
}

void bl_forest_describe(bl_state *state, bl_forest *forest)
{
    BL_STATE(state, forest->node_count);
    BL_STATE(state, forest->tree_count);
    make_room(forest, forest->node_count, forest->tree_count);
    bl_state_shared(state, forest->nodes, forest->node_count, sizeof *forest->nodes);
    bl_state_shared(state, forest->roots, forest->tree_count, sizeof *forest->roots);
}

void bl_set_branch(bl_branch *branches, int32_t n, int32_t child, const uint8_t *right)
{
    bl_branch *branch = &branches[n];
    *branch = (bl_branch){.child = n, .span = UINT8_MAX};
    if (child == n)
        return;
    int edges = 0,
        ends[2] = {0, 0}; /* where a run of bins that go left begins, and one that go right */
    for (int byte = 0, before = right[BL_BIN_MASK_BYTES - 1]; byte < BL_BIN_MASK_BYTES;
         before = right[byte++])
        for (int left = (right[byte] ^ (right[byte] << 1 | before >> 7)) & 0xFF; left;
             left &= left - 1, edges++)
            ends[right[byte] >> __builtin_ctz(left) & 1] = 8 * byte + __builtin_ctz(left);
    const bl_branch *children = &branches[child];
    *branch =
        (bl_branch){child,
                    (uint8_t)ends[0],
                    (uint8_t)(ends[1] - ends[0] - 1),
                    (uint8_t)BL_MIN(1 + BL_MAX(children[0].height, children[1].height), UINT8_MAX),
                    edges != 2,
                    edges != 2 || children[0].any_scattered || children[1].any_scattered};
}

bl_grower *bl_grower_for(bl_pool *pool, const bl_tree_plan *plan)
{
    bl_grower *grower = BL_NEW(pool, bl_grower, 1);
    if (!grower)
        return NULL;
    const int64_t trees = plan->trees, widest = trees << (plan->depth - 1);
    grower->plan = *plan;
    grower->plane_size = bl_first_bin(plan->rule.bins, plan->rule.bins->columns);
    grower->histogram_size = grower->plane_size * plan->rule.planes;
    grower->most_nodes = 2 << plan->depth;
    const size_t row_bytes = (size_t)plan->rule.bins->columns + plan->rule.planes * sizeof(bl_pair);
    grower->parts = 1 + plan->rows->count / bl_stretch_length(pool->ctx, row_bytes);
    grower->pairs = BL_NEW(pool, bl_pair, trees * plan->rule.planes * plan->rows->count);
    grower->histograms = BL_NEW(pool, bl_pair, widest * grower->histogram_size);
    grower->samples = BL_NEW(pool, bl_tree_sample, trees);
    int32_t *rows = BL_NEW(pool, int32_t, trees * plan->most_rows);
    for (int64_t t = 0; grower->samples && rows && t < trees; t++)
        grower->samples[t].list.rows = rows + t * plan->most_rows;
    grower->spare = BL_NEW(pool, int32_t, plan->most_rows);
    grower->branches = BL_NEW(pool, bl_branch, trees * grower->most_nodes);
    grower->offsets = BL_NEW(pool, int64_t, trees * grower->most_nodes);
    grower->sums = BL_NEW(pool, bl_pair, trees * grower->most_nodes);
    grower->nodes = BL_NEW(pool, bl_tree_node, trees * grower->most_nodes);
    grower->node_count = BL_NEW(pool, int32_t, trees);
    grower->open = BL_NEW(pool, open_node, trees * grower->most_nodes);
    grower->splits = BL_NEW(pool, bl_tree_split, widest);
    grower->messages = BL_NEW(pool, bl_message, widest);
    return bl_ok(pool->ctx) ? grower : NULL;
}

bl_tree_sample *bl_sample_of_tree(const bl_grower *grower, int tree)
{
    return &grower->samples[tree];
}

bl_pair *bl_tree_pairs(const bl_grower *grower, int tree, int plane)
{
    const bl_tree_plan *plan = &grower->plan;
    return grower->pairs + ((int64_t)tree * plan->rule.planes + plane) * plan->rows->count;
}

static bl_pair *histogram_in(const bl_grower *grower, int slot)
{
    return grower->histograms + slot * grower->histogram_size;
}

static bl_tree_node *node_of(const bl_grower *grower, const open_node *open)
{
    return &grower->nodes[open->tree * grower->most_nodes + open->node];
}

static bl_row_list part_of(bl_row_list list, int64_t part, int64_t parts)
{
    const int64_t first = list.count * part / parts, end = list.count * (part + 1) / parts;
    return (bl_row_list){list.rows + first, (int32_t)(end - first)};
}

static void sum_rows(const bl_context *ctx, const bl_grower *grower, const open_node *node,
                     int64_t part)
{
    const bl_row_list list = part_of(node->rows, part, grower->parts);
    bl_binned table = grower->plan.rows->by_row;
    if (grower->samples[node->tree].by_row)
        table.bins = grower->samples[node->tree].by_row;
    for (int p = 0; p < grower->plan.rule.planes; p++) {
        bl_pair *plane = histogram_in(grower, node->slot) + p * grower->plane_size;
        if (part == 0)
            memset(plane, 0, (size_t)grower->plane_size * sizeof *plane);
        ctx->kernels->histogram->add(&table, list.rows, list.count,
                                     bl_tree_pairs(grower, node->tree, p), plane);
    }
}

/* Collective. For those nodes, from the first on, that have the new slots. Each summed its first
 * part as it was made, while its rows were in the cache. */
static bool total_histograms(bl_context *ctx, const bl_grower *grower, int first_node,
                             int first_slot)
{
    const int slots = grower->slot_count - first_slot;
    for (int64_t part = 1; part < grower->parts; part++)
        for (int n = first_node; n < grower->open_count; n++)
            if (grower->open[n].slot >= first_slot)
                sum_rows(ctx, grower, &grower->open[n], part);
    return bl_total_shares(ctx, (int64_t *)histogram_in(grower, first_slot), slots,
                           2 * grower->histogram_size);
}

/* The rank whose bl_even_share of `count` things has this one. */
static int sharer_of(const bl_context *ctx, int64_t thing, int count)
{
    return (int)(((thing + 1) * ctx->ranks - 1) / count);
}

/* Collective. Only the lighter of two children was summed. The other takes over the parent's
 * histogram, less its sibling's, so that goes to the rank which gets the sibling's totals. */
static bool complete_histograms(bl_context *ctx, bl_grower *grower, int first_child, int first_slot)
{
    open_node *children = grower->open + first_child;
    const int64_t pairs = grower->slot_count - first_slot, size = grower->histogram_size;
    if (!total_histograms(ctx, grower, first_child, first_slot))
        return false;
    int moves = 0;
    for (int64_t i = 0; i < pairs; i++) {
        open_node *left = &children[2 * i], *right = left + 1;
        const int from = left->holder, to = sharer_of(ctx, i, (int)pairs);
        left->holder = right->holder = to;
        if (from != to && (from == ctx->rank || to == ctx->rank))
            grower->messages[moves++] = (bl_message){
                histogram_in(grower, BL_MIN(left->slot, right->slot)),
                size * (int64_t)sizeof(bl_pair), from == ctx->rank ? to : from, from == ctx->rank};
    }
    bl_post(ctx, grower->messages, moves);
    if (!bl_finish(ctx, grower->messages, moves, true))
        return false;
    const bl_layout own = bl_even_share(ctx, pairs);
    for (int64_t i = own.first; i < own.first + own.count; i++) {
        const int left = children[2 * i].slot, right = children[2 * i + 1].slot;
        ctx->kernels->histogram->subtract(histogram_in(grower, BL_MIN(left, right)),
                                          histogram_in(grower, BL_MAX(left, right)), size);
    }
    return true;
}

/* Collective. For the open nodes from the first on. */
static bool find_splits(bl_context *ctx, const bl_grower *grower, int first)
{
    const int count = grower->open_count - first;
    memset(grower->splits, 0, (size_t)count * sizeof *grower->splits);
    for (int i = 0; i < count; i++) {
        const open_node *node = &grower->open[first + i];
        if (node->holder == ctx->rank)
            bl_best_split(&grower->plan.rule, histogram_in(grower, node->slot), &grower->splits[i]);
    }
    return bl_allreduce(ctx, grower->splits, count * (int64_t)sizeof *grower->splits, BL_OR_BYTES);
}

/* It is a leaf until it is split. */
static open_node *add_node(bl_grower *grower, int tree, int holder, bl_pair sum)
{
    open_node *added = &grower->open[grower->open_count++];
    *added = (open_node){tree, grower->node_count[tree]++, .holder = holder};
    grower->offsets[tree * grower->most_nodes + added->node] = 0;
    *node_of(grower, added) = (bl_tree_node){.child = added->node};
    grower->sums[tree * grower->most_nodes + added->node] = sum;
    return added;
}

/* Returns the left child, which the right one follows. */
static open_node *make_branch(bl_grower *grower, const open_node *parent,
                              const bl_tree_split *split)
{
    open_node *left = add_node(grower, parent->tree, parent->holder, split->sum[0]);
    add_node(grower, parent->tree, parent->holder, split->sum[1]);
    bl_tree_node *node = node_of(grower, parent);
    *node = (bl_tree_node){.column = split->column, .child = left->node};
    grower->offsets[node - grower->nodes] = split->column * grower->plan.rows->column_stride;
    memcpy(node->right, split->right, sizeof node->right);
    return left;
}

static void share_out_rows(const bl_context *ctx, const bl_grower *grower, bl_row_list all,
                           const bl_tree_split *split, open_node *children)
{
    const bl_tree_rows *table = grower->plan.rows;
    const uint8_t *own = grower->samples[children->tree].by_row;
    const uint8_t *column =
        own ? own + split->column : table->by_column + split->column * table->column_stride;
    const int32_t kept = (int32_t)ctx->kernels->branches->partition(
        split->right, column, own ? table->by_row.columns : 1, all.rows, all.count, grower->spare);
    children[0].rows = (bl_row_list){all.rows, kept};
    children[1].rows = (bl_row_list){all.rows + kept, all.count - kept};
}

/* Collective. */
static bool split_level(bl_context *ctx, bl_grower *grower, int first_node, bool last)
{
    const int first_child = grower->open_count, first_slot = grower->slot_count;
    if (!find_splits(ctx, grower, first_node))
        return false;
    for (int b = first_node; b < first_child; b++) {
        open_node *parent = &grower->open[b];
        const bl_tree_split *split = &grower->splits[b - first_node];
        if (parent->node == 0)
            grower->sums[parent->tree * grower->most_nodes] = split->sum[0] + split->sum[1];
        open_node *children = split->found ? make_branch(grower, parent, split) : NULL;
        if (!children || last)
            continue;
        share_out_rows(ctx, grower, parent->rows, split, children);
        int lighter = split->sum[1][BL_CURVATURE] < split->sum[0][BL_CURVATURE];
        children[!lighter].slot = parent->slot;
        children[lighter].slot = grower->slot_count++;
        sum_rows(ctx, grower, &children[lighter], 0);
    }
    return grower->slot_count == first_slot ||
           complete_histograms(ctx, grower, first_child, first_slot);
}

static void start_tree(const bl_context *ctx, bl_grower *grower, int tree, int trees)
{
    grower->node_count[tree] = 0;
    open_node *root = add_node(grower, tree, sharer_of(ctx, tree, trees), (bl_pair){0, 0});
    root->rows = grower->samples[tree].list;
    root->slot = grower->slot_count++;
    sum_rows(ctx, grower, root, 0);
}

static bool add_tree(bl_forest *forest, const bl_tree_node *nodes, int32_t count)
{
    const int64_t root = forest->node_count;
    if (!bl_require_few_nodes(forest->pool->ctx, root + count) ||
        !make_room(forest, root + count, forest->tree_count + 1))
        return false;
    for (int32_t n = 0; n < count; n++) {
        forest->nodes[root + n] = nodes[n];
        forest->nodes[root + n].child += (int32_t)root;
    }
    forest->node_count += count;
    forest->roots[forest->tree_count++] = (int32_t)root;
    return true;
}

bool bl_grow_trees(bl_context *ctx, bl_grower *grower, int trees)
{
    grower->open_count = grower->slot_count = 0;
    for (int t = 0; t < trees; t++)
        start_tree(ctx, grower, t, trees);
    if (!total_histograms(ctx, grower, 0, 0))
        return false;
    for (int level = 0, first = 0; level < grower->plan.depth && first < grower->open_count;
         level++) {
        int next = grower->open_count;
        if (!split_level(ctx, grower, first, level + 1 == grower->plan.depth))
            return false;
        first = next;
    }
    for (int64_t t = 0; t < trees; t++) {
        const bl_tree_node *nodes = grower->nodes + t * grower->most_nodes;
        for (int32_t n = grower->node_count[t] - 1; n >= 0; n--)
            bl_set_branch(grower->branches + t * grower->most_nodes, n, nodes[n].child,
                          nodes[n].right);
    }
    return true;
}

bl_grown_tree bl_tree_grown(const bl_grower *grower, int tree)
{
    const int64_t first = tree * grower->most_nodes;
    const bl_tree_node *nodes = grower->nodes + first;
    return (bl_grown_tree){nodes,
                           grower->node_count[tree],
                           {grower->branches + first, grower->offsets + first,
                            (const uint8_t *)nodes + offsetof(bl_tree_node, right), sizeof *nodes},
                           grower->sums + first};
}

bool bl_finish_tree(const bl_grower *grower, int tree, bl_forest *forest)
{
    bl_tree_node *nodes = grower->nodes + tree * grower->most_nodes;
    const bl_pair *sums = grower->sums + tree * grower->most_nodes;
    for (int32_t n = 0; n < grower->node_count[tree]; n++) {
        double step = -(double)sums[n][BL_GRADIENT] /
                      ((double)sums[n][BL_CURVATURE] + grower->plan.rule.ridge);
        if (nodes[n].child == n)
            nodes[n].value =
                (float)fmin(fmax(grower->plan.rate * step, -largest_value), largest_value);
    }
    return add_tree(forest, nodes, grower->node_count[tree]);
}
