/* Saving and resuming long work.
 *
 * A job is deterministic, so a resumed one replays it from the start. Each long loop is known by
 * its place in the run, and first loads the state that it last saved:
 *
 *     BL_LOOP(loop);
 *     if (!bl_loop_open(ctx, &loop, "name", describe, &work))
 *         return false;
 *     while (!is_done(&work))
 *         if (!run_round(&work) || !bl_loop_pause(&loop))
 *             return false;
 *     return bl_loop_finish(&loop);
 *
 * Loops may nest. Which ones a job opens, and in what order, must not depend on the rank count or
 * the kernels. Functions are collective unless marked, and do nothing without ctx->store. */
#ifndef BL_TABLE_CHECKPOINT_H
#define BL_TABLE_CHECKPOINT_H

#include "table/state.h"

/* Where states are kept. The last two members start from zero, and are the loops' own. */
typedef struct bl_store {
    bool (*save)(bl_context *ctx, uint64_t key, const bl_snapshot *snapshot);
    /** In pool, with arrays in the standard layout. Leaves snapshot alone if there is none. */
    bool (*load)(bl_context *ctx, bl_pool *pool, uint64_t key, bl_snapshot *snapshot);
    bool (*pool_tallies)(bl_context *ctx);
    double interval; /* seconds between saves */
    double patience; /* seconds that a stop waits for the end of a round */

    struct bl_loop *innermost;
    int64_t outermost_loops;
} bl_store;

/* How the jobs in memory of a context get their store; see ballast_context_set_checkpoint. */
typedef struct bl_checkpoint_request {
    /** Sets ctx->store, in pool, for the job of these settings and this hash of its inputs. */
    bool (*open)(bl_pool *pool, const json_t *settings, uint64_t inputs);
    void (*close)(bl_context *ctx);
    double interval;
    char folder[];
} bl_checkpoint_request;

typedef struct bl_loop {
    bl_context *ctx; /* NULL unless it is open with a store */
    bl_describe_fn *describe;
    void *user;
    uint64_t key;
    struct bl_loop *outer;
    int64_t inner_loops;
    size_t earlier_warnings;
    double paused_at, saved_at, saving_took;
} bl_loop;

/** Local. */
void bl_loop_close(bl_loop *loop);

/** Declare `bl_loop name`, closed when the enclosing block is left. */
#define BL_LOOP(name) __attribute__((cleanup(bl_loop_close))) bl_loop name = {0}

/** describe(state, user) names all that the rounds change. It is called here if there is a state
 * to load, and later to save one. Warnings given since the opening are kept too. */
bool bl_loop_open(bl_context *ctx, bl_loop *loop, const char *name, bl_describe_fn *describe,
                  void *user);

/** The same for a loop known by a hash of all its inputs, which takes no place in the order. */
bool bl_loop_open_keyed(bl_context *ctx, bl_loop *loop, uint64_t key, bl_describe_fn *describe,
                        void *user);

/** Local. Takes the next place in the order, for loops whose keys are made from the one returned.
 */
uint64_t bl_loop_place(bl_context *ctx, const char *name);

/** After groups of ranks have used the store apart: lets rank 0 tell of what they found there. */
bool bl_pool_store_tallies(bl_context *ctx);

/** Between rounds. Saves if it is time to, or if the job must stop; then it returns false. */
bool bl_loop_pause(bl_loop *loop);

/** After the last round. Saves unless doing the work again would take next to no time. */
bool bl_loop_finish(bl_loop *loop);

/** Local. True if the next pause will save. */
bool bl_loop_due(const bl_loop *loop);

#endif
