/* Column statistics. */
#ifndef BL_STATS_MOMENTS_H
#define BL_STATS_MOMENTS_H

#include "table/table.h"

/* One entry per column, over its finite values without its gross outliers: those beyond its fences
 * (fences.h), if they would widen its sd by more than a quarter. A column with min == max has that
 * mean and an sd of exactly 0; one with no finite value is all 0. */
typedef struct bl_moments {
    double *mean, *sd; /* sd has the divisor n */
    double *min, *max;
    double *inverse_sd; /* the factor that standardises; 0 for a constant column */
    double *low, *high; /* the fences, in a column with gross outliers; else infinite */
} bl_moments;

static inline bool bl_is_gross(const bl_moments *moments, int column, double value)
{
    return value < moments->low[column] || value > moments->high[column];
}

/** Local. Whether any value of the row is a gross outlier. */
bool bl_has_gross_value(const bl_moments *moments, const bl_table *table, int64_t row);

/** Local. The block of rows that starts at `row`, with NaN in place of gross outliers unless fences
 * is NULL. With fences, and for a table of bytes, it is a copy in `work`, which has room for it. */
bl_cells bl_fenced_block(const bl_table *table, int64_t row, const bl_moments *fences,
                         double *work);

/** Collective. Whether every finite value is a whole number. A failure shows in the context. */
bool bl_all_whole(bl_context *ctx, const bl_table *table);

/* What bl_moments_of takes for each column of a wide table: a block, and the fences' sample. */
enum { BL_MOMENTS_COLUMN_BYTES = 4000 };

/** Collective. Unweighted moments of the pooled rows of table and other (which
 * may be NULL). The arrays are in pool. */
bool bl_moments_of(bl_context *ctx, bl_pool *pool, const bl_table *table, const bl_table *other,
                   bl_moments *moments);

#endif
