/* Saving and resuming long work.
 *
 * A job is deterministic, so a resumed one replays it from the start. Each long loop is a unit,
 * known by its place in the run, which first loads the state that it last saved:
 *
 *     BL_UNIT(unit);
 *     if (!bl_unit_open(ctx, &unit, "name", describe, &loop))
 *         return false;
 *     while (!is_done(&loop))
 *         if (!run_round(&loop) || !bl_unit_pause(&unit))
 *             return false;
 *     return bl_unit_finish(&unit);
 *
 * Units may nest. Which ones a job opens, and in what order, must not depend on the rank count or
 * the kernels. Functions are collective unless marked, and do nothing without ctx->store. */
#ifndef BL_CORE_CHECKPOINT_H
#define BL_CORE_CHECKPOINT_H

#include "core/state.h"

/* Where states are kept. The last two members start from zero, and are the units' own. */
typedef struct bl_store {
    bool (*save)(bl_context *ctx, uint64_t key, const bl_snapshot *snapshot);
    /** In pool, with arrays in the standard layout. Leaves snapshot alone if there is none. */
    bool (*load)(bl_context *ctx, bl_pool *pool, uint64_t key, bl_snapshot *snapshot);
    double interval; /* seconds between saves */
    double patience; /* seconds that a stop waits for the end of a round */

    struct bl_unit *innermost;
    int64_t outermost_units;
} bl_store;

typedef struct bl_unit {
    bl_context *ctx; /* NULL unless it is open with a store */
    bl_describe_fn *describe;
    void *user;
    uint64_t key;
    struct bl_unit *outer;
    int64_t inner_units;
    size_t earlier_warnings;
    double paused_at, saved_at, saving_took;
} bl_unit;

/** Local. */
void bl_unit_close(bl_unit *unit);

/** Declare `bl_unit name`, closed when the enclosing block is left. */
#define BL_UNIT(name) __attribute__((cleanup(bl_unit_close))) bl_unit name = {0}

/** describe(state, user) names all that the rounds change. It is called here if there is a state
 * to load, and later to save one. Warnings given since the opening are kept too. */
bool bl_unit_open(bl_context *ctx, bl_unit *unit, const char *name, bl_describe_fn *describe,
                  void *user);

/** The same for a unit known by a hash of all its inputs, which takes no place in the order. */
bool bl_unit_open_keyed(bl_context *ctx, bl_unit *unit, uint64_t key, bl_describe_fn *describe,
                        void *user);

/** Between rounds. Saves if it is time to, or if the job must stop; then it returns false. */
bool bl_unit_pause(bl_unit *unit);

/** After the last round. Saves unless doing the work again would take next to no time. */
bool bl_unit_finish(bl_unit *unit);

/** Local. True if the next pause will save. */
bool bl_unit_due(const bl_unit *unit);

#endif
