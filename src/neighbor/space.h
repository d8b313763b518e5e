/* Metrics, and the way from tables to what the distance kernels take. Functions are local unless
 * stated, and put their results in pool. */
#ifndef BL_NEIGHBOR_SPACE_H
#define BL_NEIGHBOR_SPACE_H

#include "base/options.h"
#include "kernel/distance.h"
#include "neighbor/goal.h"
#include "table/points.h"

/* The squared distance adds ((a - b) * scale)^2 per continuous column, and `mismatch` for each
 * categorical column that differs. */
typedef struct bl_metric {
    const double *scale; /* per column; NULL means 1 */
    double mismatch;
} bl_metric;

/* Lets searches that differ only in their queries prepare their base once. */
typedef struct bl_kept_base {
    bl_pool *pool;
    struct bl_base *base; /* NULL until a search has left one */
} bl_kept_base;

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
    bool one_more;      /* find k + 1, if there are that many */
    bl_kept_base *kept; /* may be NULL */
    /* NULL for an exact search. An approximate list depends on all the queries, so with a goal the
     * way that they are cut into searches must not depend on the ranks. */
    bl_goal *goal;
    /* Unless it is NULL, this is a search for links within one table, and this has an id for each
     * row's group. A list then names the groups of any k rows that lie within the radius and in
     * another group than the query, with -1 for each that is lacking. It has no distances. */
    const int64_t *group;
    double radius;
} bl_search;

extern const ballast_option bl_scale_option;

/** True for "standard". */
bool bl_option_standardize(bl_options *options);

/** Collective. The usual metric over the pooled rows of table and other (which may be NULL), in
 * pool: continuous columns standardised or left alone, and a mismatch of 1. */
bool bl_metric_for(bl_context *ctx, bl_pool *pool, const bl_table *table, const bl_table *other,
                   bool standardize, bl_metric *metric);

bool bl_space_of(bl_pool *pool, const bl_table *table, bl_metric metric, bl_space *space);

/** Each row points into the table, which must hold floats, and has its position among the points as
 * its place. */
bool bl_rows_of(bl_pool *pool, bl_points points, bl_rows *rows);

/** The bits of an id in the base. Those above them may carry the hash that orders ties. */
static inline int bl_id_bits(const bl_search *search)
{
    return 64 - __builtin_clzll((uint64_t)search->base.table->rows.total | 1);
}

/** The id of a row of the base, as lists order it. */
int64_t bl_id_with_tie(const bl_search *search, int64_t id, const void *values);

/** Collective. Extends a checkpoint's key by the search's metric and base, and perhaps its queries.
 */
bool bl_hash_search(bl_context *ctx, const bl_search *search, const bl_space *space,
                    bool with_queries, uint64_t *key);

static inline size_t bl_space_row_bytes(const bl_space *space, bool single)
{
    return (size_t)space->columns * (single ? sizeof(float) : sizeof(double));
}

/** Fails if a row is so large that squared distances from it could overflow. */
bool bl_check_magnitudes(bl_context *ctx, const bl_space *space, const bl_table *table,
                         bl_rows rows);

#endif
