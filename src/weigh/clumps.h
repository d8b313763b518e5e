/* Groups of nearly equal rows that nobody named, such as one person's visits. */
#ifndef BL_WEIGH_CLUMPS_H
#define BL_WEIGH_CLUMPS_H

#include "table/table.h"

/** Collective. If the table has no fold keys and most of its rows lie in tight clumps, warns that
 * they may be groups, which --fold-by would keep together. A large table is judged by a sample, in
 * which small clumps do not show. */
bool bl_warn_of_clumps(bl_context *ctx, uint64_t seed, const bl_table *table);

#endif
