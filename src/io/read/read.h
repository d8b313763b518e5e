/* Reading a table from HDF5 shards, each rank its own rows. */
#ifndef BL_IO_READ_READ_H
#define BL_IO_READ_READ_H

#include "io/read/input.h"

/** Collective. Everything in input lives in pool. */
bool bl_read_input(bl_context *ctx, bl_pool *pool, const bl_read_request *request, bl_input *input);

#endif
