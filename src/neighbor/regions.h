/* Which rank answers for which part of space. Every rank builds the same tree over a sample of the
 * base; its leaves are the regions, and each rank gets a run of them. */
#ifndef BL_NEIGHBOR_REGIONS_H
#define BL_NEIGHBOR_REGIONS_H

#include "neighbor/tree.h"

typedef struct bl_regions {
    bl_tree tree;
    int *owner;      /* per region, ascending */
    int *base_home;  /* the rank of each row of the base */
    int *query_home; /* and of each query */
} bl_regions;

/* Queries that must call on other ranks. */
typedef struct bl_remote_query {
    int64_t query; /* its position */
    int rank;
} bl_remote_query;

typedef struct bl_remote_queries {
    bl_pool *pool;
    bl_remote_query *entries;
    int64_t count, capacity;
} bl_remote_queries;

/** Collective. Deals out regions of about equal cost, in pool. Orders both sets of rows by region,
 * which keeps identical rows in their order. queries may be empty on all ranks. */
bool bl_regions_draw(bl_engine *engine, bl_pool *pool, bl_rows base, bl_rows queries,
                     bl_regions *regions);

/** Local. Room for `more` entries. */
bool bl_reserve_remote_queries(bl_remote_queries *remote, int64_t more);

/** Local. For `count` queries from `first` on, adds an entry for each rank other than its home that
 * may have a better candidate. home is per query, or NULL for this rank. */
bool bl_regions_reached(bl_engine *engine, const bl_regions *regions, bl_rows queries,
                        const int *home, int64_t first, int64_t count, bl_lists lists,
                        bl_remote_queries *remote);

#endif
