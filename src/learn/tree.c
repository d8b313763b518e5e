#include "learn/tree.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"

enum { TRAIN, WATCH, LISTS };

/* Newton steps overshoot where a class is rare, so no leaf moves a logit further. */
static const double largest_value = 1;

/* A node that may yet be split. */
typedef struct open_node {
    int32_t node;
    int slot; /* of its histogram */
    bl_pair sum;
    bl_row_list rows[LISTS];
} open_node;

struct bl_grower {
    bl_tree_plan plan;
    int64_t plane_size;
    bl_pair *histograms;
    int32_t *order[LISTS], *spare;
    open_node *open; /* in the order of the tree's nodes */

    /* Of the tree being grown. */
    bl_forest *forest;
    float *scores;
    int stride, open_count, slot_count;
};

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
    grower->plan = *plan;
    grower->plane_size = bl_first_bin(plan->rule.bins, plan->rule.bins->columns);
    grower->histograms =
        BL_NEW(pool, bl_pair, (grower->plane_size * plan->rule.planes) << (plan->depth - 1));
    grower->order[TRAIN] = BL_NEW(pool, int32_t, plan->train.count);
    grower->order[WATCH] = BL_NEW(pool, int32_t, plan->watch.count);
    grower->spare = BL_NEW(pool, int32_t, BL_MAX(plan->train.count, plan->watch.count));
    grower->open = BL_NEW(pool, open_node, 2 << plan->depth);
    return bl_ok(pool->ctx) ? grower : NULL;
}

static bl_pair *histogram_in(const bl_grower *grower, int slot)
{
    return grower->histograms + slot * grower->plane_size * grower->plan.rule.planes;
}

/* Sums this rank's rows of a node in the next free slot. */
static void start_histogram(const bl_context *ctx, bl_grower *grower, open_node *node)
{
    const bl_tree_plan *plan = &grower->plan;
    node->slot = grower->slot_count++;
    for (int p = 0; p < plan->rule.planes; p++) {
        bl_pair *plane = histogram_in(grower, node->slot) + p * grower->plane_size;
        memset(plane, 0, (size_t)grower->plane_size * sizeof *plane);
        ctx->kernels->histogram->add(&plan->rows->by_row, node->rows[TRAIN].rows,
                                     node->rows[TRAIN].count, plan->pairs[p], plane);
    }
}

static bool total_histograms(bl_context *ctx, const bl_grower *grower, int first_slot)
{
    bl_pair *first = histogram_in(grower, first_slot);
    return bl_total(ctx, (int64_t *)first, 2 * (histogram_in(grower, grower->slot_count) - first));
}

static open_node *add_node(bl_grower *grower, bl_pair sum)
{
    open_node *added = &grower->open[grower->open_count++];
    *added = (open_node){.node = (int32_t)grower->forest->node_count++, .sum = sum};
    return added;
}

static void make_leaf(const bl_grower *grower, const open_node *leaf)
{
    double step = -(double)leaf->sum[BL_GRADIENT] /
                  ((double)leaf->sum[BL_CURVATURE] + grower->plan.rule.ridge);
    float value = (float)fmin(fmax(grower->plan.rate * step, -largest_value), largest_value);
    grower->forest->nodes[leaf->node] = (bl_tree_node){.child = leaf->node, .value = value};
    for (int list = 0; list < LISTS; list++) {
        for (int32_t i = 0; i < leaf->rows[list].count; i++)
            grower->scores[(int64_t)leaf->rows[list].rows[i] * grower->stride] += value;
    }
}

/* Returns the left child, which the right one follows. */
static open_node *make_branch(const bl_context *ctx, bl_grower *grower, const open_node *parent,
                              const bl_tree_split *split)
{
    open_node *left = add_node(grower, split->sum[0]), *right = add_node(grower, split->sum[1]);
    bl_tree_node *node = &grower->forest->nodes[parent->node];
    *node = (bl_tree_node){.column = split->column, .child = left->node};
    for (int bin = 0; bin < BL_MAX_BINS; bin++)
        node->right[bin / 8] |= (uint8_t)(split->goes_right[bin] << (bin % 8));

    const bl_tree_rows *table = grower->plan.rows;
    const uint8_t *bins = table->by_column + (int64_t)split->column * table->count;
    for (int list = 0; list < LISTS; list++) {
        bl_row_list all = parent->rows[list];
        int32_t kept = (int32_t)ctx->kernels->histogram->partition(
            bins, split->goes_right, all.rows, all.count, grower->spare);
        left->rows[list] = (bl_row_list){all.rows, kept};
        right->rows[list] = (bl_row_list){all.rows + kept, all.count - kept};
    }
    return left;
}

/* Collective. Only the lighter of two children is summed. The other takes over the parent's
 * histogram, less its sibling's. */
static bool split_level(bl_context *ctx, bl_grower *grower, int first_node, bool last)
{
    const int first_child = grower->open_count, first_slot = grower->slot_count;
    for (int b = first_node; b < first_child; b++) {
        const open_node *parent = &grower->open[b];
        bl_tree_split split;
        if (!bl_best_split(&grower->plan.rule, histogram_in(grower, parent->slot), &split)) {
            make_leaf(grower, parent);
            continue;
        }
        open_node *children = make_branch(ctx, grower, parent, &split);
        if (last) {
            make_leaf(grower, &children[0]);
            make_leaf(grower, &children[1]);
            continue;
        }
        int lighter = split.sum[1][BL_CURVATURE] < split.sum[0][BL_CURVATURE];
        children[!lighter].slot = parent->slot;
        start_histogram(ctx, grower, &children[lighter]);
    }
    if (grower->slot_count == first_slot)
        return true;
    if (!total_histograms(ctx, grower, first_slot))
        return false;
    const int64_t size = grower->plane_size * grower->plan.rule.planes;
    for (int b = first_child; b < grower->open_count; b += 2) {
        int left = grower->open[b].slot, right = grower->open[b + 1].slot;
        bl_pair *inherited = histogram_in(grower, BL_MIN(left, right));
        const bl_pair *summed = histogram_in(grower, BL_MAX(left, right));
        for (int64_t i = 0; i < size; i++)
            inherited[i] -= summed[i];
    }
    return true;
}

static bool reserve_tree(bl_context *ctx, bl_forest *forest, int depth)
{
    int64_t nodes = forest->node_count + (2 << depth);
    if (nodes > INT32_MAX)
        return bl_fail(ctx, BALLAST_ERR_MEMORY,
                       "the trees have too many nodes; use fewer folds or another learner");
    return make_room(forest, nodes, forest->tree_count + 1);
}

bool bl_grow_tree(bl_context *ctx, bl_grower *grower, bl_forest *forest, float *scores, int stride)
{
    const bl_tree_plan *plan = &grower->plan;
    if (!reserve_tree(ctx, forest, plan->depth))
        return false;
    grower->forest = forest;
    grower->scores = scores;
    grower->stride = stride;
    grower->open_count = grower->slot_count = 0;

    open_node *root = add_node(grower, (bl_pair){0, 0});
    forest->roots[forest->tree_count++] = root->node;
    const bl_row_list lists[LISTS] = {[TRAIN] = plan->train, [WATCH] = plan->watch};
    for (int list = 0; list < LISTS; list++) {
        root->rows[list] = (bl_row_list){grower->order[list], lists[list].count};
        if (lists[list].count > 0)
            memcpy(grower->order[list], lists[list].rows,
                   (size_t)lists[list].count * sizeof(int32_t));
    }
    start_histogram(ctx, grower, root);
    if (!total_histograms(ctx, grower, root->slot))
        return false;
    root->sum = bl_histogram_total(plan->rule.bins, histogram_in(grower, root->slot));

    for (int level = 0, first = 0; level < plan->depth; level++) {
        int next = grower->open_count;
        if (!split_level(ctx, grower, first, level + 1 == plan->depth))
            return false;
        first = next;
    }
    return true;
}
