/* Which datasets of an unknown file are most likely its features and its label. */
#ifndef BL_IO_READ_GUESS_H
#define BL_IO_READ_GUESS_H

#include "io/read/catalog.h"
#include "io/read/schema.h"

/** Local. The text for --features, in pool, and the rows that it has in this file. NULL if the file
 * holds no numbers, or on failure. */
const char *bl_guess_features(bl_pool *pool, hid_t file, const bl_catalog *catalog, int64_t *rows);

/** Collective. A few texts for --label, likeliest first, in the schema's pool: columns of `rows`
 * rows in the catalogued reference file, whose name or type suggests classes. */
bool bl_guess_labels(bl_schema *schema, const bl_catalog *catalog, int64_t rows, bl_texts *labels);

#endif
