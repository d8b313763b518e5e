/* Whether rows that follow each other are alike, as in a time series. */
#ifndef BL_STATS_SERIES_H
#define BL_STATS_SERIES_H

#include "table/table.h"

/** Collective. The length of runs of consecutive rows that are nearly independent of each other: 1
 * unless the table is a series. Rows that are merely sorted, by columns or by class, are none.
 * With `unalike`, runs grow until even neighbours cannot be told for such, as a test of where rows
 * came from needs; that may leave only a handful. */
bool bl_run_length(bl_context *ctx, const bl_table *table, bool unalike, int64_t *length);

#endif
