#include "io/read/convention_pandas.h"

#include <fnmatch.h>
#include <string.h>

#include "io/read/pickle.h"
#include "io/write/attributes.h"
#include "io/write/convention.h"
#include "io/write/object.h"

/* What pandas should now take a field for; NULL if that is as before. */
static const char *new_type(bl_pool *pool, const bl_source *column, const char *old)
{
    static const char *const kinds[] = {"int", "uint", "float"};
    const bl_field *field = bl_source_field(column);
    if (strstr(old, "datetime64") == old || strstr(old, "timedelta64") == old) {
        const char *rest = old + strcspn(old, ",]");
        return column->new_unit ? bl_format(pool, "%.*s[%s%s", (int)strcspn(old, "["), old,
                                            bl_pandas_time_step(column->unit), *rest ? rest : "]")
                                : NULL;
    }
    return bl_field_is_number(field) && fnmatch("*[0-9]", old, 0) == 0
               ? bl_format(pool, "%s%zu", kinds[field->kind], 8 * field->size)
               : NULL;
}

static bool restate_field(const bl_place *at, const bl_source *column)
{
    bl_context *ctx = at->pool->ctx;
    const bl_field *field = bl_source_field(column);
    const char *attribute = bl_pandas_type_attribute(at, field);
    const char *old = attribute ? bl_h5_text(at->pool, at->file, at->path, attribute) : NULL;
    const char *type = old ? new_type(at->pool, column, old) : NULL;
    if (type)
        bl_put_fixed_text(ctx, at->file, at->path, attribute, type, H5T_CSET_UTF8);
    if (field->packing.missing_text)
        bl_put_fixed_text(ctx, at->file, at->path, bl_pandas_none_attribute(at, field),
                          field->packing.missing_text, H5T_CSET_UTF8);
    return bl_ok(ctx);
}

/* Take the items of `lost` out of a list within one of the frame's pickles. */
static bool remove_from_pickle(const bl_place *at, const char *name, const json_t *lost)
{
    json_auto_t *pickled = bl_pandas_pickle(at, at->group, name);
    json_t *list =
        strcmp(name, "non_index_axes") ? pickled : json_array_get(json_array_get(pickled, 0), 1);
    for (size_t i = json_array_size(list); i-- > 0;)
        for (size_t j = 0; j < json_array_size(lost); j++)
            if (json_equal(json_array_get(list, i), json_array_get(lost, j)) &&
                json_array_remove(list, i) == 0)
                break;
    return !list || bl_put_fixed_text(at->pool->ctx, at->file, at->group, name,
                                      bl_pickle(at->pool, pickled), H5T_CSET_ASCII);
}

static bool drop_fields(const bl_place *at, const bl_carried_dataset *carried)
{
    const bl_row_format *format = &carried->dataset->format;
    json_auto_t *fields = json_array();
    json_auto_t *labels = json_array();
    for (int f = 0; f < format->field_count; f++) {
        if (carried->wanted[f])
            continue;
        /* A complex number is two fields. */
        const char *name = format->fields[f].name;
        for (int pass = 0; name && pass < 2; pass++) {
            json_auto_t *own = bl_pandas_pickle(at, at->path, bl_format(at->pool, "%s_kind", name));
            json_array_append_new(fields, bl_json_text(name));
            json_array_extend(labels, own);
            const char *dot = own ? NULL : strrchr(name, '.');
            name = dot ? bl_format(at->pool, "%.*s", (int)(dot - name), name) : NULL;
        }
    }
    if (json_array_size(fields) == 0)
        return true;
    bl_remove_attributes(at->file, at->path, "FIELD_*");
    return remove_from_pickle(at, "values_cols", fields) &&
           remove_from_pickle(at, "data_columns", labels) &&
           remove_from_pickle(at, "non_index_axes", labels);
}

static bool amend(const bl_amending *work, const bl_carried_dataset *carried)
{
    const bl_dataset *dataset = carried->dataset;
    const bl_place at = bl_place_of(work->pool, work->to, carried->path);
    if (!bl_is_in_frame(&at))
        return true;
    /* The dates of an index are no longer evenly spaced. */
    if (!bl_same_text(bl_h5_text(work->pool, work->to, at.path, "index_class"), "period"))
        bl_remove_attributes(work->to, at.path, "freq");
    if (!dataset->uniform)
        bl_remove_attributes(work->to, at.path, "FIELD_*");
    for (int i = 0; !dataset->uniform && i < dataset->column_count; i++)
        if (dataset->columns[i].element == 0 && !restate_field(&at, &dataset->columns[i]))
            return false;
    return !dataset->format.compound || drop_fields(&at, carried);
}

/* Write a list of labels again, with only those to keep. */
static bool filter_labels(const bl_amending *work, const char *path, const bool *keep)
{
    bl_context *ctx = work->pool->ctx;
    BL_HANDLE old = H5Dopen2(work->from, path, H5P_DEFAULT);
    bl_row_format format;
    if (old < 0 || !bl_format_of(work->pool, old, &format) || format.rank != 1 || format.variable)
        return bl_ok(ctx);
    char *labels = bl_alloc(work->pool, (int64_t)format.dims[0], format.row_bytes);
    BL_HANDLE type = bl_format_type(&format);
    if (!labels || !bl_h5_read_slab(old, type, 0, 0, (int64_t)format.dims[0], labels))
        return bl_h5_fail(ctx, BALLAST_ERR_INPUT, "cannot read %s", path);
    int64_t count = 0;
    for (size_t i = 0; keep && i < format.dims[0]; i++)
        if (keep[i])
            memmove(labels + (size_t)count++ * format.row_bytes, labels + i * format.row_bytes,
                    format.row_bytes);
    BL_HANDLE space = bl_space_of_rows(1, format.dims, count);
    H5Ldelete(work->to, path, H5P_DEFAULT);
    return bl_put_dataset(ctx, work->to, path, type, space, labels) &&
           bl_copy_attributes(ctx, work->from, path, work->to, path);
}

/* An index of labels is one dataset, or one of codes for each level. */
static bool filter_index(const bl_amending *work, const char *path, const bool *keep)
{
    const char *member = path;
    for (int level = 0; member && (level == 0 || bl_h5_kind(work->from, member) == H5I_DATASET);
         member = bl_format(work->pool, "%s_label%d", path, level++))
        if (!filter_labels(work, member, keep))
            return false;
    return bl_ok(work->pool->ctx);
}

/* Blocks are numbered without gaps, so one that was left out stays, with no columns. */
static bool empty_block(const bl_amending *work, const char *values, const char *items,
                        hsize_t rows)
{
    BL_HANDLE space = H5Screate_simple(2, (hsize_t[]){rows, 0}, NULL);
    return bl_put_dataset(work->pool->ctx, work->to, values, H5T_NATIVE_DOUBLE, space, NULL) &&
           bl_put_integers(work->pool->ctx, work->to, values, "transposed", &(int64_t){1},
                           BL_SCALAR) &&
           filter_index(work, items, NULL);
}

static bool drop_blocks(const bl_amending *work, const bl_place *index)
{
    bl_pool *pool = work->pool;
    const bl_place input = bl_place_of(pool, work->from, index->path);
    const char *axis = bl_member_path(pool, index->group, "axis0");
    int64_t count = 0, one = 0;
    const double *blocks = bl_h5_reals(pool, work->from, index->group, "nblocks", &one);
    const char **columns = blocks ? bl_read_pandas_index(&input, axis, &count) : NULL;
    bool *keep = BL_NEW(pool, bool, count), lost = false;
    BL_HANDLE dataset = H5Dopen2(work->to, index->path, H5P_DEFAULT);
    BL_HANDLE space = H5Dget_space(dataset);
    if (keep)
        memset(keep, true, (size_t)count);
    for (int b = 0; columns && b < *blocks && bl_ok(pool->ctx); b++) {
        const char *values = bl_format(pool, "%s/block%d_values", index->group, b);
        const char *items = bl_format(pool, "%s/block%d_items", index->group, b);
        if (!bl_ok(pool->ctx) || bl_h5_kind(work->to, values) != H5I_BADID)
            continue;
        int64_t width = 0;
        const char **names = bl_read_pandas_index(&input, items, &width);
        const int64_t *position = bl_match_texts(pool, names, width, columns, count);
        for (int64_t i = 0; position && i < width; i++)
            if (position[i] >= 0)
                keep[position[i]] = false;
        lost = empty_block(work, values, items, (hsize_t)H5Sget_simple_extent_npoints(space));
    }
    return bl_ok(pool->ctx) && (!lost || filter_index(work, axis, keep));
}

static bool finish(const bl_amending *work)
{
    for (int i = 0; i < work->carried->count; i++) {
        const bl_place at = bl_place_of(work->pool, work->to, work->carried->each[i].path);
        const bool index = !strcmp(at.name, "axis1") || !strcmp(at.name, "axis1_label0");
        if (index && bl_is_in_frame(&at) && !drop_blocks(work, &at))
            return false;
    }
    return true;
}

const bl_writing_convention bl_pandas_writer = {amend, finish};
