/* Plain HDF5, as h5py and ballast itself write it: names, categories and units in attributes. */
#include <math.h>
#include <string.h>

#include "io/read/convention.h"
#include "io/read/time_unit.h"
#include "table/classes.h"

static const char *const name_holders[] = {"feature_names", "column_names", "columns", "names"};

static void explain(const bl_place *at, hid_t dataset, bl_row_format *format)
{
    format->gaps_allowed |= H5Aexists(dataset, "sparse") > 0;
    /* NumPy's "not a time". */
    if (!format->compound && format->fields->kind == BL_KIND_SIGNED && format->fields->size == 8 &&
        H5Aexists(dataset, "_FillValue") <= 0 &&
        bl_is_time_unit(bl_h5_text(at->pool, dataset, ".", "units")))
        bl_field_add_fill(at->pool, format->fields, INT64_MIN);
}

static bool name_by_attribute(const bl_place *at, hid_t holder, bl_dataset *dataset)
{
    for (int i = 0; i < BL_COUNT(name_holders); i++) {
        int64_t count = 0;
        const char **names = bl_h5_texts(at->pool, holder, ".", name_holders[i], &count);
        int parts = (int)count;
        if (count == 1 && dataset->column_count > 1)
            names = (const char **)bl_split(at->pool, names[0], ',', &parts);
        if (bl_set_names(dataset->columns, dataset->column_count, names, parts))
            return true;
    }
    return false;
}

static bool name_by_sibling(const bl_place *at, bl_dataset *dataset)
{
    for (int i = 0; i < BL_COUNT(name_holders); i++) {
        int64_t count = 0;
        const char *path = bl_member_path(at->pool, at->group, name_holders[i]);
        if (!path || H5Lexists(at->file, path, H5P_DEFAULT) <= 0)
            continue;
        const char **names = bl_h5_texts(at->pool, at->file, path, NULL, &count);
        if (bl_set_names(dataset->columns, dataset->column_count, names, count))
            return true;
    }
    return false;
}

/* The probabilities that ballast predict writes. */
static void name_by_classes(const bl_place *at, bl_dataset *dataset)
{
    int64_t count = 0;
    const char **names = strcmp(at->name, "probability") == 0
                             ? bl_h5_texts(at->pool, at->file, at->path, "classes", &count)
                             : NULL;
    for (int64_t i = 0; i < count; i++)
        names[i] = bl_format(at->pool, BL_CLASS_COLUMN "%s", names[i]);
    bl_set_names(dataset->columns, dataset->column_count, names, count);
}

static bool is_index(double value, int count)
{
    return value >= 0 && value < count && value == floor(value);
}

static void read_categories(const bl_place *at, bl_source *column)
{
    int64_t count = 0, code_count = 0;
    const char *listed = bl_format(at->pool, "categories_%d", column->index);
    const char *coded = bl_format(at->pool, "codes_%d", column->index);
    if (!listed || !coded)
        return;
    const char **names = bl_h5_texts(at->pool, at->file, at->path, listed, &count);
    const long double *codes =
        bl_h5_exact_numbers(at->pool, at->file, at->path, coded, &code_count);
    bl_set_categories(at->pool, column, names, count);
    bool usable = code_count == count && column->names.count == count;
    for (int64_t i = 0; usable && i < count; i++)
        usable = fabsl(codes[i]) < 0x1p63L && (i == 0 || codes[i] > codes[i - 1]);
    for (int64_t i = 0; usable && i < count; i++)
        ((int64_t *)column->names.codes)[i] = (int64_t)codes[i];
}

static void read_marks(const bl_place *at, hid_t object, bl_source *columns, int width)
{
    int64_t count = 0;
    const char **units = bl_h5_texts(at->pool, object, ".", "units", &count);
    for (int i = 0; (count == 1 || count == width) && i < width; i++)
        columns[i].unit = units[i % count][0] ? units[i % count] : NULL;

    const double *marked = bl_h5_reals(at->pool, object, ".", "integer_columns", &count);
    for (int64_t i = 0; i < count; i++)
        if (is_index(marked[i], width))
            columns[(int)marked[i]].whole = true;

    marked = bl_h5_reals(at->pool, object, ".", "categorical", &count);
    /* One flag per column is as natural as a list of indices, which has no repeats. */
    bool flags = count == width && width > 2;
    for (int64_t i = 0; i < count; i++)
        flags &= is_index(marked[i], 2);
    for (int64_t i = 0; i < count; i++)
        if (flags ? marked[i] != 0 : is_index(marked[i], width))
            read_categories(at, &columns[flags ? i : (int)marked[i]]);
}

static void describe(const bl_place *at, hid_t object, bl_dataset *dataset)
{
    if (bl_is_matrix(dataset) && !name_by_attribute(at, object, dataset)) {
        BL_HANDLE group = H5Gopen2(at->file, at->group, H5P_DEFAULT);
        if (!name_by_attribute(at, group, dataset) && !name_by_sibling(at, dataset))
            name_by_classes(at, dataset);
    }
    if (!dataset->format.compound)
        read_marks(at, object, dataset->columns, dataset->column_count);
}

const bl_convention bl_plain = {.explain = explain, .describe = describe};
