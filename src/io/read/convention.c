#include "io/read/convention.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "io/read/dictionary.h"
#include "io/read/reconcile.h"

enum { MAX_LABELS = 1 << 24, FILE_NAME_BYTES = 1024 };

bl_place bl_place_of(bl_pool *pool, hid_t file, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *group = slash ? bl_format(pool, "%.*s", (int)BL_MAX(slash - path, 1), path) : NULL;
    return (bl_place){pool, file, path, group ? group : "/", slash ? slash + 1 : path};
}

const char *bl_member_path(bl_pool *pool, const char *group, const char *name)
{
    return bl_format(pool, "%s/%s", strcmp(group, "/") == 0 ? "" : group, name);
}

static const char *spell(bl_pool *pool, const bl_field *field, const char *at)
{
    size_t length = 0;
    if (bl_field_is_text(field)) {
        const char *text = bl_element_text(field, at, &length);
        return bl_format(pool, "%.*s", (int)length, text);
    }
    if (bl_field_is_integer(field))
        return bl_format(pool, "%.0Lf", bl_element_stored(field, at));
    const double value = bl_element_real(field, at);
    const char *text = bl_format(pool, "%.*g", DBL_DIG, value);
    return !text || strtod(text, NULL) == value ? text
                                                : bl_format(pool, "%.*g", DBL_DECIMAL_DIG, value);
}

const char **bl_read_labels(const bl_place *at, const char *path, int64_t *count)
{
    BL_SCRATCH(scratch, at->pool->ctx);
    *count = 0;
    if (path && bl_h5_kind(at->file, path) == H5I_GROUP)
        path = bl_member_path(scratch, path, "values");
    BL_HANDLE list = path ? H5Dopen2(at->file, path, H5P_DEFAULT) : H5I_INVALID_HID;
    char file_name[FILE_NAME_BYTES] = "";
    H5Fget_name(at->file, file_name, sizeof file_name);
    const char *name = list < 0 ? NULL : bl_format(scratch, "%s in %s", path, file_name);
    bl_row_format format;
    if (!name || !bl_check_filters(scratch->ctx, list, name) ||
        !bl_format_of(scratch, list, &format))
        return NULL;
    const int position = format.compound ? bl_format_find(&format, "values") : 0;
    const int64_t length = (int64_t)format.dims[0];
    if (position < 0 || format.fields[position].kind == BL_KIND_OTHER || format.cells != 1 ||
        length == 0 || length > MAX_LABELS)
        return NULL;
    const bl_field *field = &format.fields[position];
    char *rows = bl_alloc(scratch, length, format.row_bytes);
    const char **labels = BL_NEW(at->pool, const char *, length);
    BL_HANDLE type = bl_format_type(&format);
    if (!rows || !labels || !bl_h5_read_slab(list, type, 0, 0, length, rows))
        return NULL;
    for (int64_t i = 0; i < length; i++)
        labels[i] = spell(at->pool, field, rows + (size_t)i * format.row_bytes + field->offset);
    bl_rows_reclaim(&format, rows, length);
    *count = bl_ok(scratch->ctx) ? length : 0;
    return *count ? labels : NULL;
}

bool bl_is_matrix(const bl_dataset *dataset)
{
    const bl_row_format *format = &dataset->format;
    return !format->compound && format->arrangement != BL_BY_CHARACTERS &&
           format->rank + (format->fields->length > 1) == 2;
}

bool bl_set_names(bl_source *columns, int64_t count, const char **names, int64_t name_count)
{
    if (!names || name_count != count)
        return false;
    for (int64_t i = 0; i < count; i++)
        columns[i].name = names[i] && names[i][0] ? names[i] : NULL;
    return true;
}

void bl_set_categories(bl_pool *pool, bl_source *column, const char **names, int64_t count)
{
    column->categorical = true;
    int64_t *codes = names ? BL_NEW(pool, int64_t, count) : NULL;
    if (!codes || !bl_ok(pool->ctx))
        return;
    column->names = (bl_classes){(int)count, names, true, codes};
    for (int64_t i = 0, value = 0; i < count; i++) {
        codes[i] = i;
        column->names.numeric &= bl_is_plain_integer(names[i], &value);
    }
}

void bl_read_categories(const bl_place *at, const char *legend, bl_source *column)
{
    int64_t count = 0;
    const char **names = bl_read_labels(at, legend, &count);
    bl_set_categories(at->pool, column, names, count);
    column->legend = legend && bl_h5_kind(at->file, legend) != H5I_BADID ? legend : NULL;
    column->unit = column->legend ? column->unit : BL_BARE_CODES;
}
