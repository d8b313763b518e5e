/* Writing resampled rows in the form of the input. All collective. */
#ifndef BL_IO_WRITE_ROWS_H
#define BL_IO_WRITE_ROWS_H

#include "io/write/write.h"

/* Which datasets and fields of the input go to the output. */
typedef struct bl_cargo bl_cargo;

/** Resolve the text of --carry (NULL for the default) and warn of datasets that are left out.
 * Call it before resampling, so that a mistake costs no time and the warning is in the summary.
 * The cargo lives in pool and borrows input; NULL on failure, as when destination would replace a
 * file that carry names. */
const bl_cargo *bl_choose_cargo(bl_context *ctx, bl_pool *pool, const bl_input *input,
                                const char *carry, const bl_destination *destination);

/** Collective. The output depends on carried datasets too, so add them to their files' digests.
 * This reads them whole. */
bool bl_digest_cargo(const bl_cargo *cargo);

/** Write the rows of result->plan in its order, and under /ballast its origin, parent, partner
 * and step and the result's array "restore_weight". The plan is in the standard layout, and its
 * parents and partners are row ids of the cargo's input. */
bool bl_write_rows(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                   const bl_cargo *cargo, const bl_result *result);

#endif
