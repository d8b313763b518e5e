/* A file of margins, as people type it or save it from a spreadsheet. */
#ifndef BL_IO_CSV_MARGINS_H
#define BL_IO_CSV_MARGINS_H

#include "base/pool.h"

/** Collective; rank 0 reads. The rows as the option "margins" of the job in memory takes them, in
 * pool; NULL on failure. */
const char *bl_read_margins(bl_pool *pool, const char *path);

#endif
