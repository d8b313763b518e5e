/* The syntax of columns on the command line: [FILE:]/path[:PART], separated by commas.
 * A backslash takes the meaning from the character after it. All local; results are in pool. */
#ifndef BL_IO_READ_COLUMN_SPEC_H
#define BL_IO_READ_COLUMN_SPEC_H

#include "base/texts.h"

typedef struct bl_column_spec {
    const char *file; /* NULL for the input itself */
    const char *path; /* with one slash before each name, and none at the end; or "/" */
    const char *part; /* NULL for the whole */
} bl_column_spec;

/** At least one spec, or NULL on failure. After a PART, a bare word is a further part of the same
 * dataset, as in "/X:0,2,5-7". option is for messages. */
bl_column_spec *bl_parse_columns(bl_pool *pool, const char *option, const char *text, int *count);

/** The items of a list of names, none of them empty. */
bool bl_parse_names(bl_pool *pool, const char *option, const char *text, bl_texts *names);

/** "COL=VALUE". The column is still to be parsed. */
bool bl_parse_condition(bl_pool *pool, const char *option, const char *text, const char **column,
                        const char **value);

/** The text that stands for name in a path, a PART or a list of names; NULL on failure. */
const char *bl_escape_name(bl_pool *pool, const char *name);

/** The text that bl_parse_columns reads as these specs; NULL on failure. */
const char *bl_spell_columns(bl_pool *pool, const bl_column_spec *specs, int count);

#endif
