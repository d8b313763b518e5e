/* Seeded samples of a table's rows, for work that needs only some of them. */
#ifndef BL_STATS_SAMPLE_H
#define BL_STATS_SAMPLE_H

#include "base/random.h"
#include "stats/sort.h"
#include "table/table.h"

/** Collective. About `rows` rows, in pool, that stand for the whole table; the table itself if it
 * has no more. A row's chance goes with the size of its weight, times its class's boost unless that
 * is NULL, and its new weight makes up for it: the mean weight is scaled as the rows are. So the
 * few rows that may carry most of the weight are not lost. *ids, if asked for, gets the ids of this
 * rank's rows of the sample, or NULL for the table itself. */
bool bl_sample_by_weight(bl_context *ctx, bl_pool *pool, const bl_table *table, uint64_t seed,
                         int64_t rows, const double *boost, bl_table *out, const int64_t **ids);

/** Collective. The features of the rows with these ids, which are the same on every rank, as a
 * table that every rank holds whole; in pool. NULL ids, from a failed allocation, give false. */
bool bl_share_rows(bl_pool *pool, const bl_table *table, const int64_t *ids, int64_t rows,
                   bl_table *out);

/** Collective. The features of at most `rows` seeded rows, as a table that every rank holds whole;
 * in pool. If those are all the rows, they keep their order. */
bool bl_share_sample(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_stream stream,
                     int64_t rows, bl_table *out);

/** Local. The finite values of a column of some shared tables, in order; `sorted` has room for all
 * their rows. Returns their number, or -1 on failure. */
int64_t bl_sort_shared_column(bl_context *ctx, const bl_table *tables, int count, int column,
                              bl_keyed *sorted);

#endif
