#include "io/read/conventions.h"

#include <inttypes.h>

/* Where several describe a column, the last has the last word. */
static const bl_convention *const conventions[] = {&bl_plain, &bl_netcdf, &bl_matlab, &bl_anndata,
                                                   &bl_pandas};

bool bl_format_at(bl_pool *pool, hid_t file, const char *path, bl_row_format *format)
{
    BL_SCRATCH(scratch, pool->ctx);
    BL_HANDLE object = H5Oopen(file, path, H5P_DEFAULT);
    const H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
    bl_place at = bl_place_of(scratch, file, path);
    at.pool = pool;
    for (int c = 0; kind == H5I_GROUP && c < BL_COUNT(conventions); c++)
        if (conventions[c]->assemble && conventions[c]->assemble(&at, object, format))
            return bl_ok(pool->ctx);
    *format = (bl_row_format){0};
    if (kind != H5I_DATASET || !bl_format_of(pool, object, format))
        return false;
    for (int c = 0; format->field_count > 0 && c < BL_COUNT(conventions); c++)
        conventions[c]->explain(&at, object, format);
    return bl_ok(pool->ctx);
}

void bl_measure_rows(bl_context *ctx, hid_t file, bl_dimension *last, bl_row_format *format)
{
    for (int c = 0; format->dimension && format->dimension != last->id && c < BL_COUNT(conventions);
         c++)
        if (conventions[c]->measure)
            *last = (bl_dimension){format->dimension,
                                   conventions[c]->measure(ctx, file, format->dimension)};
    bl_format_lengthen(format, last->rows);
}

static const char *own_name(const bl_place *at, const bl_row_format *format, const bl_field *field,
                            int64_t element)
{
    const bool single = format->cells * field->length == 1;
    if (bl_has_records(format))
        return single ? field->name : bl_format(at->pool, "%s[%" PRId64 "]", field->name, element);
    if (field->aside)
        return field->name;
    return single && (format->rank == 1 || format->arrangement == BL_BY_CHARACTERS) ? at->name
                                                                                    : NULL;
}

bool bl_list_columns(bl_pool *pool, hid_t file, bl_dataset *dataset)
{
    const bl_row_format *format = &dataset->format;
    int64_t count = 0;
    for (int f = 0; f < format->field_count; f++)
        count += format->cells * format->fields[f].length;
    if (count > BL_MAX_COLUMNS)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "%s has %" PRId64 " columns, and the limit is %d; rows must run along the "
                       "first dimension",
                       dataset->path, count, BL_MAX_COLUMNS);
    const bl_place at = bl_place_of(pool, file, dataset->path);
    BL_HANDLE object = H5Oopen(file, dataset->path, H5P_DEFAULT);
    bl_source *columns = BL_NEW(pool, bl_source, count);
    if (!columns)
        return false;
    for (int f = 0, i = 0; f < format->field_count; f++) {
        const bl_field *field = &format->fields[f];
        for (int64_t element = 0; element < format->cells * field->length; element++, i++)
            columns[i] =
                (bl_source){.dataset = dataset,
                            .index = i,
                            .field = f,
                            .element = element,
                            .name = own_name(&at, format, field, element),
                            .categorical = field->members.count || bl_field_is_text(field),
                            .names = field->members,
                            .implied = bl_has_records(format) || format->cells * field->length > 1};
    }
    dataset->columns = columns;
    dataset->column_count = (int)count;
    for (int c = 0; count > 0 && c < BL_COUNT(conventions); c++)
        if (conventions[c]->describe)
            conventions[c]->describe(&at, object, dataset);
    if (!bl_ok(pool->ctx)) {
        dataset->columns = NULL;
        dataset->column_count = 0;
    }
    return bl_ok(pool->ctx);
}

bl_group_kind bl_group_kind_of(bl_context *ctx, hid_t file, const char *path)
{
    BL_SCRATCH(scratch, ctx);
    const bl_place at = bl_place_of(scratch, file, path);
    bl_group_kind kind = BL_GROUP_PLAIN;
    for (int c = 0; !kind && c < BL_COUNT(conventions); c++)
        if (conventions[c]->group_kind)
            kind = conventions[c]->group_kind(&at);
    return kind;
}

const char **bl_column_order(bl_pool *pool, hid_t file, const char *path, int64_t *count)
{
    const bl_place at = bl_place_of(pool, file, path);
    const char **names = NULL;
    for (int c = 0; !names && c < BL_COUNT(conventions); c++)
        if (conventions[c]->column_order)
            names = conventions[c]->column_order(&at, count);
    return names;
}

bool bl_is_label(bl_context *ctx, hid_t file, const char *path)
{
    BL_SCRATCH(scratch, ctx);
    const bl_place at = bl_place_of(scratch, file, path);
    for (int c = 0; c < BL_COUNT(conventions); c++)
        if (conventions[c]->is_label && conventions[c]->is_label(&at))
            return true;
    return false;
}

bl_axis bl_axis_of(bl_context *ctx, hid_t file, const char *path, const char *lead)
{
    BL_SCRATCH(scratch, ctx);
    const bl_place at = bl_place_of(scratch, file, path);
    bl_axis axis = BL_AXIS_UNKNOWN;
    for (int c = 0; !axis && c < BL_COUNT(conventions); c++)
        if (conventions[c]->axis)
            axis = conventions[c]->axis(&at, lead);
    return axis;
}
