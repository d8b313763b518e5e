/* pandas' frames and series. The fixed format has a matrix for each block of columns of one type,
 * and the table format a compound dataset with a field for each. */
#include "io/read/convention_pandas.h"

#include <fnmatch.h>
#include <string.h>

#include "io/read/pickle.h"

static const struct {
    const char *numpy, *word;
} steps[] = {
    {"ns", "nanoseconds"}, {"us", "microseconds"}, {"ms", "milliseconds"}, {"s", "seconds"}};

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0;
}

static const char *attribute_of(const bl_place *at, const char *path, const char *name)
{
    return name ? bl_h5_text(at->pool, at->file, path, name) : NULL;
}

json_t *bl_pandas_pickle(const bl_place *at, const char *path, const char *name)
{
    return bl_unpickle(at->pool->ctx, attribute_of(at, path, name));
}

bool bl_is_in_frame(const bl_place *at)
{
    return bl_h5_has_attribute(at->file, at->group, "pandas_type");
}

static bool is_label(const bl_place *at)
{
    return bl_is_in_frame(at) &&
           (bl_h5_has_attribute(at->file, at->path, "kind") || matches("*_label[0-9]*", at->name));
}

const char *bl_pandas_type_attribute(const bl_place *at, const bl_field *field)
{
    if (!field->name)
        return is_label(at) ? "kind" : "value_type";
    const char *dtype = bl_format(at->pool, "%s_dtype", field->name);
    return strcmp(field->name, "index") == 0 && !bl_h5_has_attribute(at->file, at->path, dtype)
               ? "index_kind"
               : dtype;
}

const char *bl_pandas_none_attribute(const bl_place *at, const bl_field *field)
{
    return field->name ? bl_format(at->pool, "%s_nan_rep", field->name) : "nan_rep";
}

const char *bl_pandas_time_step(const char *unit)
{
    int i = BL_COUNT(steps) - 1;
    while (i > 0 && strncmp(unit, steps[i].word, strlen(steps[i].word)) != 0)
        i--;
    return steps[i].numpy;
}

static const char *unit_of(const bl_place *at, const bl_field *field)
{
    const char *type = attribute_of(at, at->path, bl_pandas_type_attribute(at, field));
    if (!type || !(matches("datetime64*", type) || matches("timedelta64*", type)))
        return NULL;
    const char *bracket = strchr(type, '[');
    int i = bracket ? BL_COUNT(steps) - 1 : 0;
    while (i > 0 && strncmp(bracket + 1, steps[i].numpy, strlen(steps[i].numpy)) != 0)
        i--;
    return bl_format(at->pool, "%s%s", steps[i].word, type[0] == 'd' ? " since 1970-01-01" : "");
}

static const char *missing_text_of(const bl_place *at, const bl_field *field)
{
    const char *own = bl_pandas_none_attribute(at, field);
    if (bl_h5_has_attribute(at->file, at->path, own))
        return attribute_of(at, at->path, own);
    const char *shared = attribute_of(at, at->group, "nan_rep");
    if (shared && strcmp(shared, "N.") != 0)
        return shared;
    /* Newer tables name it for each column that has a missing value. */
    return field->name && bl_h5_has_attribute(at->file, at->group, "data_col_nan_rep") ? NULL
                                                                                       : "nan";
}

/* Where the fixed format lists what an index's codes stand for; NULL if it has none. */
static const char *legend_of_index(const bl_place *at)
{
    const char *word = strrchr(at->path, '_');
    if (matches("*_label[0-9]*", at->name))
        return bl_format(at->pool, "%.*s_level%s", (int)(word - at->path), at->path,
                         word + strlen("_label"));
    const char *categories = bl_format(at->pool, "%s_categories", at->path);
    return categories && H5Lexists(at->file, categories, H5P_DEFAULT) > 0 ? categories : NULL;
}

static bool holds_codes(const bl_place *at, const bl_field *field)
{
    if (!field->name)
        return legend_of_index(at) != NULL;
    const char *meta = attribute_of(at, at->path, bl_format(at->pool, "%s_meta", field->name));
    return bl_same_text(meta, "category");
}

/* The table format keeps the levels of a MultiIndex as if they were columns. */
static bool is_level(const json_t *levels, const char *name)
{
    for (size_t i = 0; i < json_array_size(levels); i++)
        if (bl_same_text(json_string_value(json_array_get(levels, i)), name))
            return true;
    return false;
}

static void explain(const bl_place *at, hid_t dataset, bl_row_format *format)
{
    if (!bl_is_in_frame(at))
        return;
    /* An empty array is stored as one element, with the true shape beside it. */
    if (H5Aexists(dataset, "value_type") > 0 && H5Aexists(dataset, "shape") > 0)
        format->dims[0] = 0;
    const bool table = strcmp(at->name, "table") == 0;
    if (format->compound && !table)
        return;
    json_auto_t *levels = bl_pandas_pickle(at, at->group, "levels");
    for (bl_field *field = format->fields; field < format->fields + format->field_count; field++) {
        field->aside =
            field->name && (!strcmp(field->name, "index") || is_level(levels, field->name));
        if (field->kind == BL_KIND_SIGNED && holds_codes(at, field))
            bl_field_add_fill(at->pool, field, -1);
        else if (field->kind == BL_KIND_SIGNED && unit_of(at, field))
            bl_field_add_fill(at->pool, field, INT64_MIN);
        if (bl_field_is_text(field)) {
            field->packing.missing_text = missing_text_of(at, field);
            field->packing.filled = field->packing.missing_text != NULL;
        }
    }
}

/* The labels of a MultiIndex are joined by dots. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the label is nested */
static const char *spell(bl_pool *pool, const json_t *label)
{
    if (json_is_number(label))
        return bl_format(pool, "%.15g", json_number_value(label));
    const char *text = bl_format(pool, "%s", json_is_string(label) ? json_string_value(label) : "");
    for (size_t i = 0; text && i < json_array_size(label); i++) {
        const char *part = spell(pool, json_array_get(label, i));
        text = part ? bl_format(pool, "%s%s%s", text, i ? "." : "", part) : NULL;
    }
    return text;
}

static const char **spell_all(bl_pool *pool, const json_t *labels, const json_t *levels,
                              int64_t *count)
{
    bl_texts names = {0};
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const char *name = spell(pool, json_array_get(labels, i));
        if (!is_level(levels, name) && !bl_texts_add(pool, &names, name))
            return NULL;
    }
    *count = names.count;
    return names.items;
}

const char **bl_read_pandas_index(const bl_place *at, const char *path, int64_t *count)
{
    const char **labels = bl_read_labels(at, path, count);
    for (int level = 0; path; level++) {
        int64_t name_count = 0, code_count = 0;
        const char *coded = bl_format(at->pool, "%s_label%d", path, level);
        const char **names =
            bl_read_labels(at, bl_format(at->pool, "%s_level%d", path, level), &name_count);
        const double *codes =
            names ? bl_h5_reals(at->pool, at->file, coded, NULL, &code_count) : NULL;
        if (codes && !labels) {
            labels = BL_NEW(at->pool, const char *, code_count);
            *count = code_count;
        }
        if (!codes || !labels || code_count != *count)
            break;
        for (int64_t i = 0; i < code_count; i++) {
            const char *name =
                codes[i] >= 0 && codes[i] < (double)name_count ? names[(int64_t)codes[i]] : "";
            labels[i] = labels[i] ? bl_format(at->pool, "%s.%s", labels[i], name) : name;
        }
    }
    return labels;
}

static void describe_fixed(const bl_place *at, bl_dataset *dataset)
{
    bl_source *columns = dataset->columns;
    int64_t count = 0;
    if (matches("block*_values", at->name) && bl_is_matrix(dataset)) {
        const int stem = (int)(strlen(at->path) - strlen("values"));
        const char **names =
            bl_read_pandas_index(at, bl_format(at->pool, "%.*sitems", stem, at->path), &count);
        bl_set_names(columns, dataset->column_count, names, count);
    }
    if (!dataset->format.compound && holds_codes(at, dataset->format.fields)) {
        const char *legend = legend_of_index(at);
        bl_read_categories(at, legend, columns);
        /* The levels of two files can be joined only if they are of one kind. */
        const char *kind = legend ? attribute_of(at, legend, "kind") : NULL;
        columns->unit = kind ? bl_format(at->pool, "levels of %s", kind) : NULL;
    }
}

static void describe_field(const bl_place *at, const bl_field *field, bl_source *columns)
{
    int64_t count = 0;
    json_auto_t *labels =
        bl_pandas_pickle(at, at->path, bl_format(at->pool, "%s_kind", field->name));
    const char **names = spell_all(at->pool, labels, NULL, &count);
    bl_set_names(columns, field->length, names, count);
    if (!holds_codes(at, field))
        return;
    const char *legend = bl_format(at->pool, "%s/meta/%s/meta/table", at->group, field->name);
    bl_read_categories(at, legend, columns);
    const char *type = attribute_of(at, legend, "values_dtype");
    if (type && strstr(type, "64["))
        columns->unit = bl_format(at->pool, "categories of %s", type);
}

static void describe(const bl_place *at, hid_t object, bl_dataset *dataset)
{
    (void)object;
    if (!bl_is_in_frame(at))
        return;
    const bool table = strcmp(at->name, "table") == 0 && dataset->format.compound;
    const char *unit = NULL;
    for (bl_source *column = dataset->columns; column < dataset->columns + dataset->column_count;
         column++) {
        const bl_field *field = bl_source_field(column);
        if (column->element == 0) {
            unit = unit_of(at, field);
            if (table && dataset->format.cells == 1)
                describe_field(at, field, column);
        }
        column->unit = unit ? unit : column->unit;
    }
    if (!table)
        describe_fixed(at, dataset);
}

static bl_group_kind group_kind(const bl_place *at)
{
    return bl_h5_has_attribute(at->file, at->path, "pandas_type") ? BL_GROUP_FRAME : BL_GROUP_PLAIN;
}

static const char **column_order(const bl_place *at, int64_t *count)
{
    if (group_kind(at) != BL_GROUP_FRAME)
        return NULL;
    if (!bl_h5_has_attribute(at->file, at->path, "non_index_axes"))
        return bl_read_pandas_index(at, bl_member_path(at->pool, at->path, "axis0"), count);
    json_auto_t *axes = bl_pandas_pickle(at, at->path, "non_index_axes");
    json_auto_t *levels = bl_pandas_pickle(at, at->path, "levels");
    if (!axes)
        bl_record_failure(
            at->pool->ctx, BALLAST_ERR_INPUT,
            "pandas stored the column labels of %s as Python objects; make them texts "
            "or numbers before saving the frame",
            at->path);
    return spell_all(at->pool, json_array_get(json_array_get(axes, 0), 1), levels, count);
}

static bl_axis axis(const bl_place *at, const char *lead)
{
    const char *tables = strstr(at->path, "/meta/");
    if (tables && matches("/meta/*/meta/table", tables))
        return BL_AXIS_OTHER;
    if (!bl_is_in_frame(at))
        return BL_AXIS_UNKNOWN;
    if (matches("axis0*", at->name) || matches("block*_items*", at->name) ||
        matches("*_level[0-9]*", at->name) || matches("*_categories", at->name))
        return BL_AXIS_OTHER;
    if (bl_h5_has_attribute(at->file, at->path, "PSEUDOATOM"))
        return BL_AXIS_PAIRS; /* one pickle for all rows */
    if (!bl_path_within(lead, at->group) && strcmp(at->group, "/") != 0)
        return BL_AXIS_UNKNOWN;
    if (matches("axis1*", at->name) || matches("index*", at->name))
        return BL_AXIS_INDEX;
    return matches("*values", at->name) || !strcmp(at->name, "table") ? BL_AXIS_ROWS
                                                                      : BL_AXIS_UNKNOWN;
}

const bl_convention bl_pandas = {.explain = explain,
                                 .describe = describe,
                                 .group_kind = group_kind,
                                 .column_order = column_order,
                                 .is_label = is_label,
                                 .axis = axis};
