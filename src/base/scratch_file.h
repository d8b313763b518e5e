/* Memory that is a file. It has no name, so nobody else can open it and nothing is left after a
 * kill. */
#ifndef BL_BASE_SCRATCH_FILE_H
#define BL_BASE_SCRATCH_FILE_H

#include <stddef.h>

/* What the page cache keeps together, and so what one fault maps. */
enum { BL_SCRATCH_PIECE = 64 << 10 };

/** Local. Maps zeros at *start, until munmap, or gives an errno. */
int bl_map_scratch_file(const char *folder, size_t bytes, void **start);

#endif
