/* Weights as frequencies: how many rows they stand for, and rows drawn in proportion to them. All
 * collective. */
#ifndef BL_STATS_FREQUENCY_H
#define BL_STATS_FREQUENCY_H

#include "base/random.h"
#include "table/table.h"

/** Whether the table has weights that can be counts: whole numbers, none below 0. A failure
 * shows in the context. */
bool bl_weights_are_counts(bl_context *ctx, const bl_table *table);

/** The rows of weight other than 0, in pool; a view of table if that is all of them. */
bool bl_without_weightless_rows(bl_context *ctx, bl_pool *pool, const bl_table *table,
                                bl_table *out);

/** How often each row comes up in a stratified draw, in pool; NULL on failure. The weights are not
 * negative. A row's count has the exact expectation, and is within 2 of it. */
int64_t *bl_count_draws(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_stream stream,
                        int64_t draws);

/** Each row's id as often as it was drawn, in the standard layout and in pool; NULL on failure. */
int64_t *bl_list_draws(bl_context *ctx, bl_pool *pool, bl_layout rows, const int64_t *times,
                       bl_layout *layout);

/** Such a draw as a shuffled table without weights, in pool. One rank may have to list all draws,
 * so their number must be bounded. */
bool bl_draw_by_weight(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_stream stream,
                       int64_t draws, bl_table *out);

/** The sum of prior weights per class, in pool; NULL on failure. */
double *bl_class_weights(bl_context *ctx, bl_pool *pool, const bl_table *table);

#endif
