/* One level of a partition: a frame, and up to 64 centres in it. A row belongs to the cell of the
 * centre that scores highest with its code. All local. */
#ifndef BL_NEIGHBOR_LEVEL_H
#define BL_NEIGHBOR_LEVEL_H

#include <math.h>

#include "neighbor/engine.h"

/* Lengths in steps. Floats only, so that ranks can take the largest of each. */
typedef struct bl_spread {
    float radius[BL_MAX_CELLS]; /* no member's code is farther from the centre */
    float error;                /* no member moved farther by rounding */
} bl_spread;

typedef struct bl_level {
    bl_frame frame;
    bool encloses; /* no member lies outside the frame */
    double length; /* of the longest member, in steps */
    int cells;     /* centres that follow each other are near each other */
    bl_tile_panel centres;
    float *gap; /* between centres: one row of centres.slots for each */
    bl_spread spread;
} bl_level;

/** The finest frame that encloses rows of this extent. */
bl_frame bl_frame_round(const double *origin, bl_extent extent, bl_code code, int width);

/** A frame that encloses the rows, of which there is at least one; its origin is in pool.
 * An int16 code gives way to the fine one where that rounds much less. */
bool bl_fit_frame(bl_engine *engine, bl_pool *pool, bl_rows rows, bl_code code, bl_frame *frame,
                  bl_extent *extent);

/** At most `cells` centres, by k-means on a sample of the rows, in pool. No cell is empty. With an
 * int16 code the result is the same on every CPU. */
bool bl_level_fit(bl_engine *engine, bl_pool *pool, bl_rows rows, bl_code code, int cells,
                  bl_level *level);

/** Encode a batch, and leave its scores with the centres and its cells in the engine. */
bl_picks bl_level_locate(bl_engine *engine, const bl_level *level, bl_rows batch);

/** Find the cell of each row, and copy the rows to out, cell by cell and keeping their order; first
 * gets cells + 1 offsets. Unless spread is NULL, it is widened to cover the rows. */
void bl_level_group(bl_engine *engine, const bl_level *level, bl_rows rows, bl_spread *spread,
                    uint8_t *cell, bl_row *out, int64_t *first);

/** A bound on a squared distance, widened by more than its float64 rounding. */
static inline double bl_safely_above(double squared)
{
    return squared * (1 + 1e-9);
}

/* A threshold that no score reaches. */
enum { BL_NO_SCORE = -BL_LOWEST_SCORE / 2 };

/** The lowest score, less half the query's squared length, of codes within radius. */
static inline int32_t bl_least_within(double radius)
{
    double half_squared = bl_safely_above(radius * radius) / 2;
    return -(int32_t)BL_MIN(half_squared, -(double)BL_LOWEST_SCORE);
}

/** For a row of the batch last encoded: every member within the squared distance `bound` has a code
 * within this many steps of the row's. Negative if there can be none. */
static inline double bl_level_radius(const bl_engine *engine, const bl_level *level, int row,
                                     double bound)
{
    double outside = level->encloses ? engine->codes.outside[row] : 0;
    double inside = bl_safely_above(bound) - outside * outside;
    if (inside < 0)
        return -1;
    double radius =
        sqrt(inside) / level->frame.step + engine->codes.error[row] + level->spread.error;
    return BL_MIN(radius, 4.0 * BL_INT16_RADIUS);
}

/** For a row of the batch last located: the cells that reach within `radius` of it. */
uint64_t bl_level_reach(const bl_engine *engine, const bl_level *level, int row, double radius);

/** The cells that may hold a better candidate, for each query. */
void bl_level_reach_all(bl_engine *engine, const bl_level *level, bl_rows queries, bl_lists lists,
                        uint64_t *reached);

/** The queries that reach a cell, copied to out. */
bl_rows bl_rows_reaching(bl_rows queries, const uint64_t *reached, int cell, bl_row *out);

#endif
