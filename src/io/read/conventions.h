/* What is in a file, as all the conventions together see it. All local; results are in pool. */
#ifndef BL_IO_READ_CONVENTIONS_H
#define BL_IO_READ_CONVENTIONS_H

#include "io/read/convention.h"

/** The format of the dataset at path, or of a group that stands for one. False, with no failure
 * recorded, if there is neither. */
bool bl_format_at(bl_pool *pool, hid_t file, const char *path, bl_row_format *format);

/** Lengthen such a format to its dimension, if it has one. */
void bl_measure_rows(bl_context *ctx, hid_t file, bl_dimension *last, bl_row_format *format);

/** Fill dataset->columns: field by field, with all that file says of them. */
bool bl_list_columns(bl_pool *pool, hid_t file, bl_dataset *dataset);

/* The first answer that a convention gives; see bl_convention. */
bl_group_kind bl_group_kind_of(bl_context *ctx, hid_t file, const char *path);
const char **bl_column_order(bl_pool *pool, hid_t file, const char *path, int64_t *count);
bool bl_is_label(bl_context *ctx, hid_t file, const char *path);
bl_axis bl_axis_of(bl_context *ctx, hid_t file, const char *path, const char *lead);

#endif
