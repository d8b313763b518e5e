/* The columns that are not features: label, weight, fold key, time and split. */
#ifndef BL_IO_READ_ROLES_H
#define BL_IO_READ_ROLES_H

#include "io/read/resolve.h"
#include "io/read/scan.h"

/* One such column, on its way from the files to the table. */
typedef struct bl_role {
    const char *option;
    bl_sources columns; /* none if it is not read; several for one-hot labels */
    bl_extractor_kind kind;
    void *values; /* per row: 8 bytes, as kind says */
    bl_dictionary dictionary;
} bl_role;

/** Local. Refuse columns that the role cannot take, before they are read. */
bool bl_role_check(bl_context *ctx, const bl_role *role, bool takes_text, bool takes_several);

/** Local. Choose the kind, allocate the values in pool, and write one extractor for each column.
 * Integers stay exact unless `real`; texts are remembered if `spelled`. */
bool bl_role_extractors(bl_pool *pool, bl_role *role, int64_t rows, bool real, bool spelled,
                        bl_extractor *extractors);

/* Collective, once the role was scanned: fill table's member, in pool. The table has its rows and
 * shards. A value that the role cannot take is refused by file and row. */
bool bl_finish_labels(bl_pool *pool, bl_role *role, bl_label_kind kind, const bl_table *match,
                      bl_table *table);
bool bl_finish_weights(bl_pool *pool, const bl_role *role, bl_table *table);
bool bl_finish_fold_keys(bl_pool *pool, const bl_role *role, bl_table *table);
bool bl_finish_times(bl_pool *pool, const bl_role *role, bl_table *table);
bool bl_finish_parents(bl_pool *pool, const bl_role *parents, const bl_role *origins,
                       bl_table *table);
bool bl_finish_split(bl_pool *pool, const bl_role *role, const char *value, bl_table *table);

#endif
