/* The rows that an energy model learns from, split into those it is fitted to and those it is
 * judged on. A table with weights is replaced by rows drawn in proportion to them. */
#ifndef BL_ENERGY_ROWS_H
#define BL_ENERGY_ROWS_H

#include "energy/lanes.h"

enum { BL_FEWEST_ENERGY_ROWS = 8 };

/** Collective. Refuses a table that has no density to learn. The rows are the table's, or in pool.
 */
bool bl_split_energy_rows(bl_pool *pool, const bl_table *table, bl_stream stream,
                          bl_energy_rows *rows);

static inline bool bl_share_a_table(const bl_energy_rows *rows)
{
    return rows->trained.first > 0;
}

#endif
