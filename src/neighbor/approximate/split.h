/* k-means among a few thousand codes on one rank, in integers. */
#ifndef BL_NEIGHBOR_APPROXIMATE_SPLIT_H
#define BL_NEIGHBOR_APPROXIMATE_SPLIT_H

#include "neighbor/approximate/cells.h"

/** Local. Starts from the first codes, and packs the centres, at most BL_CELL_SLOTS, into groups.
 */
bool bl_split_codes(bl_context *ctx, bl_code_format format, const uint32_t *const *codes,
                    int64_t count, int centres, int64_t first_label, int32_t *groups);

#endif
