/* Sending rows of bins through the nodes of a tree. */
#ifndef BL_KERNEL_BRANCHES_H
#define BL_KERNEL_BRANCHES_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/kernels.h"

enum { BL_BIN_MASK_BYTES = 32, BL_DESCENT_ROWS = 2048 };

/* A row moves on to node child + (bit `bin` of the node's mask). A leaf is its own child. */
typedef struct bl_branch {
    int32_t child;
    uint8_t first, span; /* bins first to first + span, modulo 256, go left; unless `scattered` */
    uint8_t height;      /* the most steps to a leaf */
    bool scattered : 1, any_scattered : 1; /* here, or here or below */
} bl_branch;

typedef struct bl_branches {
    const bl_branch *node;
    const int64_t *offset; /* of each node's column, among bins that lie column by column */
    const uint8_t *masks;  /* mask_stride bytes apart */
    int64_t mask_stride;
} bl_branches;

typedef struct bl_branches_kernels {
    /** A vector takes many rows through one node, so in the upper levels of a tree it is cheaper to
     * take all rows through every node than each row through its own. This says in how many. */
    int (*upper_levels)(bl_branches tree, int32_t root);

    /** The leaves of up to BL_DESCENT_ROWS consecutive rows. bins begins at the first, and is read
     * up to a multiple of 64. */
    void (*descend)(bl_branches tree, int32_t root, int upper_levels, const uint8_t *bins,
                    int count, int32_t *leaf);

    /** Moves the rows whose bins, `stride` apart in a column, have their bits set behind the
     * others, keeping their order, and returns the number of the latter. spare has room for count
     * rows. */
    int64_t (*partition)(const uint8_t *mask, const uint8_t *column, int64_t stride, int32_t *rows,
                         int64_t count, int32_t *spare);
} bl_branches_kernels;

#endif
