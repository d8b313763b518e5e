/* The ways through a search. Each is collective, gives one list for each of its queries in pool,
 * at the queries' places, and may reorder and shorten the rows it is given. */
#ifndef BL_NEIGHBOR_STRATEGY_H
#define BL_NEIGHBOR_STRATEGY_H

#include "neighbor/engine.h"

/** The queries are the base's own rows, which point into table. */
bool bl_search_own_rows(bl_engine *engine, bl_pool *pool, const bl_table *table, bl_rows base,
                        bl_lists *lists);

/** Any queries. With small_base, every rank takes a copy of the base and nothing else moves. */
bool bl_search_other_rows(bl_engine *engine, bl_pool *pool, const bl_table *table, bl_rows base,
                          bool small_base, bl_rows queries, bl_lists *lists);

#endif
