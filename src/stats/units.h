/* Independent units: the sets of rows that are held out together, and that errors count as one.
 *
 * A unit keeps together the rows of a given group, copies of a row, resampled rows and their
 * parent, and a run of a series. Tables made of some of the rows keep their units. */
#ifndef BL_STATS_UNITS_H
#define BL_STATS_UNITS_H

#include "stats/copies.h"

/** Collective, in place; new arrays are in pool. Makes one table, or a source and a target, ready
 * for learning and testing: splits counted rows (see bl_split_counts), finds the units, and tempers
 * the weights. Two tables number their units together, since they may share some. A table that is
 * ready keeps its rows and its units. */
bool bl_prepare_units(bl_context *ctx, bl_pool *pool, bl_table *tables, int count);

/** Collective, in place. The units alone, for a caller that keeps the rows and weights as they are.
 */
bool bl_find_row_units(bl_context *ctx, bl_pool *pool, bl_table *table);

/** Collective, in place; new weights are in pool. Where a handful of rows would outweigh all the
 * others of their class, cuts their weights down, and counts them in *cut. What is learned from
 * such rows is noise. */
bool bl_temper_weights(bl_context *ctx, bl_pool *pool, bl_table *table, int64_t *cut);

/** Collective. How many units have rows of each class, or without labels of the table; in pool, and
 * NULL on failure. */
int64_t *bl_count_units(bl_context *ctx, bl_pool *pool, const bl_table *table);

/** Collective. The length of runs of consecutive rows that are nearly independent of each other: 1
 * unless the table is a series. Rows that are merely sorted, by columns or by class, are none.
 * With `unalike`, runs grow until even neighbours cannot be told for such, as a test of where rows
 * came from needs; that may leave only a handful. */
bool bl_run_length(bl_context *ctx, const bl_table *table, bool unalike, int64_t *length);

#endif
