/* The group /ballast, which says how a file was made. The manual describes it. */
#ifndef BL_IO_WRITE_RECORD_H
#define BL_IO_WRITE_RECORD_H

#include "io/write/parts.h"

/** Local. Decorate an open part, or the index, and store its record, which covers all that the
 * file then holds. */
bool bl_put_record(const bl_output *output, hid_t file, int part, const bl_digest *digests);

#endif
