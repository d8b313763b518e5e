/* Copies of rows for groups of ranks; see comm/groups.h. */
#ifndef BL_TABLE_GROUP_COPY_H
#define BL_TABLE_GROUP_COPY_H

#include "table/table.h"

/* A table that holds its values, with a byte of the caller's for each row. */
typedef struct bl_marked_table {
    bl_table table;
    const uint8_t *mark; /* may be NULL */
} bl_marked_table;

/** Local. All that a copy takes for one row. */
int64_t bl_copied_row_bytes(bl_marked_table rows);

/** Collective, before the ranks enter so many groups. Gives each group all the rows, in pool and in
 * the layout that they have there. */
bool bl_copy_to_groups(bl_pool *pool, int groups, bl_marked_table rows, bl_marked_table *copy);

#endif
