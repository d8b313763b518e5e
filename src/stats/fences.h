/* Where a column's bulk ends and its gross outliers, such as -999 or 1e12, begin. */
#ifndef BL_STATS_FENCES_H
#define BL_STATS_FENCES_H

#include "stats/sort.h"
#include "table/table.h"

/** Collective. Per column, the limits beyond which a value lies many times farther from the median
 * than the rest do, judged from a fixed sample of the pooled rows of table and other (which may be
 * NULL). They are infinite for a categorical column, and for one that hardly ever varies. */
bool bl_find_fences(bl_context *ctx, const bl_table *table, const bl_table *other, double *low,
                    double *high);

/** Local. The two fences of one sample, given as its count > 0 keys in ascending order. */
bool bl_fences_of_sample(bl_context *ctx, const bl_keyed *sorted, int count, double *low,
                         double *high);

#endif
