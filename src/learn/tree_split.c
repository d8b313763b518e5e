#include "learn/tree_split.h"

#include <string.h>

/* Cuts of one column: its bins are put in an order, and the first few go left. */
typedef struct ordering {
    int column, count;
    uint8_t bin[BL_MAX_BINS];
} ordering;

typedef struct search {
    const bl_split_rule *rule;
    const bl_pair *sums, *nets; /* the planes; nets may be NULL */
    bl_pair total_net;
    bl_cut_search cuts;

    /* Of the best cut so far. */
    int column;
    int cut; /* bins that go left, in the column's order and with empty numbers; 0 until one is
                found */
    bool missing_right;
} search;

/* The sum over a node's rows, from one plane. */
static bl_pair total_of(const bl_bins *bins, const bl_pair *plane)
{
    bl_pair total = {0, 0};
    for (int bin = 0; bin < bl_first_bin(bins, 1); bin++)
        total += plane[bin];
    return total;
}

static bool nets_allow(bl_pair left, bl_pair total)
{
    return left[0] >= 0 && left[1] >= 0 && left[0] <= total[0] && left[1] <= total[1];
}

/* Tries the cuts after each of some bins of a column, which are the listed ones or else those from
 * `first` on. */
static void try_cuts(search *s, int column, const uint8_t *listed, int first, int count)
{
    const int32_t start = bl_first_bin(s->rule->bins, column);
    bl_pair ordered[BL_MAX_BINS], net = {0, 0};
    uint8_t allowed[BL_MAX_BINS];
    for (int i = 0; listed && i < count; i++)
        ordered[i] = s->sums[start + listed[i]];
    for (int i = 0; s->nets && i < count; i++) {
        net += s->nets[start + (listed ? listed[i] : first + i)];
        allowed[i] = nets_allow(net, s->total_net);
    }
    const int cut = s->rule->kernels->best_cut(&s->cuts, listed ? ordered : s->sums + start + first,
                                               count, s->nets ? allowed : NULL);
    if (cut > 0) {
        s->column = column;
        s->cut = cut;
        s->missing_right = first > 0;
    }
}

static bool has_rows(bl_pair sum)
{
    return (sum[BL_GRADIENT] | sum[BL_CURVATURE]) != 0;
}

/* The bins that have rows, ascending. */
static void list_bins(const search *s, ordering *order)
{
    const int column = order->column;
    int32_t first = bl_first_bin(s->rule->bins, column);
    int width = bl_first_bin(s->rule->bins, column + 1) - first, count = 0;
    const bl_pair *sums = s->sums + first;
    for (int bin = 0; bin < width; bin++) {
        order->bin[count] = (uint8_t)bin;
        count += has_rows(sums[bin]);
    }
    order->count = count;
}

/* The best two groups of categories are contiguous in the order of their Newton steps. */
static void sort_by_step(const search *s, ordering *order)
{
    const bl_pair *sums = s->sums + bl_first_bin(s->rule->bins, order->column);
    double steps[BL_MAX_BINS];
    for (int i = 0; i < order->count; i++) {
        uint8_t bin = order->bin[i];
        double step =
            (double)sums[bin][BL_GRADIENT] / ((double)sums[bin][BL_CURVATURE] + s->rule->ridge);
        int at = i;
        for (; at > 0 && steps[at - 1] > step; at--) {
            steps[at] = steps[at - 1];
            order->bin[at] = order->bin[at - 1];
        }
        steps[at] = step;
        order->bin[at] = bin;
    }
}

static void try_column(search *s, int column)
{
    const bl_bins *bins = s->rule->bins;
    if (bins->categorical[column]) {
        ordering order = {.column = column};
        list_bins(s, &order);
        sort_by_step(s, &order);
        if (order.count >= 2)
            try_cuts(s, column, order.bin, 0, order.count - 1);
        return;
    }
    const int32_t start = bl_first_bin(bins, column),
                  width = bl_first_bin(bins, column + 1) - start;
    try_cuts(s, column, NULL, 0, width - 1);
    if (has_rows(s->sums[start])) /* missing values, now on the right */
        try_cuts(s, column, NULL, 1, width - 1);
}

static void set_bit(uint8_t *mask, int bin, bool set)
{
    mask[bin / 8] = (uint8_t)((mask[bin / 8] & ~(1 << bin % 8)) | set << bin % 8);
}

static void describe_categories(const search *s, bl_tree_split *split)
{
    const bl_pair *sums = s->sums + bl_first_bin(s->rule->bins, s->column);
    ordering order = {.column = s->column};
    list_bins(s, &order);
    sort_by_step(s, &order);
    for (int i = s->cut; i < order.count; i++) {
        split->sum[0] -= sums[order.bin[i]];
        split->sum[1] += sums[order.bin[i]];
    }
    memset(split->right, split->sum[1][BL_CURVATURE] > split->sum[0][BL_CURVATURE] ? 0xFF : 0,
           sizeof split->right);
    for (int i = 0; i < order.count; i++)
        set_bit(split->right, order.bin[i], i >= s->cut);
}

/* Numbers are cut midway through the empty bins between the two sides. */
static void describe_numbers(const search *s, bl_tree_split *split)
{
    const int32_t start = bl_first_bin(s->rule->bins, s->column);
    const int width = bl_first_bin(s->rule->bins, s->column + 1) - start;
    const bl_pair *sums = s->sums + start;
    const int last = s->missing_right + s->cut - 1;
    split->sum[0] = (bl_pair){0, 0};
    for (int bin = s->missing_right; bin <= last; bin++)
        split->sum[0] += sums[bin];
    split->sum[1] = s->cuts.total - split->sum[0];
    int next = last + 1;
    while (next < width && !has_rows(sums[next]))
        next++;
    const int boundary = next == width ? BL_MAX_BINS - 1 : last == 0 ? 0 : (last + next - 1) / 2;
    memset(split->right + boundary / 8, 0xFF, sizeof split->right - (size_t)boundary / 8);
    split->right[boundary / 8] = (uint8_t)(0xFE << boundary % 8);
    set_bit(split->right, 0,
            has_rows(sums[0]) ? s->missing_right
                              : split->sum[1][BL_CURVATURE] > split->sum[0][BL_CURVATURE]);
}

void bl_best_split(const bl_split_rule *rule, const bl_pair *histogram, bl_tree_split *split)
{
    const bl_bins *bins = rule->bins;
    const bl_pair total = total_of(bins, histogram);
    *split = (bl_tree_split){{total}};
    if ((double)total[BL_CURVATURE] < 2 * rule->least_curvature)
        return;
    const double gradient = (double)total[BL_GRADIENT];
    search s = {rule, histogram,
                .cuts = {total, rule->ridge, rule->least_curvature,
                         gradient * gradient / ((double)total[BL_CURVATURE] + rule->ridge)}};
    if (rule->planes == 2) {
        s.nets = histogram + bl_first_bin(bins, bins->columns);
        s.total_net = total_of(bins, s.nets);
    }
    for (int column = 0; column < bins->columns; column++)
        try_column(&s, column);
    split->found = s.cut > 0;
    split->column = s.column;
    if (split->found)
        (bins->categorical[s.column] ? describe_categories : describe_numbers)(&s, split);
}
