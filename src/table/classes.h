/* Class labels: finding, counting and naming them. */
#ifndef BL_TABLE_CLASSES_H
#define BL_TABLE_CLASSES_H

#include "table/result.h"
#include "table/table.h"

/* A column of probabilities is named by this and its class; a bare 1 would hide the index 1. */
#define BL_CLASS_COLUMN "class_"

/** Collective. The distinct values of all ranks as classes, in pool, and each value's position
 * among them in label. Fails above BL_MAX_CLASSES. */
bool bl_classes_of_integers(bl_context *ctx, bl_pool *pool, const int64_t *values, int64_t count,
                            bl_classes *classes, int32_t *label);

/** Local. Copies, in pool, that borrow nothing. A failure shows in the context. */
bl_classes bl_copy_classes(bl_pool *pool, bl_classes classes);
const bl_column *bl_copy_columns(bl_pool *pool, const bl_table *table);

/** Local. Fail unless the table has classes, or a continuous label. */
bool bl_require_labels(bl_context *ctx, const bl_table *table);
bool bl_require_response(bl_context *ctx, const bl_table *table);

/** Collective. Rows per class over all ranks, in pool; NULL on failure, as without labels. */
int64_t *bl_class_counts(bl_context *ctx, bl_pool *pool, const bl_table *table);

/** Local. The position of the class that a user typed ("1", "1.0", "true", "fraud"), or -1. */
int bl_class_find(const bl_classes *classes, const char *name);

/** Local. The same, or the class that a name stands for by its stored code. An unknown class is a
 * failure, blamed on the flag `option`. */
int bl_class_named(bl_context *ctx, const bl_classes *classes, const char *option,
                   const char *name);

/** Local. Parse "CLASS=TEXT,..." given for the flag `option`: one text per class, NULL for those
 * not listed, in pool. NULL on failure: bad syntax, or a class unknown or listed twice. */
const char **bl_class_assignments(bl_context *ctx, bl_pool *pool, const bl_classes *classes,
                                  const char *option, const char *list);

/** Local. Give the table a model's classes, with new labels in pool. The table may lack some of
 * them, but a row of any other class is a failure. */
bool bl_relabel(bl_pool *pool, const bl_classes *classes, bl_table *table);

/** Local. What callers know each class by, in pool: its own integer, or for text its code or
 * position. */
int64_t *bl_class_values(bl_pool *pool, const bl_classes *classes);

/** Local. Adds the arrays "features", which is borrowed, and "label", as far as the rows have them.
 */
bool bl_result_add_rows(bl_result *result, const bl_table *rows);

/** Local. A new JSON array of the class names. */
json_t *bl_classes_json(const bl_classes *classes);

/** Local, in place. The sum must be positive. */
void bl_scale_to_sum_one(double *shares, int count);

/** Local, for messages; text in pool. "class 2" or "classes 0, 1 and 2" for those marked, cut short
 * if there are many; empty if there is none. */
const char *bl_name_classes(bl_pool *pool, const bl_classes *classes, const bool *marked);

#endif
