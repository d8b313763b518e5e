/* Independent pieces of work on the same rows, such as the folds of a learner.
 *
 * Where the ranks outnumber what the rows can feed, they form groups. Each group gets a copy of the
 * rows and runs some of the subjobs, and then all ranks get all results. Results, warnings,
 * failures and checkpoints are those of running the subjobs in order on all ranks. */
#ifndef BL_TABLE_SUBJOBS_H
#define BL_TABLE_SUBJOBS_H

#include "table/group_copy.h"
#include "table/state.h"

enum { BL_MAX_SUBJOB_TABLES = 2 };

/* The most for a rank's part of a copy, with what a subjob makes of it. */
enum { BL_SUBJOB_BYTES = 128000000 };

/* There are setups x steps subjobs, in the order of their setups and then of their steps. The
 * functions are collective among the ranks that ctx stands for when they are called. */
typedef struct bl_subjobs {
    bl_marked_table rows[BL_MAX_SUBJOB_TABLES];
    int tables;
    int setups, steps;

    void *user;
    /** Makes what the steps of a setup share, in a pool that lasts until the next call. It may be
     * called many times for a setup, or never, so it must open no checkpoint loop. */
    bool (*prepare)(void *user, bl_pool *pool, const bl_marked_table *rows, int setup);
    /** Leaves a result that is the same on every rank, and that nothing in that pool is part of. */
    bool (*run)(void *user, int setup, int step);
    /** Local. Names that result, for checkpoints and for the other groups. */
    void (*describe)(bl_state *state, void *user, int setup, int step);
    /** Local; may be NULL. Called on every rank, outside the groups, as each result arrives. */
    bool (*collect)(void *user, int setup, int step);

    /* These only decide how the work is spread, and are the same on every rank. */
    bool steps_differ;    /* in length, more than setups do */
    int most_groups;      /* 0 for one per subjob */
    double row_bytes;     /* that a subjob allocates for each row */
    double doubling_rows; /* twice the ranks add as much talk to a subjob as these rows do work */
} bl_subjobs;

/** Collective. The time goes to the present phase, whichever the subjobs name. Each subjob reports
 * its own progress, of which the caller hears as a part of this rank's whole share. */
bool bl_run_subjobs(bl_context *ctx, const bl_subjobs *subjobs);

/* How the subjobs are spread. */
typedef struct bl_subjob_plan {
    int groups;
    int left_over; /* subjobs that fill no round of the groups, and are run by all ranks after */
} bl_subjob_plan;

/** Local. The quickest plan in which a group's rank needs at most `room` bytes. */
bl_subjob_plan bl_plan_subjobs(const bl_subjobs *subjobs, int ranks, double room);

#endif
