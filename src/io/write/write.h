/* Writing a job's output: whole under its final name, or not at all. Collective. */
#ifndef BL_IO_WRITE_WRITE_H
#define BL_IO_WRITE_WRITE_H

#include "io/write/destination.h"
#include "table/result.h"

/** One dataset per array, named after it, and the record. Arrays are in the standard layout. */
bool bl_write_arrays(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                     const bl_array *arrays, int array_count);

#endif
