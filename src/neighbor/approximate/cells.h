/* Nodes, the cells that they visit, and the lists that they fill there. A cell is a run of packed
 * groups, whose slots have consecutive labels. All arrays are in the standard layout. */
#ifndef BL_NEIGHBOR_APPROXIMATE_CELLS_H
#define BL_NEIGHBOR_APPROXIMATE_CELLS_H

#include "kernel/gaps.h"
#include "kernel/ranking.h"
#include "neighbor/approximate/lookup.h"

enum { BL_CELL_GROUPS = 16, BL_CELL_SLOTS = BL_CELL_GROUPS * BL_GROUP_SLOTS };

/* The words that open a packed group. */
enum { BL_FIRST_LABEL, BL_FILLED_SLOTS };

/* A cell is named by its first group and its number of groups; none is BL_NO_POSITION. */
static inline uint32_t bl_cell_at(int64_t group, int64_t slots)
{
    return (uint32_t)(group * BL_CELL_GROUPS + (slots - 1) / BL_GROUP_SLOTS);
}

static inline uint32_t bl_cell_group(uint32_t cell)
{
    return cell / BL_CELL_GROUPS;
}

static inline int bl_cell_groups(uint32_t cell)
{
    return (int)(cell % BL_CELL_GROUPS) + 1;
}

typedef struct bl_packed_cells {
    bl_layout groups;
    const int32_t *packed;
} bl_packed_cells;

typedef struct bl_nodes {
    bl_layout layout;
    bl_code_format format;
    uint32_t *codes;
    uint32_t *number; /* its position before any sorting; the members' are below `members` */
    int64_t members;
} bl_nodes;

/* Per node, the cells that it is to visit. */
typedef struct bl_cell_lists {
    uint32_t *cell;
    int length;
} bl_cell_lists;

/* Per node, the nearest labels so far, in ascending order of their keys. */
typedef struct bl_label_lists {
    uint64_t *key;
    int length;
} bl_label_lists;

/** Local. Empty lists of at least this length, in pool; their keys are NULL on failure. */
bl_label_lists bl_new_label_lists(bl_pool *pool, int64_t count, int length);

/** Local. Packs count codes into whole groups, and returns the end of those. */
int32_t *bl_pack_groups(const bl_context *ctx, bl_code_format format, const uint32_t *const *codes,
                        int64_t count, int64_t first_label, int32_t *groups);

/** Collective. Offers each node the labels in the cells that it visits. With `mutual`, labels are
 * the positions of nodes, and those are offered the members that visit them. A list keeps the best
 * of all that it was ever offered, so the order of the visits makes no difference. */
bool bl_visit_cells(bl_context *ctx, const bl_nodes *nodes, bl_packed_cells cells,
                    bl_cell_lists visits, bool mutual, bl_label_lists lists);

#endif
