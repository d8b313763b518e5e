/* What the owner of a file does to it with HDF5. All local. digests has one entry per dataset. */
#ifndef BL_IO_WRITE_FILE_H
#define BL_IO_WRITE_FILE_H

#include "io/write/parts.h"

/** Create a part with its empty datasets, and its staging file, both at their full size. Note the
 * datasets' places in output->offsets. */
bool bl_lay_out_part(const bl_output *output, int part);

/** Store a part's staged rows, its attributes and its record, and flush it. */
bool bl_finish_part(const bl_output *output, int part, const bl_digest *digests);

/** Write index.h5, whose virtual datasets join those of all parts. */
bool bl_write_index(const bl_output *output, const bl_digest *digests);

#endif
