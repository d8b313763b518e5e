/* Choosing the cells to visit next: those in which a node's neighbours found theirs. */
#ifndef BL_NEIGHBOR_APPROXIMATE_VOTES_H
#define BL_NEIGHBOR_APPROXIMATE_VOTES_H

#include "neighbor/approximate/cells.h"

enum { BL_MOST_VOTERS = 64 };

/* The entries of each list that take part: so many, spread evenly over the first `reach`. */
typedef struct bl_voters {
    int count; /* a multiple of BL_LIST_STEP */
    int reach;
} bl_voters;

/** Collective. Fills `next` with the cells that have most votes and are not among the visited, and
 * returns their number on all ranks. own is each node's own cell. */
int64_t bl_vote_for_cells(bl_context *ctx, bl_layout nodes, bl_label_lists lists, bl_voters voters,
                          const uint32_t *own, bl_cell_lists visited, bl_cell_lists next);

#endif
