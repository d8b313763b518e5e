/* The group /ballast, which says how a file was made. The manual describes it. */
#ifndef BL_IO_WRITE_RECORD_H
#define BL_IO_WRITE_RECORD_H

#include "io/write/parts.h"

/** Local. A digest of the job's settings and inputs if they are too long for every part to repeat,
 * and otherwise zeros. */
bl_digest bl_digest_long_lists(const bl_output *output);

/** Whether this is the one file of a folder that has such lists. */
static inline bool bl_keeps_lists(int part, bool per_shard)
{
    return part == (per_shard ? 0 : BL_INDEX_PART);
}

/** Local. Decorate an open part, or the index, and store its record, which covers all that the
 * file then holds. */
bool bl_put_record(const bl_output *output, hid_t file, int part, const bl_digest *digests);

#endif
