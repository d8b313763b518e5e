/* Replicas of a weighing job: the job redone on resampled units of all its inputs, so that the
 * scatter of a weighted statistic over the replicas is its error, that of the fit included.
 *
 * A unit that is drawn k times has its prior weights multiplied by k, so no row moves. A job gets
 * replicas by listing bl_replicas_option: it is then run again for each, and its "weight" is kept.
 * One that can skip its checks, or share work, calls bl_publish_replicas itself. Collective unless
 * marked local. */
#ifndef BL_WEIGH_REPLICAS_H
#define BL_WEIGH_REPLICAS_H

#include "stats/copies.h"
#include "table/job.h"

extern const ballast_option bl_replicas_option;

/** Local. 0 if none are asked for. */
int bl_option_replicas(bl_options *options);

/* The rows of one table as they are drawn. Rows with equal keys are drawn together. */
typedef struct bl_drawn_rows {
    bl_table table;
    const uint64_t *key;  /* per row */
    const double *counts; /* its weights if they count rows, which are drawn one by one; or NULL */
} bl_drawn_rows;

typedef struct bl_replicas {
    int count, tables;
    uint64_t seed;
    bl_drawn_rows rows[BL_MAX_TABLES];
} bl_replicas;

/** Local, in pool. For tables that bl_prepare_units has made ready together; split[t] says whether
 * it found counts in table t. */
bool bl_plan_replicas(bl_pool *pool, bl_options *options, const bl_table *tables, int count,
                      const bool *split, bl_replicas *replicas);

/** Local. How often a replica draws `count` rows of a table from `row` on, over how often they are
 * there. The first attempt gives Poisson numbers, and later ones exponential numbers, which have
 * the same mean and variance but leave no row out. */
void bl_draw_rows(const bl_drawn_rows *rows, int replica, int attempt, int64_t row, int64_t count,
                  double *times);

typedef struct bl_replica {
    int index, attempt;
    uint64_t seed;                      /* for the job's own random choices */
    bl_table tables[BL_MAX_TABLES];     /* with their weights multiplied */
    const double *times[BL_MAX_TABLES]; /* per row: by what */
} bl_replica;

/** Local, in pool. */
bool bl_draw_replica(bl_pool *pool, const bl_replicas *replicas, int index, int attempt,
                     bl_replica *replica);

/** Gives a weight for each row of the result's table, in pool; NULL on failure. */
typedef const double *bl_reweigh_fn(void *user, bl_pool *pool, const bl_replica *replica);

/** Adds "replica_weight" to the result. A replica that its data defeats is drawn again. */
bool bl_publish_replicas(const bl_replicas *replicas, bl_reweigh_fn *reweigh, void *user,
                         bl_result *result);

/** For a bl_reweigh_fn: its weights from a factor for each row of the replica's first table, whose
 * input ids, if it has any, are rows of `used`. That and input are as in bl_publish_weights. */
const double *bl_replica_weights(bl_pool *pool, const bl_replica *replica, const bl_table *input,
                                 const bl_table *used, const double *factor, bool to_mean_one);

/** Runs a job, and then again for each replica that it was asked for and did not give. */
bool bl_run_with_replicas(const bl_job *job, const ballast_inputs *inputs, bl_options *options,
                          bl_result *result);

/** Local. A job's cost with its replicas. */
void bl_size_with_replicas(const bl_job *job, bl_sizing *sizing);

#endif
