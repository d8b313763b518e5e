/* Which rows are held out. Every fit, test and comparison asks here, so that the rows of a unit
 * (units.h) always stay together. All collective; arrays are per row, in pool. */
#ifndef BL_STATS_FOLDS_H
#define BL_STATS_FOLDS_H

#include "stats/units.h"

enum { BL_MAX_FOLDS = 100, BL_LOTS = 256 };

/** Folds for one table, or for two whose units were found together. They hold equal shares of each
 * table, and of each class of a table with labels, as nearly as the units allow. */
bool bl_deal_folds(bl_context *ctx, bl_pool *pool, const bl_table *tables, int count, uint64_t seed,
                   int folds, uint8_t **fold);

/** The same for one table; NULL on failure. */
uint8_t *bl_folds_of(bl_context *ctx, bl_pool *pool, const bl_table *table, uint64_t seed,
                     int folds);

/** Lots from 0 to BL_LOTS - 1, such that the rows below any lot are that share of each table and
 * class. In a lone table with times they are instead that share of all rows, and the latest. */
bool bl_deal_lots(bl_context *ctx, bl_pool *pool, const bl_table *tables, int count, uint64_t seed,
                  uint8_t **lot);

#endif
