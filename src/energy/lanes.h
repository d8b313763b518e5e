/* Shuffled rows, and their dealing to lanes. A lane is a fixed part of the training rows, wholly on
 * one rank, that adds one batch to every step. Their number depends on the row count alone, so the
 * steps are the same on any number of ranks. */
#ifndef BL_ENERGY_LANES_H
#define BL_ENERGY_LANES_H

#include "base/random.h"
#include "table/table.h"

/* Some consecutive places in a seeded order of a table's rows. */
typedef struct bl_places {
    bl_table table;
    bl_stream order;
    int64_t first, count;
} bl_places;

/* Without weights, both are places in one order of one table. */
typedef struct bl_energy_rows {
    bl_places watched; /* rows that nothing is fitted to */
    bl_places trained;
} bl_energy_rows;

/** Collective. A table, in pool, of the rows at the first places. */
bool bl_take_places(bl_pool *pool, const bl_places *places, int64_t most, bl_table *out);

typedef struct bl_lane {
    int64_t index;  /* among all lanes */
    bl_table table; /* local, with nothing but values */
} bl_lane;

typedef struct bl_lanes {
    int64_t count, rows; /* of each */
    bl_lane *lane;       /* this rank's run of them; rank 0 has the first */
    int64_t own;
} bl_lanes;

/** Local. The lanes that so many training rows are dealt to. */
int64_t bl_count_lanes(int64_t rows, int fewest);

/** Collective. The lanes are in pool. */
bool bl_deal_lanes(bl_pool *pool, const bl_places *places, int fewest, bl_lanes *lanes);

#endif
