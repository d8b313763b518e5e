/* Whether pruning or a sweep is quicker, and which sweep, judged by a few queries. All local. */
#ifndef BL_NEIGHBOR_SWEEP_PLAN_H
#define BL_NEIGHBOR_SWEEP_PLAN_H

#include "neighbor/index.h"

/** The cycles that a query took in a trial. */
double bl_pruning_cycles(const bl_engine *engine, const bl_index *index,
                         const bl_tree_trial *trial);

/** Chooses how the index's rows would best be swept by so many queries, in pool, and gives the
 * cycles that each would take. With `paired`, a query meets half of the rows, and serves them too.
 * It gives infinity without looking if no sweep could take less than to_beat. */
double bl_plan_sweep(bl_engine *engine, bl_pool *pool, const bl_index *index,
                     const bl_tree_trial *trial, double queries, bool paired, double to_beat,
                     bl_sweep *sweep);

#endif
