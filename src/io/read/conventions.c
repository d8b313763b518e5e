#include "io/read/conventions.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/classes.h"
#include "io/read/dictionary.h"

static const char *const name_holders[] = {"feature_names", "column_names", "columns", "names"};

const char *bl_member_path(bl_pool *pool, const char *group, const char *name)
{
    return bl_format(pool, "%s/%s", strcmp(group, "/") == 0 ? "" : group, name);
}

const char *bl_parent_path(bl_pool *pool, const char *path)
{
    return bl_format(pool, "%.*s", (int)BL_MAX(strrchr(path, '/') - path, 1), path);
}

static bool has_attribute(hid_t file, const char *path, const char *name)
{
    return H5Aexists_by_name(file, path, name, H5P_DEFAULT) > 0;
}

bl_group_kind bl_group_kind_of(hid_t file, const char *path)
{
    BL_HANDLE group = H5Gopen2(file, path, H5P_DEFAULT);
    if (group < 0)
        return BL_GROUP_PLAIN;
    if (H5Lexists(group, "indptr", H5P_DEFAULT) > 0 || H5Aexists(group, "MATLAB_sparse") > 0)
        return BL_GROUP_SPARSE;
    if (H5Lexists(group, "codes", H5P_DEFAULT) > 0 &&
        H5Lexists(group, "categories", H5P_DEFAULT) > 0)
        return BL_GROUP_CATEGORICAL;
    return H5Aexists(group, "pandas_type") > 0 ? BL_GROUP_FRAME : BL_GROUP_PLAIN;
}

bool bl_is_axis(hid_t file, const char *path)
{
    /* netCDF's dimensions, and pandas' index and column names. */
    return has_attribute(file, path, "REFERENCE_LIST") ||
           (has_attribute(file, path, "CLASS") && has_attribute(file, path, "NAME")) ||
           (has_attribute(file, path, "kind") && has_attribute(file, path, "FLAVOR"));
}

typedef struct legend {
    bl_pool *pool;
    hid_t file;
    const char *path, *group, *name;
} legend;

/* Texts, or numbers written out. */
static const char **read_labels(const legend *at, const char *path, int64_t *count)
{
    *count = 0;
    if (path && bl_h5_kind(at->file, path) == H5I_GROUP)
        path = bl_member_path(at->pool, path, "values");
    const char **texts = path ? bl_h5_texts(at->pool, at->file, path, NULL, count) : NULL;
    if (texts || !path)
        return texts;
    const double *numbers = bl_h5_reals(at->pool, at->file, path, NULL, count);
    texts = numbers ? BL_NEW(at->pool, const char *, *count) : NULL;
    for (int64_t i = 0; texts && i < *count; i++)
        texts[i] = bl_format(at->pool, "%.15g", numbers[i]);
    return texts;
}

static const char **names_in_attributes(const legend *at, int64_t width)
{
    const char *holders[] = {at->path, at->group};
    for (int h = 0; h < BL_COUNT(holders); h++) {
        for (int i = 0; i < BL_COUNT(name_holders); i++) {
            int64_t count = 0;
            if (!has_attribute(at->file, holders[h], name_holders[i]))
                continue;
            const char **names =
                bl_h5_texts(at->pool, at->file, holders[h], name_holders[i], &count);
            int parts = (int)count;
            if (count == 1 && width > 1)
                names = (const char **)bl_split(at->pool, names[0], ',', &parts);
            if (parts == width)
                return names;
        }
    }
    return NULL;
}

static const char **names_in_sibling(const legend *at, int64_t width)
{
    for (int i = 0; i < BL_COUNT(name_holders); i++) {
        int64_t count = 0;
        const char *path = bl_member_path(at->pool, at->group, name_holders[i]);
        const char **names = path ? bl_h5_texts(at->pool, at->file, path, NULL, &count) : NULL;
        if (count == width)
            return names;
    }
    return NULL;
}

static const char **names_of_pandas_block(const legend *at, int64_t width)
{
    const char *ending = strstr(at->name, "_values");
    if (strncmp(at->name, "block", strlen("block")) != 0 || !ending)
        return NULL;
    int64_t count = 0;
    const char *path = bl_format(at->pool, "%.*s_items", (int)(ending - at->path), at->path);
    const char **names = read_labels(at, path, &count);
    return count == width ? names : NULL;
}

static const char **names_of_genes(const legend *at, int64_t width)
{
    bool layer = strcmp(at->group, "/layers") == 0;
    if (!layer && strcmp(at->name, "X") != 0)
        return NULL;
    int64_t count = 0;
    const char *genes = bl_member_path(at->pool, layer ? "/" : at->group, "var");
    const char **index = genes ? bl_h5_texts(at->pool, at->file, genes, "_index", &count) : NULL;
    const char **names =
        index ? read_labels(at, bl_member_path(at->pool, genes, index[0]), &count) : NULL;
    return count == width ? names : NULL;
}

/* netCDF: a coordinate of texts along the second dimension. */
static const char **names_of_coordinate(const legend *at, int64_t width)
{
    hvl_t scales[2] = {{0}};
    BL_HANDLE list =
        H5Aopen_by_name(at->file, at->path, "DIMENSION_LIST", H5P_DEFAULT, H5P_DEFAULT);
    BL_HANDLE space = list < 0 ? H5I_INVALID_HID : H5Aget_space(list);
    BL_HANDLE type = H5Tvlen_create(H5T_STD_REF_OBJ);
    if (space < 0 || H5Sget_simple_extent_npoints(space) != BL_COUNT(scales) ||
        H5Aread(list, type, scales) < 0)
        return NULL;
    BL_HANDLE scale = scales[1].len ? H5Rdereference2(list, H5P_DEFAULT, H5R_OBJECT, scales[1].p)
                                    : H5I_INVALID_HID;
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, scales);
    int64_t count = 0;
    const char **names = scale < 0 ? NULL : bl_h5_texts(at->pool, scale, ".", NULL, &count);
    return count == width ? names : NULL;
}

/* The probabilities that ballast predict writes. */
static const char **names_of_classes(const legend *at, int64_t width)
{
    int64_t count = 0;
    const char **names = strcmp(at->name, "probability") == 0
                             ? bl_h5_texts(at->pool, at->file, at->path, "classes", &count)
                             : NULL;
    for (int64_t i = 0; i < count; i++)
        names[i] = bl_format(at->pool, BL_CLASS_COLUMN "%s", names[i]);
    return count == width ? names : NULL;
}

static const char **names_of_matrix(const legend *at, int64_t width)
{
    static const char **(*const finders[])(const legend *, int64_t) = {
        names_of_pandas_block, names_in_attributes, names_of_genes,
        names_of_coordinate,   names_in_sibling,    names_of_classes};
    const char **names = NULL;
    for (int i = 0; !names && i < BL_COUNT(finders); i++)
        names = finders[i](at, width);
    return names;
}

/* A pickled text is Latin-1, with JSON's own escapes for the characters beyond. */
static const char *unpickle(bl_pool *pool, const char *line)
{
    enum { ESCAPE_BYTES = 6 };
    size_t length = strcspn(line, "\n");
    char *quoted = BL_NEW(pool, char, ESCAPE_BYTES *(int64_t)length + 3), *end = quoted;
    if (!quoted)
        return NULL;
    *end++ = '"';
    for (size_t i = 0; i < length; i++)
        end += snprintf(end, ESCAPE_BYTES + 1,
                        isalnum((unsigned char)line[i]) || line[i] == '\\' ? "%c" : "\\u%04x",
                        (unsigned char)line[i]);
    *end = '"';
    json_auto_t *text = json_loads(quoted, JSON_DECODE_ANY, NULL);
    return bl_format(pool, "%s", text ? json_string_value(text) : "");
}

/* pandas' table format pickles the names in a block as lines of the form [a]Vname. */
static const char **names_of_pandas_field(const legend *at, const bl_field *field)
{
    int64_t count = 0;
    const char *attribute = bl_format(at->pool, "%s_kind", field->name);
    const char **pickle =
        attribute ? bl_h5_texts(at->pool, at->file, at->path, attribute, &count) : NULL;
    bl_texts names = {0};
    for (const char *line = pickle ? pickle[0] : NULL; line && (line = strchr(line, '\n'));) {
        line += line[1] == 'a' ? 2 : 1;
        if (*line == 'V')
            bl_texts_add(at->pool, &names, unpickle(at->pool, line + 1));
    }
    return names.count == field->length ? names.items : NULL;
}

static void name_field(const legend *at, const bl_row_format *format, const bl_field *field,
                       bl_source *columns)
{
    int64_t width = format->cells * field->length;
    const char **names = NULL;
    if (format->compound && format->cells == 1)
        names = names_of_pandas_field(at, field);
    else if (!format->compound && format->rank + (field->length > 1) == 2)
        names = names_of_matrix(at, width);
    for (int64_t i = 0; i < width; i++) {
        if (names)
            columns[i].name = names[i] && names[i][0] ? names[i] : NULL;
        else if (format->compound && width > 1)
            columns[i].name = bl_format(at->pool, "%s[%" PRId64 "]", field->name, i);
        else if (format->compound || (format->rank == 1 && width == 1))
            columns[i].name = format->compound ? field->name : at->name;
    }
}

static void set_categories(bl_pool *pool, bl_source *column, const char **names, int64_t count)
{
    int64_t *codes = names ? BL_NEW(pool, int64_t, count) : NULL;
    if (!codes || !bl_ok(pool->ctx))
        return;
    column->categorical = true;
    column->names = (bl_classes){(int)count, names, true, codes};
    for (int64_t i = 0, value = 0; i < count; i++) {
        codes[i] = i;
        column->names.numeric &= bl_is_plain_integer(names[i], &value);
    }
}

static void read_anndata_categories(const legend *at, bl_source *column)
{
    const char *table = NULL;
    if (strcmp(at->name, "codes") == 0 &&
        bl_group_kind_of(at->file, at->group) == BL_GROUP_CATEGORICAL) {
        table = bl_member_path(at->pool, at->group, "categories");
        column->name = strrchr(at->group, '/') + 1;
    } else if (has_attribute(at->file, at->path, "categories")) {
        table = bl_format(at->pool, "%s/__categories/%s", at->group, at->name);
    }
    int64_t count = 0;
    const char **names = read_labels(at, table, &count);
    set_categories(at->pool, column, names, count);
}

/* pandas' table format lists a column's categories in a small table of their own. */
static void read_pandas_categories(const legend *at, const bl_field *field, bl_source *column)
{
    const char *path = bl_format(at->pool, "%s/meta/%s/meta/table", at->group, field->name);
    BL_HANDLE table = path ? H5Dopen2(at->file, path, H5P_DEFAULT) : H5I_INVALID_HID;
    bl_row_format format;
    column->categorical = true;
    if (table < 0 || !bl_format_of(at->pool, table, &format) || format.variable ||
        bl_format_find(&format, "values") < 0)
        return;
    const bl_field *values = &format.fields[bl_format_find(&format, "values")];
    int64_t count = (int64_t)format.dims[0];
    char *rows = bl_alloc(at->pool, count, format.row_bytes);
    const char **names = BL_NEW(at->pool, const char *, count);
    BL_HANDLE type = bl_format_type(&format);
    if (!rows || !names || values->kind == BL_KIND_OTHER ||
        H5Dread(table, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, rows) < 0)
        return;
    for (int64_t i = 0; i < count; i++) {
        const char *cell = rows + (size_t)i * format.row_bytes + values->offset;
        size_t length = 0;
        const char *text = bl_field_is_text(values) ? bl_element_text(values, cell, &length) : NULL;
        names[i] = text ? bl_format(at->pool, "%.*s", (int)length, text)
                        : bl_format(at->pool, "%.15g", bl_element_real(values, cell));
    }
    set_categories(at->pool, column, names, count);
}

static bool is_index(double value, int count)
{
    return value >= 0 && value < count && value == floor(value);
}

static void read_column_marks(const legend *at, bl_source *columns, int width)
{
    int64_t count = 0;
    const double *marked = bl_h5_reals(at->pool, at->file, at->path, "integer_columns", &count);
    for (int64_t i = 0; i < count; i++)
        if (is_index(marked[i], width))
            columns[(int)marked[i]].whole = true;

    marked = bl_h5_reals(at->pool, at->file, at->path, "categorical", &count);
    /* One flag per column is as natural as a list of indices, which has no repeats. */
    bool flags = count == width && width > 2;
    for (int64_t i = 0; i < count; i++)
        flags &= is_index(marked[i], 2);
    for (int64_t i = 0; i < count; i++) {
        if (flags ? marked[i] == 0 : !is_index(marked[i], width))
            continue;
        int index = flags ? (int)i : (int)marked[i];
        char attribute[32];
        snprintf(attribute, sizeof attribute, "categories_%d", index);
        int64_t name_count = 0;
        const char **names = bl_h5_texts(at->pool, at->file, at->path, attribute, &name_count);
        columns[index].categorical = true;
        set_categories(at->pool, &columns[index], names, name_count);
    }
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
    legend at = {pool, file, dataset->path, bl_parent_path(pool, dataset->path),
                 strrchr(dataset->path, '/') + 1};
    bl_source *columns = BL_NEW(pool, bl_source, count), *next = columns;
    if (!at.group || !columns)
        return false;
    for (int f = 0; f < format->field_count; f++) {
        const bl_field *field = &format->fields[f];
        bl_source *first = next;
        for (int64_t element = 0; element < format->cells * field->length; element++)
            *next++ = (bl_source){.dataset = dataset,
                                  .field = f,
                                  .element = element,
                                  .categorical = field->members.count || bl_field_is_text(field),
                                  .names = field->members,
                                  .implied = format->compound || count > 1};
        name_field(&at, format, field, first);
        if (format->compound && field->packing.filled && next > first)
            read_pandas_categories(&at, field, first);
    }
    if (!format->compound && format->rank == 1 && count == 1)
        read_anndata_categories(&at, columns);
    if (!format->compound)
        read_column_marks(&at, columns, (int)count);
    dataset->columns = columns;
    dataset->column_count = (int)count;
    return bl_ok(pool->ctx);
}
