/* Turning a plan into rows: the one place that knows how new values are computed.
 *
 * A continuous feature is parent + step * (partner - parent) in float64, rounded once to the stored
 * type. An integer feature moves by a whole number and stays between its two parents. A categorical
 * one is the parent's. The plan's explicit values come last, rounded and clamped to the stored
 * type. Missing values are imputed before all that, if the plan says so. Kept and copied rows stay
 * as they are. */
#ifndef BL_RESAMPLE_REALIZE_H
#define BL_RESAMPLE_REALIZE_H

#include "resample/plan.h"

/** Collective. The plan's rows as a table in pool, with their parents' labels, weights, fold keys
 * and passive marks. Parents and partners are row ids of table. out has no input_id and no shards,
 * and no values if table has none. */
bool bl_realize_table(bl_context *ctx, bl_pool *pool, const bl_plan *plan, const bl_table *table,
                      bl_table *out);

/** Collective. The features alone, into room for this rank's rows of the plan. They are in the
 * table's type, but float32 for bytes. */
bool bl_realize_values(bl_context *ctx, const bl_plan *plan, const bl_table *table, void *values);

/* Makes some or all of the features of a plan's rows, a band at a time. */
typedef struct bl_realizer bl_realizer;

/** Local. For the listed columns of table, in that order; NULL lists all. The realizer is in pool
 * and borrows plan and table; NULL on failure. */
const bl_realizer *bl_realizer_of(bl_pool *pool, const bl_plan *plan, const bl_table *table,
                                  const int *features, int count);

/** Collective. The features of count plan rows of this rank, from `row` on, in the table's type. */
bool bl_realize_rows(bl_context *ctx, const bl_realizer *realizer, int64_t row, int64_t count,
                     void *out);

/** Local. Whether interpolated rows move along the feature at this position of the list. */
bool bl_realizer_interpolates(const bl_realizer *realizer, int position);

/** Local. The integer rule for 64-bit values, which a table cannot hold beyond 2^53. Signed values
 * are passed and returned with their top bit flipped, so that they order as unsigned ones. */
uint64_t bl_interpolate_exactly(uint64_t parent, uint64_t partner, double step);

/** Collective. The continuous labels of the plan's rows, in pool; NULL if the table has none, and
 * on failure. */
const double *bl_realize_response(bl_pool *pool, const bl_plan *plan, const bl_table *table);

#endif
