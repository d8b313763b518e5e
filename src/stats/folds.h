/* Which rows are held out. Every fit, test and comparison asks here, so that the rows of a unit
 * (units.h) always stay together. All collective; arrays are per row, in pool. */
#ifndef BL_STATS_FOLDS_H
#define BL_STATS_FOLDS_H

#include "stats/units.h"

enum { BL_MAX_FOLDS = 100, BL_BUCKETS = 256 };

/** Folds for one table, or for two whose units were found together. They hold equal shares of each
 * table, and of each class of a table with labels, as nearly as the units allow. */
bool bl_deal_folds(bl_context *ctx, bl_pool *pool, const bl_table *tables, int count, uint64_t seed,
                   int folds, uint8_t **fold);

/** The same for one table; NULL on failure. */
uint8_t *bl_folds_of(bl_context *ctx, bl_pool *pool, const bl_table *table, uint64_t seed,
                     int folds);

/** Buckets from 0 to BL_BUCKETS - 1. The rows below any bucket are that share of each table and
 * class; in a lone table with times they are instead that share of all rows, and the latest. */
bool bl_deal_buckets(bl_context *ctx, bl_pool *pool, const bl_table *tables, int count,
                     uint64_t seed, uint8_t **bucket);

#endif
