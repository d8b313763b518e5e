/* A side file that ballast wrote must belong to the rows that it is read with. */
#ifndef BL_IO_READ_SIDE_FILES_H
#define BL_IO_READ_SIDE_FILES_H

#include "io/read/schema.h"

/** Collective. Compare the digests that new side files record with those of the input. Datasets
 * that the earlier job read and this one did not are read for the purpose. */
bool bl_check_side_files(bl_schema *schema);

#endif
