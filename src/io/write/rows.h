/* Writing resampled rows in the form of the input. All collective. */
#ifndef BL_IO_WRITE_ROWS_H
#define BL_IO_WRITE_ROWS_H

#include "io/write/carried.h"
#include "table/result.h"

/** Write the rows of result->plan in its order, and under /ballast its origin, parent, partner
 * and step and the result's array "restore_weight". The plan is in the standard layout, and its
 * parents and partners are row ids of the input. */
bool bl_write_rows(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                   const bl_carried *carried, const bl_result *result);

#endif
