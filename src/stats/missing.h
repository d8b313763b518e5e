/* What a job does about NaN and infinity in the features: the option "missing". */
#ifndef BL_STATS_MISSING_H
#define BL_STATS_MISSING_H

#include "base/options.h"
#include "table/table.h"

typedef enum bl_missing {
    BL_MISSING_REFUSE,
    BL_MISSING_DROP,
    BL_MISSING_IMPUTE,
    BL_MISSING_KEEP /* for methods that take missing values */
} bl_missing;

/* A job lists the second if any of its methods takes missing values. */
extern const ballast_option bl_missing_option, bl_missing_or_keep_option;

/** Local. A method that can keep missing values does so by default. */
bl_missing bl_option_missing(bl_options *options, bool can_keep);

/** Collective. The table that a method should see, in pool; a plain view of table if nothing is
 * missing. Dropping leaves input_id pointing at the rows kept. Imputing puts in the column's mean
 * (without gross outliers, and rounded for integers) or its commonest category. Both warn with the
 * count. A streamed table cannot be imputed, and has no features once rows are dropped. */
bool bl_handle_missing(bl_context *ctx, bl_pool *pool, const bl_table *table, bl_missing policy,
                       bl_table *out);

/** Collective. Where two sides meet: bl_handle_missing for both. Both are filled with the source's
 * values and rounded to their common precision (precision.h), since values or precisions of their
 * own would read as a shift. Fails unless both have the same number of features, above 0. */
bool bl_handle_missing_sides(bl_context *ctx, bl_pool *pool, const bl_table *source,
                             const bl_table *target, bl_missing policy, bl_table *used_source,
                             bl_table *used_target);

/** Local. whole[row] = 1 where no value is missing. Returns the count of the other rows. */
int64_t bl_mark_whole_rows(const bl_context *ctx, const bl_table *table, uint8_t *whole);

/** Collective. The last step of bl_handle_missing, for a caller that has marked the rows itself and
 * found `broken` of them, more than 0, on all ranks. */
bool bl_refuse_missing(bl_context *ctx, const bl_table *table, const uint8_t *whole,
                       int64_t broken);
bool bl_drop_missing(bl_context *ctx, bl_pool *pool, const bl_table *table, const uint8_t *whole,
                     int64_t broken, bl_table *out);

/** Collective. What imputing puts in each column, in pool; NULL on failure. */
double *bl_imputed_values(bl_context *ctx, bl_pool *pool, const bl_table *table);

/** Local. A copy of table, in pool, with fill[column] in place of each missing value. */
bool bl_fill_missing(bl_pool *pool, const bl_table *table, const double *fill, bl_table *out);

/** Collective. Align per-row records of `used`, which bl_handle_missing made from the input table,
 * with that table. Dropped rows get the record `absent`. Returns records itself if no row was
 * dropped, else memory in pool; NULL on failure. */
void *bl_align_with_input(bl_context *ctx, bl_pool *pool, const bl_table *input,
                          const bl_table *used, void *records, size_t size, const void *absent);

#endif
