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
    bl_pair total, total_net;

    double score; /* to beat: the sum over the children of gradient^2 / (curvature + ridge) */
    ordering order;
    int cut; /* bins that go left; 0 until a split is found */
    bl_pair left;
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

static void try_cuts(search *s, const ordering *order)
{
    const int32_t first = bl_first_bin(s->rule->bins, order->column);
    const double ridge = s->rule->ridge, least = s->rule->least_curvature + ridge;
    const double gradient = (double)s->total[BL_GRADIENT];
    const double curvature = (double)s->total[BL_CURVATURE] + 2 * ridge;
    bl_pair left = {0, 0}, left_net = {0, 0};
    double best = s->score;
    for (int i = 0; i + 1 < order->count; i++) {
        left += s->sums[first + order->bin[i]];
        if (s->nets)
            left_net += s->nets[first + order->bin[i]];
        double g_left = (double)left[BL_GRADIENT], g_right = gradient - g_left;
        double h_left = (double)left[BL_CURVATURE] + ridge, h_right = curvature - h_left;
        double above = g_left * g_left * h_right + g_right * g_right * h_left;
        if (above <= best * h_left * h_right || h_left < least || h_right < least ||
            !nets_allow(left_net, s->total_net))
            continue;
        /* The test above spares most divisions, but rounding lets some ties through it. */
        const double score = above / (h_left * h_right);
        if (score <= best)
            continue;
        best = score;
        s->cut = i + 1;
        s->left = left;
    }
    if (best != s->score) {
        s->score = best;
        s->order = *order;
    }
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
        count += (sums[bin][BL_GRADIENT] | sums[bin][BL_CURVATURE]) != 0;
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
    ordering order = {.column = column};
    list_bins(s, &order);
    if (order.count < 2)
        return;
    bool categorical = s->rule->bins->categorical[column];
    if (categorical)
        sort_by_step(s, &order);
    try_cuts(s, &order);
    if (!categorical && order.bin[0] == 0) { /* missing values, now on the right */
        memmove(order.bin, order.bin + 1, (size_t)order.count - 1);
        order.bin[order.count - 1] = 0;
        try_cuts(s, &order);
    }
}

static void describe(const search *s, bl_tree_split *split)
{
    uint8_t goes_right[BL_MAX_BINS];
    split->found = true;
    split->column = s->order.column;
    split->sum[0] = s->left;
    split->sum[1] = s->total - s->left;
    memset(goes_right, split->sum[1][BL_CURVATURE] > split->sum[0][BL_CURVATURE],
           sizeof goes_right);
    if (!s->rule->bins->categorical[split->column]) {
        /* Numbers are cut midway through the empty bins between the two sides. */
        int last = s->order.bin[s->cut - 1], next = s->order.bin[s->cut];
        int boundary = BL_MAX_BINS - 1;
        if (next != 0)
            boundary = last == 0 ? 0 : (last + next - 1) / 2;
        for (int bin = 1; bin < BL_MAX_BINS; bin++)
            goes_right[bin] = bin > boundary;
    }
    for (int i = 0; i < s->order.count; i++)
        goes_right[s->order.bin[i]] = i >= s->cut;
    for (int byte = 0; byte < BL_MAX_BINS / 8; byte++)
        for (int bit = 0; bit < 8; bit++)
            split->right[byte] |= (uint8_t)(goes_right[8 * byte + bit] << bit);
}

void bl_best_split(const bl_split_rule *rule, const bl_pair *histogram, bl_tree_split *split)
{
    const bl_bins *bins = rule->bins;
    search s = {.rule = rule, .sums = histogram, .total = total_of(bins, histogram)};
    *split = (bl_tree_split){{s.total}};
    if ((double)s.total[BL_CURVATURE] < 2 * rule->least_curvature)
        return;
    if (rule->planes == 2) {
        s.nets = histogram + bl_first_bin(bins, bins->columns);
        s.total_net = total_of(bins, s.nets);
    }
    double gradient = (double)s.total[BL_GRADIENT];
    s.score = gradient * gradient / ((double)s.total[BL_CURVATURE] + rule->ridge);
    for (int column = 0; column < bins->columns; column++)
        try_column(&s, column);
    if (s.cut > 0)
        describe(&s, split);
}
