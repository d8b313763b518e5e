/* Dividing the members into small cells, and sorting all nodes by the cell that they belong to. */
#ifndef BL_NEIGHBOR_APPROXIMATE_PARTITION_H
#define BL_NEIGHBOR_APPROXIMATE_PARTITION_H

#include "base/random.h"
#include "neighbor/approximate/cells.h"

typedef struct bl_partition {
    bl_packed_cells cells; /* labelled with the members' positions */
    bl_cell_lists own;     /* one for each node */
    bl_cell_lists nearby;  /* others whose centres are nearest */
} bl_partition;

/** Collective. Cells have cell_rows members on average. The nodes' arrays must be in pool, where
 * sorted ones replace them and where the partition goes. */
bool bl_partition_nodes(bl_pool *pool, bl_stream stream, int cell_rows, int nearby, bl_nodes *nodes,
                        bl_partition *partition);

#endif
