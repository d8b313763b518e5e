/* Where pruning leaves too many pairs, a sweep filters them all. A rank's rows share one frame, so
 * a query is encoded once, and the filter runs on long stretches. All local. */
#ifndef BL_NEIGHBOR_SWEEP_H
#define BL_NEIGHBOR_SWEEP_H

#include "neighbor/sketch.h"

typedef struct bl_sweep {
    bl_level level; /* without cells */
    /* Unless it is NULL, the filter takes sketches, and whole codes sift the pairs that pass. */
    const bl_sketch *sketch;

    bl_rows rows; /* the members; none until they are packed */
    bl_tile_panel panel;
    bl_codes whole;     /* only with a sketch */
    float sketch_error; /* no member's sketch moved farther by rounding */
} bl_sweep;

/* Some queries, and the members that they meet. */
typedef struct bl_meeting {
    bl_rows queries;
    bl_lists lists;
    int64_t from, to;      /* `from` begins a group of slots, and so does `to` unless it is last */
    bl_lists member_lists; /* if it has entries, the members take the queries as candidates too */
    bool own; /* the queries are the members from `from` on, and each pair is taken once */
} bl_meeting;

/* What a meeting would leave for its later steps. */
typedef struct bl_survivors {
    int64_t sifted, measured;
} bl_survivors;

/** Takes rows that the level's frame encloses as the members, in pool. Borrows them. */
bool bl_sweep_pack(bl_engine *engine, bl_pool *pool, bl_rows rows, bl_sweep *sweep);

/** Improves the lists. Each pair counts as this much work done. */
bool bl_sweep_meet(bl_engine *engine, const bl_sweep *sweep, bl_meeting meeting, double work);

/** Only counts. The queries are one batch at most. */
bl_survivors bl_sweep_try(bl_engine *engine, const bl_sweep *sweep, bl_rows queries,
                          bl_lists lists);

#endif
