/* The best split of a tree's node, from its histogram. Local. */
#ifndef BL_LEARN_TREE_SPLIT_H
#define BL_LEARN_TREE_SPLIT_H

#include "kernel/histogram.h"
#include "learn/bins.h"

enum { BL_GRADIENT, BL_CURVATURE };

/* A histogram is a plane of (gradient, curvature) pairs, one per bin of every column. Where weights
 * can be negative, a second plane follows with the net weights of the two sides: the tree's class
 * and the others. */
typedef struct bl_split_rule {
    const bl_bins *bins;
    int planes;
    double ridge, least_curvature; /* in the histogram's units */
    const bl_histogram_kernels *kernels;
} bl_split_rule;

typedef struct bl_tree_split {
    bl_pair sum[2]; /* of the first plane, left and right; without a split all is left */
    int32_t column;
    bool found;
    uint8_t right[BL_MAX_BINS / 8]; /* a bit per bin; those without rows go with the heavier side */
} bl_tree_split;

/** None is found unless it lowers the loss and leaves each child enough curvature, and net weights
 * that are not negative. */
void bl_best_split(const bl_split_rule *rule, const bl_pair *histogram, bl_tree_split *split);

#endif
