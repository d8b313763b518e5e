/* From the text of an option to columns, going by each file set's reference file alone. */
#ifndef BL_IO_READ_RESOLVE_H
#define BL_IO_READ_RESOLVE_H

#include "io/read/schema.h"

/* All zero bits is an empty list. */
typedef struct bl_sources {
    bl_source *items;
    int64_t count, capacity;
} bl_sources;

/** Collective. A schema of the files that specs name, in pool; NULL on failure. */
bl_schema *bl_schema_create(bl_pool *pool, const char *const *specs);

/** Local. The dataset at path in a set's reference file, not yet joined; NULL on failure. */
bl_dataset *bl_find_dataset(bl_schema *schema, bl_file_set *files, const char *option,
                            const char *path);

/** Collective. Append the columns that "COL[,COL...]" names. Their datasets have yet to join. */
bool bl_find_columns(bl_schema *schema, const char *option, const char *text, bl_sources *columns);

/** Local. Set chosen[i] for the columns that word means: a name, a field, an index or a range.
 * Returns how many there are. */
int64_t bl_choose_columns(const bl_source *columns, int64_t count, const char *word, bool *chosen);

/** Local. Record that word means none of the columns of `owner`, and what is near. Gives false. */
bool bl_fail_missing_column(bl_context *ctx, const bl_source *columns, int64_t count,
                            const char *option, const char *owner, const char *word);

#endif
