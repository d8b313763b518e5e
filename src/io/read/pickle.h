/* The lists that PyTables keeps in attributes, as Python's pickles of protocol 0. Local. */
#ifndef BL_IO_READ_PICKLE_H
#define BL_IO_READ_PICKLE_H

#include "base/json.h"
#include "base/pool.h"

/** A new JSON value, with lists for tuples. NULL if text is NULL, or holds anything but lists,
 * tuples, texts, numbers and None; no failure is recorded. */
json_t *bl_unpickle(bl_context *ctx, const char *text);

/** The inverse, in pool, for what bl_unpickle gives. Lists at an odd depth become tuples. */
const char *bl_pickle(bl_pool *pool, const json_t *value);

#endif
