/* For work that takes a table's columns in turn. Each would be a pass over a streamed table, so a
 * slab of neighbouring columns is copied out at a time. All local. */
#ifndef BL_TABLE_SLAB_H
#define BL_TABLE_SLAB_H

#include "table/table.h"

/* Set the first two members, which are borrowed. */
typedef struct bl_slab {
    bl_pool *pool;
    const bl_table *whole;
    bl_table held;
    int first; /* of the columns held */
} bl_slab;

/** Makes so many columns readable, from the first on. */
bool bl_slab_reach(bl_slab *slab, int first, int count);

static inline double bl_slab_value(const bl_slab *slab, int64_t row, int column)
{
    return bl_value(&slab->held, row, column - slab->first);
}

#endif
