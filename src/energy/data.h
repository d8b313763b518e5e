/* A table made ready for training an energy: shuffled, split and dealt to lanes. A lane is a fixed
 * part of the training rows, wholly on one rank, that adds one batch to every step. Their number
 * depends on the row count alone, so the steps are the same on any number of ranks. A table with
 * weights is replaced by rows drawn in proportion to them. */
#ifndef BL_ENERGY_DATA_H
#define BL_ENERGY_DATA_H

#include "energy/space.h"

enum { BL_FEWEST_ENERGY_ROWS = 8 };

typedef struct bl_lane {
    int64_t index; /* among all lanes */
    float *points;
} bl_lane;

typedef struct bl_energy_data {
    bl_energy_space space;
    bl_table watched; /* rows that nothing is fitted to */
    bl_table sample;  /* some of the others */
    int64_t train_rows;

    int64_t lane_count, lane_rows;
    bl_lane *lanes; /* this rank's run of them; rank 0 has the first */
    int64_t own_lanes;
} bl_energy_data;

/** Collective. Refuses a table that has no density to learn. The space is in model_pool, and the
 * rest in pool. */
bool bl_prepare_energy_data(bl_context *ctx, bl_pool *pool, bl_pool *model_pool,
                            const bl_table *table, bl_stream stream, bl_energy_data *data);

/** Local. The lanes that so many training rows are dealt to. */
int64_t bl_count_lanes(int64_t rows);

#endif
