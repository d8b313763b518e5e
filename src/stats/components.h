/* The connected components of a graph on the rows. */
#ifndef BL_STATS_COMPONENTS_H
#define BL_STATS_COMPONENTS_H

#include "comm/layout.h"

/** Collective, in place. root has the id of the first row in each row's component. Each link joins
 * two components, which it names by their roots; any rank may give it. Overwrites the links. */
bool bl_join_components(bl_context *ctx, bl_layout rows, int64_t *root, int64_t (*links)[2],
                        int64_t count);

#endif
