/* The tables that callers hold. */
#ifndef BL_API_TABLE_H
#define BL_API_TABLE_H

#include "api/call.h"

typedef struct bl_owned_table {
    bl_table table; /* first, so that the handle is also this struct's address */
    bl_pool pool;
    bl_layout caller_rows;
} bl_owned_table;

/** Local. bl_call_enter for a call that gives *out, and the table to fill; NULL on failure. */
bl_owned_table *bl_table_begin(bl_context *ctx, ballast_table **out);

/** Collective. bl_call_leave that hands the table over, or else destroys it. */
ballast_status bl_table_end(bl_context *ctx, bl_owned_table *owned, ballast_table **out);

/** Local. Fails if a table, which may be NULL, was made with another context. */
bool bl_check_owner(bl_context *ctx, const bl_table *table, const char *name);

/** Local. Fails where the table and the columns of `other` both say what one is, and differ. */
bool bl_check_columns(bl_context *ctx, const bl_table *table, const bl_column *columns, int count,
                      const char *other);

#endif
