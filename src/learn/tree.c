#include "learn/tree.h"

#include <math.h>
#include <string.h>

#include "base/stretches.h"
#include "comm/collective.h"

enum { TRAIN, WATCH, LISTS };

/* Newton steps overshoot where a class is rare, so no leaf moves a logit further. */
static const double largest_value = 1;

/* A node that may yet be split. */
typedef struct open_node {
    int tree;
    int32_t node; /* in its tree */
    int slot;     /* of its histogram */
    int holder;   /* the rank on which that has the totals */
    bl_pair sum;
    bl_row_list rows[LISTS];
} open_node;

struct bl_grower {
    bl_tree_plan plan;
    int64_t plane_size, histogram_size, most_nodes;
    bl_pair *pairs, *histograms;
    int32_t *order[LISTS], *spare;
    bl_tree_node *nodes; /* most_nodes for each tree */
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

bool bl_tree_rows_of(bl_pool *pool, const bl_task *task, const bl_bins *bins, int32_t count,
                     bl_tree_rows *rows)
{
    const int64_t columns = bins->columns;
    uint8_t *by_row = BL_NEW(pool, uint8_t, count * columns);
    uint8_t *by_column = BL_NEW(pool, uint8_t, count * columns);
    int32_t *first_bin = BL_NEW(pool, int32_t, columns);
    if (!by_row || !by_column || !first_bin)
        return false;
    for (int c = 0; c < columns; c++)
        first_bin[c] = bl_first_bin(bins, c);

    int64_t done = 0, block[BL_BLOCK_ROWS];
    for (int p = 0; p < task->parts; p++) {
        const bl_table *table = task->part[p].table;
        for (int64_t cursor = 0; cursor < table->rows.count;) {
            int size = bl_next_scored_rows(table, NULL, 0, &cursor, block);
            bl_bin_rows(bins, table, block, size, by_row + done * columns);
            for (int64_t c = 0; c < columns; c++) {
                for (int64_t row = done; row < done + size; row++)
                    by_column[c * count + row] = by_row[row * columns + c];
            }
            done += size;
        }
    }
    *rows = (bl_tree_rows){{by_row, bins->columns, first_bin}, by_column, count};
    return true;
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
    grower->pairs = BL_NEW(pool, bl_pair, trees * plan->rule.planes * plan->rows->count);
    grower->histograms = BL_NEW(pool, bl_pair, widest * grower->histogram_size);
    grower->order[TRAIN] = BL_NEW(pool, int32_t, trees * plan->train.count);
    grower->order[WATCH] = BL_NEW(pool, int32_t, trees * plan->watch.count);
    grower->spare = BL_NEW(pool, int32_t, BL_MAX(plan->train.count, plan->watch.count));
    grower->nodes = BL_NEW(pool, bl_tree_node, trees * grower->most_nodes);
    grower->node_count = BL_NEW(pool, int32_t, trees);
    grower->open = BL_NEW(pool, open_node, trees * grower->most_nodes);
    grower->splits = BL_NEW(pool, bl_tree_split, widest);
    grower->messages = BL_NEW(pool, bl_message, widest);
    return bl_ok(pool->ctx) ? grower : NULL;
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

/* Nodes take turns with a like part of their rows, so that streamed rows are read once for all. */
static int64_t parts_for(const bl_context *ctx, const bl_grower *grower, size_t row_bytes)
{
    return 1 + grower->plan.rows->count / bl_stretch_length(ctx, row_bytes);
}

static bl_row_list part_of(bl_row_list list, int64_t part, int64_t parts)
{
    const int64_t first = list.count * part / parts, end = list.count * (part + 1) / parts;
    return (bl_row_list){list.rows + first, (int32_t)(end - first)};
}

/* Collective. Sums the rows of those nodes, from the first on, that have the new slots. */
static bool total_histograms(bl_context *ctx, const bl_grower *grower, int first_node,
                             int first_slot)
{
    const bl_tree_plan *plan = &grower->plan;
    const int slots = grower->slot_count - first_slot;
    const int64_t parts = parts_for(
        ctx, grower, (size_t)plan->rule.bins->columns + plan->rule.planes * sizeof(bl_pair));
    for (int64_t part = 0; part < parts; part++)
        for (int n = first_node; n < grower->open_count; n++) {
            const open_node *node = &grower->open[n];
            const bl_row_list list = part_of(node->rows[TRAIN], part, parts);
            for (int p = 0; node->slot >= first_slot && p < plan->rule.planes; p++) {
                bl_pair *plane = histogram_in(grower, node->slot) + p * grower->plane_size;
                if (part == 0)
                    memset(plane, 0, (size_t)grower->plane_size * sizeof *plane);
                ctx->kernels->histogram->add(&plan->rows->by_row, list.rows, list.count,
                                             bl_tree_pairs(grower, node->tree, p), plane);
            }
        }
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
        bl_pair *inherited = histogram_in(grower, BL_MIN(left, right));
        const bl_pair *summed = histogram_in(grower, BL_MAX(left, right));
        for (int64_t bin = 0; bin < size; bin++)
            inherited[bin] -= summed[bin];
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

static open_node *add_node(bl_grower *grower, int tree, int holder, bl_pair sum)
{
    open_node *added = &grower->open[grower->open_count++];
    *added = (open_node){tree, grower->node_count[tree]++, .holder = holder, sum};
    return added;
}

static void make_leaf(const bl_grower *grower, const open_node *leaf)
{
    const bl_pair sum = leaf->sum;
    double step = -(double)sum[BL_GRADIENT] / ((double)sum[BL_CURVATURE] + grower->plan.rule.ridge);
    float value = (float)fmin(fmax(grower->plan.rate * step, -largest_value), largest_value);
    *node_of(grower, leaf) = (bl_tree_node){.child = leaf->node, .value = value};
}

static void add_leaves_to_scores(const bl_context *ctx, const bl_grower *grower, float *scores,
                                 int stride)
{
    const int64_t parts = parts_for(ctx, grower, (size_t)stride * sizeof *scores);
    for (int64_t part = 0; part < parts; part++)
        for (const open_node *leaf = grower->open; leaf < grower->open + grower->open_count;
             leaf++) {
            const bl_tree_node *node = node_of(grower, leaf);
            const float value = node->value;
            for (int list = 0; node->child == leaf->node && list < LISTS; list++) {
                const bl_row_list some = part_of(leaf->rows[list], part, parts);
                for (int32_t i = 0; i < some.count; i++)
                    scores[(int64_t)some.rows[i] * stride + leaf->tree] += value;
            }
        }
}

/* Returns the left child, which the right one follows. */
static open_node *make_branch(const bl_context *ctx, bl_grower *grower, const open_node *parent,
                              const bl_tree_split *split)
{
    open_node *left = add_node(grower, parent->tree, parent->holder, split->sum[0]);
    open_node *right = add_node(grower, parent->tree, parent->holder, split->sum[1]);
    bl_tree_node *node = node_of(grower, parent);
    *node = (bl_tree_node){.column = split->column, .child = left->node};
    memcpy(node->right, split->right, sizeof node->right);
    uint8_t goes_right[BL_MAX_BINS];
    for (int byte = 0; byte < BL_MAX_BINS / 8; byte++)
        for (int bit = 0; bit < 8; bit++)
            goes_right[8 * byte + bit] = split->right[byte] >> bit & 1;

    const bl_tree_rows *table = grower->plan.rows;
    const uint8_t *bins = table->by_column + (int64_t)split->column * table->count;
    for (int list = 0; list < LISTS; list++) {
        bl_row_list all = parent->rows[list];
        int32_t kept = (int32_t)ctx->kernels->histogram->partition(bins, goes_right, all.rows,
                                                                   all.count, grower->spare);
        left->rows[list] = (bl_row_list){all.rows, kept};
        right->rows[list] = (bl_row_list){all.rows + kept, all.count - kept};
    }
    return left;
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
        if (!split->found) {
            parent->sum = parent->node == 0 ? split->sum[0] : parent->sum;
            make_leaf(grower, parent);
            continue;
        }
        open_node *children = make_branch(ctx, grower, parent, split);
        if (last) {
            make_leaf(grower, &children[0]);
            make_leaf(grower, &children[1]);
            continue;
        }
        int lighter = split->sum[1][BL_CURVATURE] < split->sum[0][BL_CURVATURE];
        children[!lighter].slot = parent->slot;
        children[lighter].slot = grower->slot_count++;
    }
    return grower->slot_count == first_slot ||
           complete_histograms(ctx, grower, first_child, first_slot);
}

static void start_tree(const bl_context *ctx, bl_grower *grower, int tree, int trees)
{
    const bl_row_list lists[LISTS] = {[TRAIN] = grower->plan.train, [WATCH] = grower->plan.watch};
    grower->node_count[tree] = 0;
    open_node *root = add_node(grower, tree, sharer_of(ctx, tree, trees), (bl_pair){0, 0});
    for (int list = 0; list < LISTS; list++) {
        const int32_t count = lists[list].count;
        root->rows[list] = (bl_row_list){grower->order[list] + (int64_t)tree * count, count};
        if (count > 0)
            memcpy(root->rows[list].rows, lists[list].rows, (size_t)count * sizeof(int32_t));
    }
    root->slot = grower->slot_count++;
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

bool bl_grow_trees(bl_context *ctx, bl_grower *grower, int trees, bl_forest *forest, float *scores,
                   int stride)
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
    add_leaves_to_scores(ctx, grower, scores, stride);
    for (int t = 0; t < trees; t++)
        if (!add_tree(forest, grower->nodes + t * grower->most_nodes, grower->node_count[t]))
            return false;
    return true;
}
