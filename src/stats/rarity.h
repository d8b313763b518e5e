/* How rare the values of a continuous label are: a Gaussian kernel density on a grid, under the
 * rows' prior weights, with Silverman's bandwidth. Gross outliers lie off the grid. */
#ifndef BL_STATS_RARITY_H
#define BL_STATS_RARITY_H

#include "table/table.h"

enum { BL_RARITY_POINTS = 1024 };

/* No label counts as more than so many times rarer than the commonest, or a few stray rows would
 * take all the weight. */
enum { BL_MOST_RARITY = 100 };

typedef struct bl_rarity {
    double low, high, bandwidth;
    double density[BL_RARITY_POINTS]; /* from low to high; the peak is 1 */
} bl_rarity;

/** Collective. Fails if the label is constant. */
bool bl_rarity_of(bl_context *ctx, const bl_table *table, bl_rarity *rarity);

/** Local. Where a label lies, from 0 to BL_RARITY_POINTS - 1; at an end if it is off the grid. */
double bl_rarity_position(const bl_rarity *rarity, double label);

/** Local. The peak density over that at a label, from 1 to BL_MOST_RARITY. */
double bl_rarity_at(const bl_rarity *rarity, double label);

#endif
