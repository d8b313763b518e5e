/* What a resampled output takes from its input. */
#ifndef BL_IO_WRITE_CARRIED_H
#define BL_IO_WRITE_CARRIED_H

#include "base/texts.h"
#include "io/read/schema.h"
#include "io/write/destination.h"

typedef struct bl_carried_dataset {
    const bl_dataset *dataset;
    bool *wanted;     /* per field; all the fields of one member of a compound go together */
    const char *path; /* in the output */
} bl_carried_dataset;

typedef struct bl_carried {
    const bl_input *input;
    bl_carried_dataset *each;
    int count;
    bl_texts legends;  /* datasets that do not depend on the rows, and are copied as they are */
    bl_texts left_out; /* datasets, and fields as PATH:FIELD */
    const char *record_home; /* see bl_record_home */
} bl_carried;

/** Collective. Resolve the text of --carry (NULL for the default) and warn of datasets that are
 * left out. Call it before resampling, so that a mistake costs no time and the warning is in the
 * summary. The choice lives in pool and borrows input; NULL on failure, as when destination would
 * replace a file that carry names. */
const bl_carried *bl_choose_carried(bl_context *ctx, bl_pool *pool, const bl_input *input,
                                    const char *carry, const bl_destination *destination);

/** Collective. The output depends on carried datasets too, so add them to their files' digests.
 * This reads them whole. */
bool bl_digest_carried(const bl_carried *carried);

/** Local. The position, in a compound type, of the member that holds the byte at offset. */
unsigned bl_member_at(hid_t type, size_t offset);

#endif
