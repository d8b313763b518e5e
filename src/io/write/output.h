/* The machinery beneath every HDF5 output.
 *
 * An output is one file, or a folder of parts. Each part has an owner, the only rank that opens it
 * with HDF5: first to lay it out, and last to finish it. In between, every rank writes its rows
 * straight to their place in the file. Rows whose place is not known in advance, compressed or
 * variable-length ones, wait in a staging file until the owner stores them in order. Both kinds of
 * file are shared by the rules of pages.h. */
#ifndef BL_IO_WRITE_OUTPUT_H
#define BL_IO_WRITE_OUTPUT_H

#include "io/write/parts.h"
#include "table/result.h"

/** Collective. */
bool bl_write_output(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                     const bl_contents *contents);

/** Collective. bl_write_arrays, with a decorate as in bl_contents. */
bool bl_write_decorated_arrays(bl_context *ctx, const bl_destination *destination,
                               const bl_record *record, const bl_array *arrays, int array_count,
                               bl_decorator *decorate, const void *user);

#endif
