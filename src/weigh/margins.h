/* Margins: what is known of a population, one column at a time. */
#ifndef BL_WEIGH_MARGINS_H
#define BL_WEIGH_MARGINS_H

#include "table/cost.h"
#include "weigh/entropy.h"

typedef struct bl_level {
    const char *name;
    double value; /* in the column; NaN if none has that name */
    double share; /* of the rows that have a value */
} bl_level;

typedef struct bl_margin {
    int column;
    const char *name;
    int count; /* of the levels; 0 for a mean */
    bl_level *levels;
    double mean;
    double rest; /* the share of all other values together */
} bl_margin;

/* The same on every rank. */
typedef struct bl_margins {
    int count;
    bl_margin *each;
    bool of_target; /* then a value that is not listed is known to have no share */
} bl_margins;

/** Local, in pool. From a JSON list of [feature, level, share], as people give them. */
bool bl_parse_margins(bl_pool *pool, const bl_table *table, const char *text, bl_margins *margins);

/** Collective, in pool. A target's shares in the columns that are categorical on either side, and
 * its means in the others. */
bool bl_margins_of_target(bl_context *ctx, bl_pool *pool, const bl_table *source,
                          const bl_table *target, bl_margins *margins);

/** Local, in pool and never NULL. The column's name, or the level's that has this value. */
const char *bl_feature_name(bl_pool *pool, const bl_table *table, int column);
const char *bl_level_name(bl_pool *pool, const bl_column *column, double value);

typedef struct bl_margin_fit {
    double *factor; /* per row, with mean 1 under the prior weights */
    double max_gap;
    int steps;
} bl_margin_fit;

/** Collective; the factors are in pool. A margin holds among the rows that have a value in its
 * column. Fails, naming margins, if they cannot be met. Unless listing is NULL, it gains an object
 * for each share and mean. */
bool bl_meet_margins(bl_context *ctx, bl_pool *pool, const bl_table *table,
                     const bl_margins *margins, bl_bounds bounds, json_t *listing,
                     bl_margin_fit *fit);

/** Collective, in place. The least change to the factors of the source's rows that meets the
 * target's margins, and keeps the total weight. */
bool bl_balance_factors(bl_context *ctx, const bl_table *source, const bl_table *target,
                        double *factor, double *max_gap);

/** Local. What meeting margins takes for so many means, margins of shares, and levels in all of
 * those. */
bl_need bl_need_to_meet_margins(bl_rows_spread table, double means, double groups, double cells);

#endif
