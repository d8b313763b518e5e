/* Exact distributed nearest neighbours, ordered by (squared distance in float64, row id). */
#ifndef BL_NEIGHBOR_SEARCH_H
#define BL_NEIGHBOR_SEARCH_H

#include "core/options.h"
#include "core/points.h"

enum { BL_MAX_NEIGHBORS = 1 << 16 };

/* The squared distance adds ((a - b) * scale)^2 per continuous column, and `mismatch` for each
 * categorical column that differs. */
typedef struct bl_metric {
    const double *scale; /* per column; NULL means 1 */
    double mismatch;
} bl_metric;

typedef struct bl_search {
    bl_points base;
    bl_points queries; /* with the same table pointer, a row is left out of its own list */
    bl_metric metric;
    int k;         /* every query must have this many candidates */
    bool farthest; /* the k farthest instead, farthest first */
    bool silent;   /* the caller reports progress and saves it itself */
    /* Unless it is 0, different rows at one distance are ordered by a hash of their values under
     * this key, so that only identical ones are ordered by id. */
    uint64_t tie_key;
} bl_search;

/* k entries for each of this rank's queries, in the queries' order. */
typedef struct bl_neighbors {
    int64_t count;
    int k;
    int64_t *id;
    double *squared_distance;
} bl_neighbors;

/** Collective. The lists are in pool. */
bool bl_find_neighbors(bl_context *ctx, bl_pool *pool, const bl_search *search,
                       bl_neighbors *found);

/** Collective. The label in table, the search's base, of each entry of found, in pool; NULL on
 * failure. */
int32_t *bl_neighbor_labels(bl_context *ctx, bl_pool *pool, const bl_table *table,
                            const bl_neighbors *found);

/** Local. The option "scale": true for "standard", the default. */
bool bl_option_standardize(bl_options *options);

/** Collective. The usual metric over the pooled rows of table and other (which may be NULL), in
 * pool: continuous columns standardised or left alone, and a mismatch of 1. */
bool bl_metric_for(bl_context *ctx, bl_pool *pool, const bl_table *table, const bl_table *other,
                   bool standardize, bl_metric *metric);

#endif
