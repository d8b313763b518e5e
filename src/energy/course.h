/* A table made ready for training an energy: shuffled, split and dealt to lanes. A lane is a fixed
 * part of the training rows, wholly on one rank, that adds one batch to every step. Their number
 * depends on the row count alone, so the steps are the same on any number of ranks. A table with
 * weights is replaced by rows drawn in proportion to them. */
#ifndef BL_ENERGY_COURSE_H
#define BL_ENERGY_COURSE_H

#include "energy/space.h"

enum { BL_FEWEST_ENERGY_ROWS = 8 };

typedef struct bl_lane {
    int64_t index; /* among all lanes */
    float *points;
} bl_lane;

typedef struct bl_course {
    bl_energy_space space;
    bl_table watched; /* rows that nothing is fitted to */
    bl_table sample;  /* some of the others */
    int64_t train_rows;

    int64_t lane_count, lane_rows;
    bl_lane *lanes; /* this rank's run of them; rank 0 has the first */
    int64_t own_lanes;
} bl_course;

/** Collective. Refuses a table that has no density to learn. The space is in model_pool, and the
 * rest in pool. */
bool bl_course_of(bl_context *ctx, bl_pool *pool, bl_pool *model_pool, const bl_table *table,
                  bl_stream stream, bl_course *course);

#endif
