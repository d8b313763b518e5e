/* The job `neighbors`. */
#ifndef BL_NEIGHBOR_NEIGHBORS_H
#define BL_NEIGHBOR_NEIGHBORS_H

#include "base/options.h"
#include "table/result.h"
#include "table/table.h"

/** Local. The option "k". */
int bl_option_neighbor_count(bl_options *options);

/** Collective. Arrays "index" and "distance", with a row for each row of query, or of table if
 * query is NULL. A row dropped for missing values gets -1 and NaN. */
bool bl_list_neighbors(bl_context *ctx, const bl_table *table, const bl_table *query,
                       bl_options *options, bl_result *result);

#endif
