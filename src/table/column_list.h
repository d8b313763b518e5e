/* Lists of a table's columns as users write them: names, patterns, indices and ranges. Local. */
#ifndef BL_TABLE_COLUMN_LIST_H
#define BL_TABLE_COLUMN_LIST_H

#include "table/table.h"

/** Whether text is an index or "a-b". Both ends count; they are not checked. */
bool bl_parse_range(const char *text, int64_t *first, int64_t *last);

/** The listed columns in the table's order, or all if list is NULL; in pool, even if the table
 * streams its values. A column without a name gets its former index for one. */
bool bl_table_of_listed(bl_pool *pool, const bl_table *table, const char *option, const char *list,
                        bl_table *out);

#endif
