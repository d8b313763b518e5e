/* Turning a plan into rows: the one place that knows how new values are computed.
 *
 * A continuous feature is parent + step * (partner - parent) in float64, rounded once to the stored
 * type. An integer feature moves by a whole number and stays between its two parents. A categorical
 * one is the parent's. The plan's explicit values come last, rounded and clamped to the stored
 * type. Missing values are imputed before all that, if the plan says so. */
#ifndef BL_RESAMPLE_REALIZE_H
#define BL_RESAMPLE_REALIZE_H

#include "resample/plan.h"

/** Collective. The plan's rows as a table in pool, with their parents' labels, weights, fold keys
 * and passive marks. Parents and partners are row ids of table. out has no input_id and no shards,
 * and no values if table has none. */
bool bl_realize_table(bl_context *ctx, bl_pool *pool, const bl_plan *plan, const bl_table *table,
                      bl_table *out);

#endif
