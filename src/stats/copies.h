/* Rows with identical features. They are either copies of one row, which add nothing to it, or
 * independent draws of a common value, as where all columns are discrete. */
#ifndef BL_STATS_COPIES_H
#define BL_STATS_COPIES_H

#include "table/table.h"

enum { BL_MAX_TABLES = 2 };

/** Collective, for one table, or a source and a target. *keys gets a key for each row of one table
 * and then the other, which copies share; in pool. It gets NULL if there are no copies. */
bool bl_find_copies(bl_context *ctx, bl_pool *pool, const bl_table *tables, int count,
                    const uint64_t **keys);

/** Collective, in place. Where a table has distinct rows and its weights are counts, a row with a
 * common value becomes as many rows as it counts, which folds can then share. Beyond a bound they
 * become fewer, heavier rows. input_id says which row each came from; split[t] whether table t
 * changed. */
bool bl_split_counts(bl_context *ctx, bl_pool *pool, bl_table *tables, int count, bool *split);

/** Collective. For a table without input ids that had the layout `rows` before bl_split_counts made
 * `split` of it: each row's mean of values over its pieces. That is values itself if nothing was
 * split, else in pool; NULL on failure. */
double *bl_join_counts(bl_context *ctx, bl_pool *pool, const bl_table *split, bl_layout rows,
                       double *values);

#endif
