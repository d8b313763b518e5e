/* Rows that were stored at different precisions, brought to the coarser one. Otherwise 0.1 as a
 * float32 and 0.1 as a float64 are two values, and a learner tells the rows apart by them. */
#ifndef BL_TABLE_PRECISION_H
#define BL_TABLE_PRECISION_H

#include "table/table.h"

/** Local. The nearest float of 16 or 32 bits. Any other width, or a value beyond the width's range,
 * gives the value itself. */
double bl_round_to_width(double value, int bits);

/** Local. Where value stands among ascending levels if it is a fraction stored at another width
 * than its level, else -1. `above` is the position of the first level above it. */
int bl_level_of_other_width(const double *levels, int count, int above, double value);

/* Per column, a width of 16, 32 or 64 bits. */
typedef struct bl_precision {
    uint8_t *bits;
    bool finer[2]; /* whether each table has values that those widths do not hold */
} bl_precision;

/** Collective. The coarser width of each column in two tables that hold their values, in pool. A
 * table has the width of its stored type, or less if its values show that they were rounded to
 * less and then widened. */
bool bl_common_precision(bl_context *ctx, bl_pool *pool, const bl_table *const tables[2],
                         bl_precision *common);

/** Local. Round values, which are laid out as the table's, in place. */
void bl_round_rows(const bl_table *table, const uint8_t *bits, void *values);

#endif
