/* Margins as constraints on a table's rows. */
#ifndef BL_WEIGH_MARGIN_CELLS_H
#define BL_WEIGH_MARGIN_CELLS_H

#include "weigh/margins.h"

/* A margin of shares has a cell for each of its levels, and then these. */
enum { BL_OTHER_CELL, BL_MISSING_CELL, BL_EXTRA_CELLS };

/* What the rows of weight other than 0 hold in a margin's column. */
typedef struct bl_margin_rows {
    int first;              /* the margin's first constraint */
    int64_t missing, other; /* rows without a value, and with one that is not listed */
    double least, most;     /* of all values for a mean, and of those not listed for shares */
} bl_margin_rows;

/** Collective, in pool. Fills in the constraints, but for what they want, and gives an entry for
 * each margin; NULL on failure. Without any margin of shares, all rows are one cell. */
bl_margin_rows *bl_place_rows(bl_context *ctx, bl_pool *pool, const bl_table *table,
                              const bl_margins *margins, bl_constraints *constraints);

#endif
