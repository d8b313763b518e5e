/* The values of the features, on their way from the files to the table. */
#ifndef BL_IO_VALUES_H
#define BL_IO_VALUES_H

#include "io/scan.h"

/** Local. Allocate table->values, and write at most one tap for each feature. What only the taps
 * need is in scratch. Returns their count, or -1. */
int64_t bl_feature_taps(const bl_schema *schema, bl_pool *scratch, bl_table *table, bl_tap *taps);

/** Collective, once the taps were fed. Turn texts into codes, and give categories the codes that
 * they have in match, which may be NULL. */
bool bl_finish_features(const bl_schema *schema, const bl_tap *taps, int64_t tap_count,
                        const bl_table *match, bl_table *table);

#endif
