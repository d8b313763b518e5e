/* Which ranks answer for which part of space. The ranks form a bounded number of teams, and all
 * build the same tree over a sample of the base. Its leaves are the regions, and each team gets a
 * run of them. A team of several ranks divides its part in the same way, out of the others' sight.
 */
#ifndef BL_NEIGHBOR_REGIONS_H
#define BL_NEIGHBOR_REGIONS_H

#include "neighbor/tree.h"
#include "neighbor/visits.h"

typedef struct bl_regions {
    bl_tree tree;
    int teams, own_team; /* as in comm/groups.h */
    int *owner;          /* the team of each region, ascending */
    int *host;           /* per team: the rank on which this one calls */
} bl_regions;

/* Rows in the order of their regions, in which identical ones keep their order. */
typedef struct bl_located {
    bl_rows rows;
    int64_t *in_team; /* how many go to each */
} bl_located;

/** Local. The most regions that one of so many ranks knows of, on all tiers together. */
double bl_regions_known(int ranks);

/** Collective. Deals out regions of about equal cost, in pool, and reorders both sets of rows. The
 * queries are a sample, and may be none; rows of the base that have a list count as queries too. If
 * no rank has a row of the base, the tree has no root. */
bool bl_regions_draw(bl_engine *engine, bl_pool *pool, bl_located *base, bl_located *queries,
                     bl_regions *regions);

/** Local. Reorders the queries, and adds a visit of each to the team that has its region. */
bool bl_regions_homes(bl_engine *engine, const bl_regions *regions, bl_rows queries,
                      bl_visits *visits);

/** Local. For `count` queries from `first` on, adds a visit to each team but `but` (or -1) that may
 * have a better candidate. */
bool bl_regions_reached(bl_engine *engine, const bl_regions *regions, int but, bl_rows queries,
                        int64_t first, int64_t count, bl_lists lists, bl_visits *visits);

#endif
